package agg

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// distinct passes each of a group's values to another function once. Its state is the values.
type distinct struct {
	inner   Accumulator
	pairs   *keys.Table // of a group and a value
	newest  []uint32    // by group: its newest pair, plus one
	earlier []uint32    // by pair: its group's one before, plus one

	cols, fresh []*vec.Vector
	rows, owner []uint32
	last        *vec.Vector // the last value that Reduce was given
}

func newDistinct(inner Accumulator, t value.Type) *distinct {
	group := value.Of(value.Int64)
	return &distinct{
		inner: inner, pairs: keys.NewTable([]value.Type{group, t}),
		cols: []*vec.Vector{vec.New(group), nil}, fresh: []*vec.Vector{vec.New(group), vec.New(t)},
	}
}

func (d *distinct) Grow(n int) {
	d.inner.Grow(n)
	d.newest = vec.Extend(d.newest, n)
}

func (d *distinct) Reset() {
	d.inner.Reset()
	d.pairs.Reset()
	d.newest, d.earlier = d.newest[:0], d.earlier[:0]
}

func (d *distinct) Size() int {
	return d.inner.Size() + d.pairs.Size() + 4*(cap(d.newest)+cap(d.earlier))
}

func (d *distinct) Update(groups []uint32, args []*vec.Vector) error {
	d.cols[0].Reset()
	for _, g := range groups {
		d.cols[0].AppendInt(int64(g))
	}
	d.cols[1], d.rows, d.owner = args[0], d.rows[:0], d.owner[:0]
	for i, pair := range d.pairs.Find(d.cols, len(groups)) {
		if g := groups[i]; int(pair) == len(d.earlier) {
			d.earlier, d.newest[g] = append(d.earlier, d.newest[g]), pair+1
			d.rows, d.owner = append(d.rows, uint32(i)), append(d.owner, g)
		}
	}
	if len(d.rows) == 0 {
		return nil
	}
	d.fresh[1].Gather(args[0], d.rows)
	return d.inner.Update(d.owner, d.fresh[1:])
}

func (d *distinct) Export(groups []uint32, state []*vec.Vector) error {
	for _, g := range groups {
		d.rows = d.rows[:0]
		for pair := d.newest[g]; pair != 0; pair = d.earlier[pair-1] {
			d.rows = append(d.rows, pair-1)
		}
		values := d.values(d.rows)
		for i := range d.rows {
			state[0].Bytes = values.EncodeRow(state[0].Bytes, i)
		}
		state[0].EndText()
	}
	return nil
}

func (d *distinct) Merge(groups []uint32, state []*vec.Vector) (err error) {
	const atOnce = 4096
	values := []*vec.Vector{vec.New(d.fresh[1].Type)}
	var owners []uint32
	for i, g := range groups {
		for blob := state[0].Text(i); len(blob) > 0 && err == nil; {
			blob, err = values[0].DecodeRow(blob)
			owners = append(owners, g)
			if len(owners) == atOnce && err == nil {
				err, owners = d.Update(owners, values), owners[:0]
				values[0].Reset()
			}
		}
	}
	if err != nil {
		return err
	}
	return d.Update(owners, values)
}

func (d *distinct) Finish(groups []uint32, out *vec.Vector) error { return d.inner.Finish(groups, out) }

func (d *distinct) Evict(atOnce int, emit func(*vec.Vector) error) error {
	for first, n := 0, d.pairs.Len(); first < n; first += atOnce {
		d.rows = vec.Span(d.rows, first, min(first+atOnce, n))
		if err := emit(d.values(d.rows)); err != nil {
			return err
		}
	}
	d.inner.Reset()
	*d = *newDistinct(d.inner, d.fresh[1].Type)
	d.Grow(1)
	return nil
}

func (d *distinct) Reduce(sorted *vec.Vector) error {
	if d.last == nil {
		d.last = vec.New(sorted.Type)
	}
	d.rows = d.rows[:0]
	before, at := d.last, d.last.Len()-1
	for i := range sorted.Len() {
		if at < 0 || vec.Compare(before, at, sorted, i) != 0 {
			d.rows = append(d.rows, uint32(i))
		}
		before, at = sorted, i
	}
	d.last.Gather(sorted, []uint32{uint32(at)})
	if len(d.rows) == 0 {
		return nil
	}
	d.owner = vec.Extend(d.owner[:0], len(d.rows))
	d.fresh[1].Gather(sorted, d.rows)
	return d.inner.Update(d.owner, d.fresh[1:])
}

// values returns those of some pairs. They last until the next call.
func (d *distinct) values(pairs []uint32) *vec.Vector {
	d.fresh[0].Reset()
	d.fresh[1].Reset()
	d.pairs.Keys(d.fresh, pairs)
	return d.fresh[1]
}
