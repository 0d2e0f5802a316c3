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

// median keeps the rank of every value, and gives that at the share q of their order.
type median struct {
	cells[[]uint64]
	q     float64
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
		low, high, share := m.neighbours(max(m.evicted, len(ranks)))
		if m.evicted > 0 { // Only those two are held.
			low, high = 0, high-low
		}
		partitionAt(ranks, high)
		x := keys.RankedFloat(ranks[high])
		if low < high {
			x = interpolate(keys.RankedFloat(slices.Max(ranks[:high])), x, share)
		}
		out.AppendFloat(x)
	}
	return nil
}

// neighbours returns the places of the one or two of n values that the result lies between, and how far it is toward the second.
func (m *median) neighbours(n int) (low, high int, share float64) {
	at := m.q * float64(n-1)
	return int(at), int(math.Ceil(at)), at - math.Floor(at)
}

func interpolate(low, high, share float64) float64 {
	switch sum := low + high; {
	case low == high:
		return low
	case share == 0.5 && !math.IsInf(sum, 0):
		return sum / 2
	}
	return float64(low*(1-share)) + float64(high*share)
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

func (m *median) Reset() {
	m.cells.Reset()
	m.evicted, m.reduced = 0, 0
}

// Reduce keeps the one or two values that the result lies between.
func (m *median) Reduce(sorted *vec.Vector) error {
	low, high, _ := m.neighbours(m.evicted)
	for at := low; at <= high; at++ {
		if i := at - m.reduced; 0 <= i && i < sorted.Len() {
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
