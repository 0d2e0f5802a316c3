package reference

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

func join(op graph.Join, leftKeys, rightKeys []string, out *table, left, right table) error {
	err := cmp.Or(left.exact(leftKeys), right.exact(rightKeys))
	if op.Within != nil {
		err = cmp.Or(err, left.exact([]string{op.Within.Left}), right.exact([]string{op.Within.Right}))
	}
	if err != nil {
		return err
	}
	added := out.schema[len(left.schema):].Names()
	out.inherit(left)
	for _, name := range added {
		out.faults[name] = right.faults[name]
	}
	nulls := func(n int) []cell { return slices.Repeat([]cell{{Scalar: null()}}, n) }
	pairs := op.Type != graph.SemiJoin && op.Type != graph.AntiJoin
	used := make([]bool, len(right.rows))
	for _, l := range left.rows {
		matched := false
		for i, r := range right.rows {
			if !matches(op, left, l, right, r) {
				continue
			}
			matched, used[i] = true, true
			if !pairs {
				break
			}
			out.rows = append(out.rows, slices.Concat(l, right.pick(r, added)))
		}
		alone := op.Type == graph.LeftJoin || op.Type == graph.FullJoin || op.Type == graph.AntiJoin
		if matched && op.Type == graph.SemiJoin || !matched && alone {
			out.rows = append(out.rows, slices.Concat(l, nulls(len(added))))
		}
	}
	for i, r := range right.rows {
		if op.Type == graph.FullJoin && !used[i] {
			row := slices.Concat(nulls(len(left.schema)), right.pick(r, added))
			for k, key := range right.pick(r, rightKeys) {
				row[left.schema.Index(leftKeys[k])] = key
			}
			out.rows = append(out.rows, row)
		}
	}
	return nil
}

func matches(op graph.Join, left table, l []cell, right table, r []cell) bool {
	for _, pair := range op.On {
		a, b := l[left.schema.Index(pair[0])], r[right.schema.Index(pair[1])]
		if a.Null || b.Null || order(a.Scalar, left.typeOf(pair[0]), b.Scalar, right.typeOf(pair[1])) != 0 {
			return false
		}
	}
	if op.Within == nil {
		return true
	}
	a, b := l[left.schema.Index(op.Within.Left)], r[right.schema.Index(op.Within.Right)]
	return !a.Null && !b.Null && max(a.Int-b.Int, b.Int-a.Int) <= op.Within.Span.Microseconds()
}
