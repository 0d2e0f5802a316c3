package agg

import (
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// moments is the mean of some values and their squared deviations from it. The mean
// is kept relative to the first value, so large, close values keep their differences.
type moments struct{ origin, mean, squares float64 }

// add takes the n'th value, whose share of the mean is 1/n. It returns the value's
// deviation from the old mean and from the new.
func (m *moments) add(x float64, n int64, share float64) (before, after float64) {
	if n == 1 {
		m.origin = x
	}
	x -= m.origin
	before = x - m.mean
	m.mean += before * share
	after = x - m.mean
	m.squares += before * after
	return before, after
}

// merge takes the moments of k more values beside its own n. It returns how far apart their means were.
func (m *moments) merge(n int64, other moments, k int64) (apart float64) {
	if n == 0 {
		*m = other
		return 0
	}
	apart = (other.origin - m.origin) + (other.mean - m.mean)
	m.mean += apart * (float64(k) / float64(n+k))
	m.squares += other.squares + apart*apart*weight(n, k)
	return apart
}

func weight(n, k int64) float64 { return float64(n) * float64(k) / float64(n+k) }

func (m *moments) export(state []*vec.Vector) {
	state[0].AppendFloat(m.origin)
	state[1].AppendFloat(m.mean)
	state[2].AppendFloat(m.squares)
}

func momentsAt(state []*vec.Vector, i int) moments {
	return moments{state[0].Floats[i], state[1].Floats[i], state[2].Floats[i]}
}

type spread struct {
	n int64
	moments
}

func (s *spread) absorb(other spread) {
	if other.n > 0 {
		s.merge(s.n, other.moments, other.n)
		s.n += other.n
	}
}

type variance struct {
	cells[spread]
	root, population bool
}

func (v *variance) Update(groups []uint32, args []*vec.Vector) error {
	for i, x := range args[0].Floats {
		if s := &v.states[groups[i]]; !args[0].IsNull(i) {
			s.n++
			s.add(x, s.n, 1/float64(s.n))
		}
	}
	return nil
}

func (v *variance) Export(groups []uint32, state []*vec.Vector) error {
	for _, g := range groups {
		state[0].AppendInt(v.states[g].n)
		v.states[g].export(state[1:])
	}
	return nil
}

func (v *variance) Merge(groups []uint32, state []*vec.Vector) error {
	for i, k := range state[0].Ints {
		v.states[groups[i]].absorb(spread{n: k, moments: momentsAt(state[1:], i)})
	}
	return nil
}

func (v *variance) Absorb(into, from []uint32) {
	for i, g := range into {
		v.states[g].absorb(v.states[from[i]])
	}
}

func (v *variance) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		s := &v.states[g]
		freedom := s.n - 1
		if v.population {
			freedom = s.n
		}
		switch {
		case freedom < 1:
			out.AppendNull()
		case v.root:
			out.AppendFloat(math.Sqrt(s.squares / float64(freedom)))
		default:
			out.AppendFloat(s.squares / float64(freedom))
		}
	}
	return nil
}

type jointSpread struct {
	n        int64
	x, y     moments
	products float64
}

func (s *jointSpread) absorb(other jointSpread) {
	if k := other.n; k > 0 {
		dx, dy := s.x.merge(s.n, other.x, k), s.y.merge(s.n, other.y, k)
		s.n, s.products = s.n+k, s.products+other.products+dx*dy*weight(s.n, k)
	}
}

type correlation struct{ cells[jointSpread] }

func (c *correlation) Update(groups []uint32, args []*vec.Vector) error {
	xs, ys := args[0], args[1]
	for i, g := range groups {
		if s := &c.states[g]; !xs.IsNull(i) && !ys.IsNull(i) {
			s.n++
			share := 1 / float64(s.n)
			dx, _ := s.x.add(xs.Floats[i], s.n, share)
			_, dy := s.y.add(ys.Floats[i], s.n, share)
			s.products += dx * dy
		}
	}
	return nil
}

func (c *correlation) Export(groups []uint32, state []*vec.Vector) error {
	for _, g := range groups {
		s := &c.states[g]
		state[0].AppendInt(s.n)
		s.x.export(state[1:])
		s.y.export(state[4:])
		state[7].AppendFloat(s.products)
	}
	return nil
}

func (c *correlation) Merge(groups []uint32, state []*vec.Vector) error {
	for i, k := range state[0].Ints {
		c.states[groups[i]].absorb(jointSpread{n: k, x: momentsAt(state[1:], i), y: momentsAt(state[4:], i), products: state[7].Floats[i]})
	}
	return nil
}

func (c *correlation) Absorb(into, from []uint32) {
	for i, g := range into {
		c.states[g].absorb(c.states[from[i]])
	}
}

func (c *correlation) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		s := &c.states[g]
		if scale := math.Sqrt(s.x.squares) * math.Sqrt(s.y.squares); s.n < 2 || scale == 0 {
			out.AppendNull()
		} else {
			out.AppendFloat(min(max(s.products/scale, -1), 1))
		}
	}
	return nil
}
