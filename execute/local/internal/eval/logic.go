package eval

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

// True lists, in the memory of dst, the rows for which a condition is true. The
// condition was computed for the rows in sel, or for all if sel is nil.
func True(dst []uint32, condition *vec.Vector, sel []uint32) []uint32 {
	values := condition.Ints
	dst = vec.Resize(dst, len(values)+1)
	n := 0
	if len(condition.Nulls) == 0 {
		for i, v := range values {
			dst[n] = uint32(i)
			n += int(v & 1)
		}
	} else {
		for i, null := range condition.Nulls {
			dst[n] = uint32(i)
			n += int(values[i] &^ bit(null) & 1)
		}
	}
	dst = dst[:n]
	if sel != nil {
		for k, i := range dst {
			dst[k] = sel[i]
		}
	}
	return dst
}

func not(out *register, in []*vec.Vector, _ []bool) error {
	out.Ints = vec.Resize(out.Ints, len(in[0].Ints))
	for i, v := range in[0].Ints {
		out.Ints[i] = v&1 ^ 1
	}
	return nil
}

func isNull(out *register, arg Func) Func {
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		v, err := arg(b, sel)
		if err != nil {
			return nil, err
		}
		out.Reset()
		out.Ints = vec.Extend(out.Ints, count(b, sel))
		for i, null := range v.Nulls {
			out.Ints[i] = bit(null)
		}
		return out.Vector, nil
	}
}

// pending is the rows whose value is not settled yet.
type pending struct {
	places []uint32 // in the result
	rows   []uint32 // in the batch
	n      int
	whole  bool // they are all the batch's rows
}

func (p *pending) start(b *vec.Batch, sel []uint32) {
	p.n, p.whole = count(b, sel), sel == nil
	p.places = vec.Span(p.places, 0, p.n)
	if p.whole {
		sel = p.places
	}
	p.rows = append(p.rows[:0], sel...)
}

func (p *pending) eval(f Func, b *vec.Batch) (*vec.Vector, error) {
	if p.whole && len(p.rows) == p.n {
		return f(b, nil)
	}
	return f(b, p.rows)
}

// connective is AND or OR, for which false or true settles a row.
func connective(out *register, or bool, args []Func) Func {
	p, settles := &out.open, bit(or)
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		p.start(b, sel)
		out.Ints, out.Nulls = vec.Resize(out.Ints, p.n), out.Nulls[:0]
		for k := 0; k < len(args) && len(p.rows) > 0; k++ {
			v, err := p.eval(args[k], b)
			if err != nil {
				return nil, err
			}
			left := 0
			for i, place := range p.places {
				x := v.Ints[i] & 1
				if v.IsNull(i) {
					out.SetNull(int(place))
					x = settles ^ 1
				} else if len(out.Nulls) > 0 && x == settles {
					out.Nulls[place] = false
				}
				out.Ints[place], p.places[left], p.rows[left] = x, place, p.rows[i]
				left += int(x ^ settles)
			}
			p.places, p.rows = p.places[:left], p.rows[:left]
		}
		return out.Vector, nil
	}
}

// begin makes the register ready to collect the parts of a result.
func (r *register) begin(b *vec.Batch, sel []uint32) {
	r.open.start(b, sel)
	r.order = vec.Resize(r.order, r.open.n)
	if r.parts == nil {
		r.parts = vec.New(r.Type)
	}
	r.parts.Reset()
}

// collect makes v the values of some places in the result.
func (r *register) collect(v *vec.Vector, places []uint32) error {
	if err := r.room(len(r.parts.Bytes)+v.TextSize(), len(r.order)); err != nil {
		return err
	}
	first := r.parts.Len()
	r.parts.Append(v, nil)
	for i, place := range places {
		r.order[place] = uint32(first + i)
	}
	return nil
}

func (r *register) assemble() (*vec.Vector, error) {
	r.Reset()
	if len(r.order) > 0 {
		r.Append(r.parts, r.order)
	}
	return r.done()
}

// choice is CASE. Its args are condition, result, ..., otherwise.
func choice(out *register, args []Func) Func {
	p, taken := &out.open, &out.taken
	give := func(result Func, to *pending, b *vec.Batch) error {
		if len(to.rows) == 0 {
			return nil
		}
		v, err := to.eval(result, b)
		if err != nil {
			return err
		}
		return out.collect(v, to.places)
	}
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		out.begin(b, sel)
		for k := 0; k+1 < len(args) && len(p.rows) > 0; k += 2 {
			condition, err := p.eval(args[k], b)
			if err != nil {
				return nil, err
			}
			taken.places, taken.rows = taken.places[:0], taken.rows[:0]
			left := 0
			for i, place := range p.places {
				if condition.Ints[i] != 0 && !condition.IsNull(i) {
					taken.places, taken.rows = append(taken.places, place), append(taken.rows, p.rows[i])
				} else {
					p.places[left], p.rows[left] = place, p.rows[i]
					left++
				}
			}
			p.places, p.rows = p.places[:left], p.rows[:left]
			if err := give(args[k+1], taken, b); err != nil {
				return nil, err
			}
		}
		if err := give(args[len(args)-1], p, b); err != nil {
			return nil, err
		}
		return out.assemble()
	}
}

func coalesce(out *register, args []Func) Func {
	p := &out.open
	return func(b *vec.Batch, sel []uint32) (*vec.Vector, error) {
		out.begin(b, sel)
		for k := 0; k < len(args) && len(p.rows) > 0; k++ {
			v, err := p.eval(args[k], b)
			if err != nil {
				return nil, err
			}
			if k == 0 && len(v.Nulls) == 0 {
				out.Gather(v, nil)
				return out.done()
			}
			present := out.taken.rows[:0]
			out.taken.places = out.taken.places[:0]
			left := 0
			for i, place := range p.places {
				if v.IsNull(i) && k+1 < len(args) {
					p.places[left], p.rows[left] = place, p.rows[i]
					left++
				} else {
					out.taken.places, present = append(out.taken.places, place), append(present, uint32(i))
				}
			}
			p.places, p.rows, out.taken.rows = p.places[:left], p.rows[:left], present
			if len(present) == 0 {
				continue
			}
			out.Gather(v, present)
			if err := out.collect(out.Vector, out.taken.places); err != nil {
				return nil, err
			}
		}
		return out.assemble()
	}
}
