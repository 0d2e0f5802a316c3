package agg

import (
	"math"
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/vec"
	"github.com/pipeplan/pipeplan/internal/value"
)

type counter struct{ cells[int64] }

func (c *counter) Update(groups []uint32, args []*vec.Vector) error {
	counts := c.states
	for _, g := range groups {
		counts[g]++
	}
	for _, arg := range args { // count(*) has none.
		for i, null := range arg.Nulls {
			if null {
				counts[groups[i]]--
			}
		}
	}
	return nil
}

func (c *counter) Export(groups []uint32, state []*vec.Vector) error {
	return c.Finish(groups, state[0])
}

func (c *counter) Merge(groups []uint32, state []*vec.Vector) error {
	for i, n := range state[0].Ints {
		c.states[groups[i]] += n
	}
	return nil
}

func (c *counter) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		out.AppendInt(c.states[g])
	}
	return nil
}

// wide is a count, and a sum in 128 bits, which no number of rows can overflow.
type wide struct {
	n, high int64
	low     uint64
}

func (w *wide) add(n, high int64, low uint64) {
	var carry uint64
	w.low, carry = bits.Add64(w.low, low, 0)
	w.n, w.high = w.n+n, w.high+high+int64(carry)
}

func (w *wide) fits() bool { return w.high == int64(w.low)>>63 }

type exactSum struct {
	cells[wide]
	scale int
	mean  bool
}

func (s *exactSum) Update(groups []uint32, args []*vec.Vector) error {
	states, xs := s.states, args[0].Ints[:len(groups)]
	if len(args[0].Nulls) == 0 {
		for i, g := range groups {
			states[g].add(1, xs[i]>>63, uint64(xs[i]))
		}
		return nil
	}
	for i, null := range args[0].Nulls {
		if !null {
			states[groups[i]].add(1, xs[i]>>63, uint64(xs[i]))
		}
	}
	return nil
}

func (s *exactSum) Export(groups []uint32, state []*vec.Vector) error {
	n, high, low := room(&state[0].Ints, len(groups)), room(&state[1].Ints, len(groups)), room(&state[2].Ints, len(groups))
	for i, g := range groups {
		w := &s.states[g]
		n[i], high[i], low[i] = w.n, w.high, int64(w.low)
	}
	return nil
}

// room lengthens a column that has no NULLs, and returns the new part.
func room[T any](column *[]T, n int) []T {
	*column = vec.Extend(*column, len(*column)+n)
	return (*column)[len(*column)-n:]
}

func (s *exactSum) Merge(groups []uint32, state []*vec.Vector) error {
	n, high, low := state[0].Ints, state[1].Ints, state[2].Ints
	for i, g := range groups {
		s.states[g].add(n[i], high[i], uint64(low[i]))
	}
	return nil
}

func (s *exactSum) Finish(groups []uint32, out *vec.Vector) error {
	unit := float64(value.Pow10(s.scale))
	for _, g := range groups {
		switch w := &s.states[g]; {
		case w.n == 0:
			out.AppendNull()
		case s.mean && w.fits():
			out.AppendFloat(float64(int64(w.low)) / unit / float64(w.n))
		case s.mean:
			out.AppendFloat((float64(w.high)*0x1p64 + float64(w.low)) / unit / float64(w.n))
		case w.fits() && value.InRange(int64(w.low), out.Type):
			out.AppendInt(int64(w.low))
		default:
			return &connect.RowError{Cause: "overflow: a sum does not fit " + out.Type.String(), Fix: "sum it as a float64, or in smaller groups"}
		}
	}
	return nil
}

// compensated is a count and a sum, with the error that rounding has put in the sum.
// Carrying that makes the result all but independent of the order of the rows.
type compensated struct {
	n        int64
	sum, err float64
}

func (c *compensated) add(x float64) {
	sum := c.sum + x
	taken := sum - c.sum
	c.sum, c.err = sum, c.err+((c.sum-(sum-taken))+(x-taken))
}

type floatSum struct {
	cells[compensated]
	mean bool
}

func (s *floatSum) Update(groups []uint32, args []*vec.Vector) error {
	states, xs, nulls := s.states, args[0].Floats[:len(groups)], args[0].Nulls
	for i, g := range groups {
		if i >= len(nulls) || !nulls[i] {
			c := &states[g]
			c.n++
			c.add(xs[i])
		}
	}
	return nil
}

func (s *floatSum) Export(groups []uint32, state []*vec.Vector) error {
	n, sum, err := room(&state[0].Ints, len(groups)), room(&state[1].Floats, len(groups)), room(&state[2].Floats, len(groups))
	for i, g := range groups {
		c := &s.states[g]
		n[i], sum[i], err[i] = c.n, c.sum, c.err
	}
	return nil
}

func (s *floatSum) Merge(groups []uint32, state []*vec.Vector) error {
	for i, g := range groups {
		c := &s.states[g]
		c.n, c.err = c.n+state[0].Ints[i], c.err+state[2].Floats[i]
		c.add(state[1].Floats[i])
	}
	return nil
}

func (s *floatSum) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		c := &s.states[g]
		total := c.sum
		if !math.IsNaN(c.err) && !math.IsInf(total, 0) { // An infinity leaves no error to speak of.
			total += c.err
		}
		switch {
		case c.n == 0:
			out.AppendNull()
		case s.mean:
			out.AppendFloat(total / float64(c.n))
		default:
			out.AppendFloat(total)
		}
	}
	return nil
}
