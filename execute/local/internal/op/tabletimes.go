package op

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
)

// tableTimes lists each key's rows of a join's table in order of time, so that those within a span are found by halving.
type tableTimes struct {
	times   []int64  // by row
	rows    []uint32 // less those with no time
	extents []extent // by the row that the index finds first for a key
	memory  *budget.Account
}

func newTableTimes(index *keys.Index, times *vec.Vector, n int, stop *halt.Signal) *tableTimes {
	x := &tableTimes{times: times.Ints, rows: make([]uint32, 0, n), extents: make([]extent, n+1)}
	follows := make([]bool, n+1)
	for _, next := range index.Next {
		follows[next] = true
	}
	earlier := func(a, b uint32) int {
		if stop.Raised() { // Sorting equals ends at once.
			return 0
		}
		return cmp.Compare(x.times[a], x.times[b])
	}
	for first := 1; first <= n && !stop.Raised(); first++ {
		if follows[first] {
			continue
		}
		at := len(x.rows)
		for row := uint32(first); row != 0; row = index.After(row) {
			if !times.IsNull(int(row - 1)) {
				x.rows = append(x.rows, row-1)
			}
		}
		slices.SortFunc(x.rows[at:], earlier)
		x.extents[first] = extent{at: uint32(at), n: uint32(len(x.rows) - at)}
	}
	return x
}

func (x *tableTimes) count(memory *budget.Account) error {
	x.memory = memory
	return memory.Hold(4*cap(x.rows) + 8*len(x.extents))
}

func (x *tableTimes) release() {
	if x != nil {
		x.memory.Release()
	}
}

// between returns where in x.rows a key's rows from one time through another are.
func (x *tableTimes) between(first uint32, from, through int64) (at, end int) {
	key := x.extents[first]
	rows := x.rows[key.at:][:key.n]
	against := func(row uint32, time int64) int { return cmp.Compare(x.times[row], time) }
	at, _ = slices.BinarySearchFunc(rows, from, against)
	end, _ = slices.BinarySearchFunc(rows, through+1, against)
	return int(key.at) + at, int(key.at) + end
}
