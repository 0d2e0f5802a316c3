package agg

import (
	"bytes"
	"cmp"
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// extreme is the min or max of numbers or times. It keeps the greatest of their
// ranks, which it inverts for a min.
type extreme struct {
	cells[ranked]
	invert uint64
	floats bool
	ranks  []uint64
}

type ranked struct {
	rank uint64
	set  bool
}

func newExtreme(t value.Type, greatest bool) Accumulator {
	e := &extreme{}
	switch t.Layout() {
	case value.Texts:
		return &argMax{greatest: greatest}
	case value.Floats:
		e.floats = true
	case value.Ints:
	}
	if !greatest {
		e.invert = math.MaxUint64
	}
	return e
}

func (e *extreme) Update(groups []uint32, args []*vec.Vector) error {
	e.ranks = keys.Ranks(e.ranks, args[0])
	states, ranks, nulls, invert := e.states, e.ranks[:len(groups)], args[0].Nulls, e.invert
	for i, g := range groups {
		if i >= len(nulls) || !nulls[i] {
			s := &states[g]
			s.rank, s.set = max(s.rank, ranks[i]^invert), true
		}
	}
	return nil
}

func (e *extreme) Export(groups []uint32, state []*vec.Vector) error {
	return e.Finish(groups, state[0])
}
func (e *extreme) Merge(groups []uint32, state []*vec.Vector) error { return e.Update(groups, state) }

func (e *extreme) Absorb(into, from []uint32) {
	for i, g := range into {
		s, other := &e.states[g], e.states[from[i]]
		s.rank, s.set = max(s.rank, other.rank), s.set || other.set
	}
}

func (e *extreme) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		switch s := e.states[g]; {
		case !s.set:
			out.AppendNull()
		case e.floats:
			out.AppendFloat(keys.RankedFloat(s.rank ^ e.invert))
		default:
			out.AppendInt(keys.RankedInt(s.rank ^ e.invert))
		}
	}
	return nil
}

// held is a copy of a value of any type. The zero value is NULL.
type held struct {
	set  bool
	rank uint64
	text []byte
}

func (h *held) take(v *vec.Vector, i int) (grown int) {
	before := cap(h.text)
	h.set = !v.IsNull(i)
	if h.set && v.Type.Layout() == value.Texts {
		h.text = append(h.text[:0], v.Text(i)...)
	} else if h.set {
		h.rank = keys.Rank(v, i)
	}
	return cap(h.text) - before
}

func (h *held) give(out *vec.Vector) {
	if !h.set {
		out.AppendNull()
		return
	}
	switch out.Type.Layout() {
	case value.Texts:
		out.AppendText(h.text)
	case value.Floats:
		out.AppendFloat(keys.RankedFloat(h.rank))
	case value.Ints:
		out.AppendInt(keys.RankedInt(h.rank))
	}
}

// argMax is min_by and max_by, and the min and max of text, which has no second value.
type argMax struct {
	cells[[2]held] // what it is chosen by, and the value
	greatest       bool
	result         int // which of them it gives
	ranks          []uint64
}

// beats says whether row i is better than h (1), as good (0) or worse (-1). NULL is worst.
func (c *argMax) beats(v *vec.Vector, i int, h *held) int {
	var order int
	switch null := v.IsNull(i); {
	case null && !h.set:
		return 0
	case null:
		return -1
	case !h.set:
		return 1
	case v.Type.Layout() == value.Texts:
		order = bytes.Compare(v.Text(i), h.text)
	default:
		order = cmp.Compare(keys.Rank(v, i), h.rank)
	}
	if c.greatest {
		return order
	}
	return -order
}

func (c *argMax) Update(groups []uint32, args []*vec.Vector) error {
	if len(args) == 2 {
		args = []*vec.Vector{args[1], args[0]}
	}
	return c.Merge(groups, args)
}

func (c *argMax) Merge(groups []uint32, state []*vec.Vector) error {
	c.ranks = c.ranks[:0]
	if state[0].Type.Layout() != value.Texts {
		c.ranks = keys.Ranks(c.ranks, state[0])
	}
	for i, g := range groups {
		s := &c.states[g]
		if i < len(c.ranks) && s[0].set && c.ranks[i] != s[0].rank && c.ranks[i] < s[0].rank == c.greatest {
			continue // Most rows lose at once.
		}
		order := c.beats(state[0], i, &s[0])
		if order == 0 && len(state) == 2 && s[0].set {
			order = c.beats(state[1], i, &s[1])
		}
		for k := 0; order > 0 && k < len(state); k++ {
			c.extra += s[k].take(state[k], i)
		}
	}
	return nil
}

// Absorb shares texts between groups, so neither may be given a row afterwards.
func (c *argMax) Absorb(into, from []uint32) {
	for i, g := range into {
		s, other := &c.states[g], &c.states[from[i]]
		if cmp.Or(c.outranks(other[0], s[0]), c.outranks(other[1], s[1])) > 0 && other[0].set {
			*s = *other
		}
	}
}

// outranks is beats for two held values.
func (c *argMax) outranks(a, b held) int {
	order := cmp.Or(cmp.Compare(a.rank, b.rank), bytes.Compare(a.text, b.text))
	switch {
	case !a.set && !b.set:
		return 0
	case !a.set:
		return -1
	case !b.set:
		return 1
	case c.greatest:
		return order
	}
	return -order
}

func (c *argMax) Export(groups []uint32, state []*vec.Vector) error {
	for k, out := range state {
		for _, g := range groups {
			c.states[g][k].give(out)
		}
	}
	return nil
}

func (c *argMax) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		c.states[g][c.result].give(out)
	}
	return nil
}
