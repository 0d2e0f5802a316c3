package reference

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// joining is the work of one join.
type joining struct {
	graph.Join
	host        Host
	left, right table
	pair        graph.Schema // what where names
	where       *expr.Expr   // or nil
}

func (e *evaluator) join(op graph.Join, out *table, left, right table) error {
	j := joining{Join: op, host: e.host, left: left, right: right, pair: logic.Paired(op, left.schema, right.schema)}
	if err := j.prepare(e); err != nil {
		return err
	}
	added := j.rightColumns(out.schema[len(left.schema):])
	out.inherit(left)
	for _, name := range added {
		out.faults[op.RightPrefix+name] = right.faults[name]
	}
	nulls := func(n int) []cell { return slices.Repeat([]cell{{Scalar: null()}}, n) }
	pairs := op.Type != graph.SemiJoin && op.Type != graph.AntiJoin
	used := make([]bool, len(right.rows))
	for _, l := range left.rows {
		partners, err := j.partners(l)
		if err != nil {
			return err
		}
		for k := 0; pairs && k < len(partners); k++ {
			used[partners[k]] = true
			out.rows = append(out.rows, slices.Concat(l, right.pick(right.rows[partners[k]], added)))
		}
		alone := op.Type == graph.LeftJoin || op.Type == graph.FullJoin || op.Type == graph.AntiJoin
		if partners != nil && op.Type == graph.SemiJoin || partners == nil && alone {
			out.rows = append(out.rows, slices.Concat(l, nulls(len(added))))
		}
	}
	for i, r := range right.rows {
		if (op.Type == graph.FullJoin || op.Type == graph.RightJoin) && !used[i] {
			row := slices.Concat(nulls(len(left.schema)), right.pick(r, added))
			for _, keys := range op.On {
				row[left.schema.Index(keys[0])] = r[right.schema.Index(keys[1])]
			}
			out.rows = append(out.rows, row)
		}
	}
	return nil
}

func (j *joining) rightColumns(given graph.Schema) (names []string) {
	for _, c := range given {
		names = append(names, logic.RightColumn(j.Join, c.Name))
	}
	return names
}

// prepare checks the condition, and fails unless all that decides a match is known exactly.
func (j *joining) prepare(e *evaluator) (err error) {
	for _, where := range e.op.Parsed().Conditions {
		j.where, err = e.scope(table{schema: j.pair}).CheckCondition(where.Expr)
	}
	deciding := func(k int, side table) []string { return logic.Needs(e.op, k, side.schema, nil).Names() }
	return cmp.Or(err, j.left.exact(deciding(0, j.left)), j.right.exact(deciding(1, j.right)))
}

// partners returns the positions of a left row's.
func (j *joining) partners(l []cell) (found []int, err error) {
	for i, r := range j.right.rows {
		if !j.sameKeys(l, r) || !j.near(l, r) {
			continue
		}
		holds := boolean(true)
		if j.where != nil {
			row := slices.Concat(l, j.right.pick(r, j.rightColumns(j.pair[len(l):])))
			holds, err = env{schema: j.pair, row: row, host: j.host}.eval(j.where)
		}
		if err != nil {
			return nil, err
		}
		if isTrue(holds) {
			found = append(found, i)
		}
	}
	if j.AsOf == nil || found == nil {
		return found, nil
	}
	return j.latest(found)
}

func (j *joining) latest(found []int) ([]int, error) {
	s := newSorter(j.right, []expr.Order{{Column: j.AsOf.Right}})
	compare := func(a, b int) int { return s.compare(j.right.rows[a], j.right.rows[b]) }
	best := slices.MaxFunc(found, compare)
	for _, other := range found {
		if compare(best, other) == 0 && differInZeros(j.right.rows[best], j.right.rows[other]) {
			return nil, ErrUndecided
		}
	}
	return []int{best}, nil
}

func (j *joining) sameKeys(l, r []cell) bool {
	for _, keys := range j.On {
		a, b := l[j.left.schema.Index(keys[0])], r[j.right.schema.Index(keys[1])]
		if a.Null || b.Null || order(a.Scalar, j.left.typeOf(keys[0]), b.Scalar, j.right.typeOf(keys[1])) != 0 {
			return false
		}
	}
	return true
}

func (j *joining) near(l, r []cell) bool {
	age := func(left, right string) (int64, bool) {
		a, b := l[j.left.schema.Index(left)], r[j.right.schema.Index(right)]
		return a.Int - b.Int, !a.Null && !b.Null
	}
	switch {
	case j.Within != nil:
		older, known := age(j.Within.Left, j.Within.Right)
		return known && max(older, -older) <= j.Within.Span.Microseconds()
	case j.AsOf != nil:
		older, known := age(j.AsOf.Left, j.AsOf.Right)
		return known && older >= 0 && (j.AsOf.Span == 0 || older <= j.AsOf.Span.Microseconds())
	}
	return true
}
