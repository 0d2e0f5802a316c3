package agg

import (
	"fmt"
	"math"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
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

func (c *counter) Absorb(into, from []uint32) {
	for i, g := range into {
		c.states[g] += c.states[from[i]]
	}
}

func (c *counter) Finish(groups []uint32, out *vec.Vector) error {
	counts := vec.Room(&out.Ints, len(groups))
	for i, g := range groups {
		counts[i] = c.states[g]
	}
	out.PadNulls()
	return nil
}

// tally is a count, and a sum that wraps around.
type tally struct{ n, sum int64 }

// exactSum holds sums of 128 bits, which no number of rows can overflow.
type exactSum struct {
	cells[tally]
	// laps is by group, and as short as it can be: the true sum is that many times 2^64 more than the tally's.
	laps  []int64
	scale int
	mean  bool
}

func (s *exactSum) Reset() {
	s.cells.Reset()
	s.laps = s.laps[:0]
}

func (s *exactSum) Size() int { return s.cells.Size() + 8*cap(s.laps) }

func (s *exactSum) lapsOf(g uint32) int64 {
	if int(g) < len(s.laps) {
		return s.laps[g]
	}
	return 0
}

func (s *exactSum) lap(g uint32, by int64) {
	s.laps = vec.Extend(s.laps, int(g)+1)
	s.laps[g] += by
}

func (s *exactSum) add(g uint32, n, x int64) {
	t := &s.states[g]
	sum := t.sum + x
	if (t.sum^sum)&(x^sum) < 0 {
		s.lap(g, x>>63|1)
	}
	t.n, t.sum = t.n+n, sum
}

// addAll adds values up to the first whose sum would wrap around, and returns how many those are.
func addAll(states []tally, groups []uint32, xs []int64) int {
	for i, x := range xs[:len(groups)] {
		t := &states[groups[i]]
		sum := t.sum + x
		if (t.sum^sum)&(x^sum) < 0 {
			return i
		}
		t.n, t.sum = t.n+1, sum
	}
	return len(groups)
}

func (s *exactSum) Update(groups []uint32, args []*vec.Vector) error {
	v, done := args[0], 0
	if len(v.Nulls) == 0 {
		done = addAll(s.states, groups, v.Ints)
	}
	for i := done; i < len(groups); i++ {
		if !v.IsNull(i) {
			s.add(groups[i], 1, v.Ints[i])
		}
	}
	return nil
}

// Export gives each sum as its high word and its low one, which has no sign.
func (s *exactSum) Export(groups []uint32, state []*vec.Vector) error {
	n, high, low := vec.Room(&state[0].Ints, len(groups)), vec.Room(&state[1].Ints, len(groups)), vec.Room(&state[2].Ints, len(groups))
	for i, g := range groups {
		t := s.states[g]
		n[i], high[i], low[i] = t.n, s.lapsOf(g)+t.sum>>63, t.sum
	}
	return nil
}

func (s *exactSum) Merge(groups []uint32, state []*vec.Vector) error {
	n, high, low := state[0].Ints, state[1].Ints, state[2].Ints
	for i, g := range groups {
		s.add(g, n[i], low[i])
		if laps := high[i] - low[i]>>63; laps != 0 {
			s.lap(g, laps)
		}
	}
	return nil
}

func (s *exactSum) Absorb(into, from []uint32) {
	for i, g := range into {
		other := s.states[from[i]]
		s.add(g, other.n, other.sum)
		if laps := s.lapsOf(from[i]); laps != 0 {
			s.lap(g, laps)
		}
	}
}

func sumOverflow(t value.Type) error {
	fix := "sum it as a float64, or in smaller groups"
	if !t.Wide() {
		fix = fmt.Sprintf("sum CAST(... AS %s), or in smaller groups", value.DecimalOf(value.MaxWidePrecision, t.Scale()))
	}
	return &connect.RowError{Cause: "overflow: a sum does not fit " + t.String(), Fix: fix}
}

func (s *exactSum) Finish(groups []uint32, out *vec.Vector) error {
	unit := float64(value.Pow10(s.scale))
	for _, g := range groups {
		switch t, laps := s.states[g], s.lapsOf(g); {
		case t.n == 0:
			out.AppendNull()
		case s.mean:
			out.AppendFloat((float64(laps)*0x1p64 + float64(t.sum)) / unit / float64(t.n))
		case laps == 0 && value.InRange(t.sum, out.Type):
			out.AppendInt(t.sum)
		default:
			return sumOverflow(out.Type)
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

func (c *compensated) absorb(other compensated) {
	c.n, c.err = c.n+other.n, c.err+other.err
	c.add(other.sum)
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
	n, sum, err := vec.Room(&state[0].Ints, len(groups)), vec.Room(&state[1].Floats, len(groups)), vec.Room(&state[2].Floats, len(groups))
	for i, g := range groups {
		c := &s.states[g]
		n[i], sum[i], err[i] = c.n, c.sum, c.err
	}
	return nil
}

func (s *floatSum) Merge(groups []uint32, state []*vec.Vector) error {
	for i, g := range groups {
		s.states[g].absorb(compensated{n: state[0].Ints[i], sum: state[1].Floats[i], err: state[2].Floats[i]})
	}
	return nil
}

func (s *floatSum) Absorb(into, from []uint32) {
	for i, g := range into {
		s.states[g].absorb(s.states[from[i]])
	}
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

func newSum(t value.Type, mean bool) Accumulator {
	if t.Wide() {
		return &wideSum{scale: t.Scale(), mean: mean}
	}
	if t.Exact() {
		return &exactSum{scale: t.Scale(), mean: mean}
	}
	return &floatSum{mean: mean}
}
