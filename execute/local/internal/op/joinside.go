package op

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// joinShape is what is the same about a join's two sides in batch and stream.
type joinShape struct {
	Env
	kind graph.JoinType
	// timed means that a right row's time must be at most so long before the left's, or after it.
	timed         bool
	before, after int64
	asOf          bool
	where         *pairFilter // or nil
	sides         [2]joinSide
	out           *vec.Batch
}

// joinSide is the columns that a join holds of one side.
type joinSide struct {
	*vec.Projection       // from the parent's batches
	keyAt           []int // in the projection
	divisors        []int64
	keyTypes        []value.Type
	time            int   // in the projection, or -1
	ties            order // if not nil, of its rows that have one time
	gives           []int // by column of the result: its place in the projection, or -1
	fills           []int // the same for a row of this side that has no partner
	keyCols         []*vec.Vector
	copies          []*vec.Vector
}

func newJoinShape(e Env, declared graph.Join) (_ *joinShape, err error) {
	j := &joinShape{Env: e, kind: declared.Type, asOf: declared.AsOf != nil, out: vec.NewBatch(e.Out)}
	if j.kind == "" || j.kind == graph.CrossJoin {
		j.kind = graph.InnerJoin
	}
	times := j.setRange(declared)
	for k := range j.sides {
		side := &j.sides[k]
		if side.Projection, err = vec.Project(e.In[k], logic.Needs(e.Op, k, e.In[k], e.Out)); err != nil {
			return nil, err
		}
		for _, name := range e.Op.Key(k) {
			side.keyAt = append(side.keyAt, side.Schema.Index(name))
		}
		side.time = -1
		if j.timed {
			side.time = side.Schema.Index(times[k])
		}
		if len(declared.On) == 0 { // All rows have the key 0.
			side.keyTypes, side.keyCols = []value.Type{value.Of(value.Int64)}, []*vec.Vector{vec.New(value.Of(value.Int64))}
		}
	}
	left, right := &j.sides[0], &j.sides[1]
	for c := 0; j.asOf && c < len(right.Schema); c++ {
		right.ties = append(right.ties, term{column: c})
	}
	for i := range declared.On {
		types := [2]value.Type{value.Type(left.Schema[left.keyAt[i]].Type), value.Type(right.Schema[right.keyAt[i]].Type)}
		for k := range j.sides {
			side, t := &j.sides[k], types[k]
			side.divisors = append(side.divisors, value.Pow10(max(t.Scale()-types[1-k].Scale(), 0)))
			if t.Exact() && !t.Wide() {
				t = value.Of(value.Int64)
			}
			side.keyTypes, side.keyCols, side.copies = append(side.keyTypes, t), append(side.keyCols, nil), append(side.copies, vec.New(t))
		}
	}
	for _, c := range e.Out {
		l, r, fill := left.Schema.Index(c.Name), -1, -1
		if key := slices.Index(e.Op.Key(0), c.Name); key >= 0 {
			fill = right.keyAt[key]
		} else if l < 0 {
			r = right.Schema.Index(logic.RightColumn(declared, c.Name))
			fill = r
		}
		left.gives, right.gives, right.fills = append(left.gives, l), append(right.gives, r), append(right.fills, fill)
	}
	left.fills = left.gives
	j.where, err = newPairFilter(e, declared, left.Schema, right.Schema)
	return j, err
}

// setRange notes how near the times of partners must be, and returns their columns.
func (j *joinShape) setRange(declared graph.Join) (times [2]string) {
	const anyAge = value.MaxTimestamp - value.MinTimestamp
	switch w, a := declared.Within, declared.AsOf; {
	case w != nil:
		j.timed, j.before, j.after = true, w.Span.Microseconds(), w.Span.Microseconds()
		return [2]string{w.Left, w.Right}
	case a != nil:
		j.timed, j.before = true, cmp.Or(a.Span.Microseconds(), anyAge)
		return [2]string{a.Left, a.Right}
	}
	return times
}

// near returns the times that a partner may have, of a row of side k.
func (j *joinShape) near(k int, time int64) timeRange {
	if k == 0 {
		return timeRange{from: time - j.before, to: time + j.after}
	}
	return timeRange{from: time - j.after, to: time + j.before}
}

// keys returns the keys of a batch in the projection's schema. Exact numbers come at
// the coarser scale of the two sides, and as NULL if they have more digits than that.
func (s *joinSide) keys(b *vec.Batch) []*vec.Vector {
	if len(s.keyAt) == 0 {
		s.keyCols[0].Ints = vec.Extend(s.keyCols[0].Ints[:0], b.Rows())
	}
	for i, c := range s.keyAt {
		col, divisor := b.Cols[c], s.divisors[i]
		if b.Sel != nil || col.Type != s.keyTypes[i] {
			s.copies[i].Gather(col, b.Sel)
			col = s.copies[i]
		}
		for row := 0; divisor > 1 && row < len(col.Ints); row++ {
			if col.Ints[row]%divisor != 0 {
				col.SetNull(row)
			}
			col.Ints[row] /= divisor
		}
		s.keyCols[i] = col
	}
	return s.keyCols
}

// filters reports whether the join gives left rows alone.
func (j *joinShape) filters() bool { return j.kind == graph.SemiJoin || j.kind == graph.AntiJoin }

// keepsUnmatched reports whether the join gives the rows of a side that have no partner.
func (j *joinShape) keepsUnmatched(k int) bool {
	if k == 1 {
		return j.kind == graph.FullJoin || j.kind == graph.RightJoin
	}
	return j.kind == graph.FullJoin || j.kind == graph.LeftJoin || j.kind == graph.AntiJoin
}

// alone gives some rows of one side, with NULL in the other's columns.
func (j *joinShape) alone(k int, b *vec.Batch, rows []uint32) error {
	return j.inBatchesOf(b, rows, func(some []uint32) error {
		for c, from := range j.sides[k].fills {
			if out := j.out.Cols[c]; from >= 0 {
				out.Gather(b.Cols[from], some)
			} else {
				out.Reset()
				for range some {
					out.AppendNull()
				}
			}
		}
		j.out.N = len(some)
		return j.Next.Push(j.out)
	})
}
