package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
)

// tableTimes lists each key's rows of a join's table in order of time, so that those within a span are found by halving.
type tableTimes struct {
	rows    []uint32 // less those with no time
	times   []int64  // of those
	extents []extent // by the row that the index finds first for a key
	memory  *budget.Account
}

// newTableTimes lists the first n rows of a side.
func newTableTimes(index *keys.Index, side *joinSide, table *vec.Batch, n int, stop *halt.Signal) *tableTimes {
	x := &tableTimes{rows: make([]uint32, 0, n), times: make([]int64, 0, n), extents: make([]extent, n+1)}
	follows := make([]bool, n+1)
	for _, next := range index.Next {
		follows[next] = true
	}
	times := table.Cols[side.time]
	var list []entry
	for first := 1; first <= n && !stop.Raised(); first++ {
		if follows[first] {
			continue
		}
		list = list[:0]
		for row := uint32(first); row != 0; row = index.After(row) {
			if !times.IsNull(int(row - 1)) {
				list = append(list, entry{rank: keys.Rank(times, int(row-1)), row: row - 1})
			}
		}
		sortByRank(list, stop)
		if side.ties != nil {
			sortTies(list, side.ties, table, stop)
		}
		x.extents[first] = extent{at: uint32(len(x.rows)), n: uint32(len(list))}
		for _, e := range list {
			x.rows, x.times = append(x.rows, e.row), append(x.times, keys.RankedInt(e.rank))
		}
	}
	return x
}

// sortTies orders each run of entries that have one rank.
func sortTies(list []entry, by order, rows *vec.Batch, stop *halt.Signal) {
	for len(list) > 0 && !stop.Raised() {
		n := runLength(list)
		if n > 1 {
			slices.SortFunc(list[:n], func(a, b entry) int { return by.compare(rows, int(a.row), rows, int(b.row)) })
		}
		list = list[n:]
	}
}

func (x *tableTimes) count(memory *budget.Account) error {
	x.memory = memory
	return memory.Hold(12*cap(x.rows) + 8*len(x.extents))
}

func (x *tableTimes) release() {
	if x != nil {
		x.memory.Release()
	}
}

// between returns where in x.rows a key's rows in a range are.
func (x *tableTimes) between(first uint32, r timeRange) (at, end int) {
	key := x.extents[first]
	times := x.times[key.at:][:key.n]
	end, _ = slices.BinarySearch(times, r.to+1)
	if end > 0 && times[0] < r.from {
		at, _ = slices.BinarySearch(times[:end], r.from)
	}
	return int(key.at) + at, int(key.at) + end
}
