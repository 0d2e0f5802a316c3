package agg

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// median keeps the rank of every value.
type median struct {
	cells[[]uint64]
	ranks []uint64

	evicted, reduced int // values
}

func (m *median) Update(groups []uint32, args []*vec.Vector) error {
	m.ranks = keys.Ranks(m.ranks, args[0])
	for i, rank := range m.ranks {
		if held := &m.states[groups[i]]; !args[0].IsNull(i) {
			if len(*held) == cap(*held) { // Append alone would copy a long list many more times.
				*held = append(make([]uint64, 0, max(2*len(*held), 2)), *held...)
			}
			*held = append(*held, rank)
		}
	}
	m.extra += 12 * len(groups) // Slices have room to spare.
	return nil
}

func (m *median) Export(groups []uint32, state []*vec.Vector) error {
	for _, g := range groups {
		for _, rank := range m.states[g] {
			state[0].Bytes = binary.LittleEndian.AppendUint64(state[0].Bytes, rank)
		}
		state[0].EndText()
	}
	return nil
}

func (m *median) Merge(groups []uint32, state []*vec.Vector) error {
	for i, g := range groups {
		for blob := state[0].Text(i); len(blob) >= 8; blob = blob[8:] {
			m.states[g], m.extra = append(m.states[g], binary.LittleEndian.Uint64(blob)), m.extra+10
		}
	}
	return nil
}

func (m *median) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		ranks := m.states[g]
		if len(ranks) == 0 {
			out.AppendNull()
			continue
		}
		middle := len(ranks) / 2
		partitionAt(ranks, middle)
		x := keys.RankedFloat(ranks[middle])
		if len(ranks)%2 == 0 {
			below := keys.RankedFloat(slices.Max(ranks[:middle]))
			if sum := below + x; math.IsInf(sum, 0) {
				x = below/2 + x/2
			} else {
				x = sum / 2
			}
		}
		out.AppendFloat(x)
	}
	return nil
}

func (m *median) Evict(atOnce int, emit func(*vec.Vector) error) error {
	values := vec.New(value.Of(value.Float64))
	for some := range slices.Chunk(m.states[0], atOnce) {
		values.Reset()
		for _, rank := range some {
			values.AppendFloat(keys.RankedFloat(rank))
		}
		if err := emit(values); err != nil {
			return err
		}
	}
	m.evicted += len(m.states[0])
	m.states[0], m.extra = nil, 0
	return nil
}

// Reduce keeps the middle value, or the two.
func (m *median) Reduce(sorted *vec.Vector) error {
	for middle := (m.evicted - 1) / 2; middle <= m.evicted/2; middle++ {
		if i := middle - m.reduced; 0 <= i && i < sorted.Len() {
			m.states[0] = append(m.states[0], keys.Rank(sorted, i))
		}
	}
	m.reduced += sorted.Len()
	return nil
}

// partitionAt puts the k'th least value at k, with none greater before it.
func partitionAt(xs []uint64, k int) {
	for len(xs) > 12 {
		pivot := xs[rand.IntN(len(xs))]
		less := moveBelow(xs, pivot)
		if k < less {
			xs = xs[:less]
			continue
		}
		if less == 0 { // The pivot is the least, so set aside all that equal it.
			less = moveBelow(xs, pivot+1)
			if k < less {
				return
			}
		}
		xs, k = xs[less:], k-less
	}
	slices.Sort(xs)
}

// moveBelow moves the values below a limit to the front, without branching on them, and counts them.
func moveBelow(xs []uint64, limit uint64) (n int) {
	for i, x := range xs {
		xs[i], xs[n] = xs[n], x
		step := 0
		if x < limit {
			step = 1
		}
		n += step
	}
	return n
}
