package reference

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// series is the rows of one group of an over node, in order.
type series struct {
	graph.Over
	in    table
	terms []expr.Order
	rows  [][]cell
}

func (e *evaluator) over(op graph.Over, out *table, in table) error {
	all := series{Over: op, in: in, terms: e.op.Parsed().Order}
	calls, errCalls := e.op.Parsed().WindowCalls(e.scope(in), func(string) bool { return true })
	groups, errGroups := in.groups(op.Per)
	var ordered []string
	for _, term := range all.terms {
		ordered = append(ordered, term.Column)
	}
	if err := cmp.Or(errCalls, errGroups, in.exact(ordered)); err != nil {
		return err
	}
	whole, tieFault := newSorter(in, all.terms), in.fault(in.schema.Names())
	var every []series
	for _, rows := range groups {
		slices.SortFunc(rows, whole.compare)
		for i := 1; i < len(rows); i++ {
			whole.undecided = whole.undecided || whole.compare(rows[i-1], rows[i]) == 0 && differInZeros(rows[i-1], rows[i])
		}
		every = append(every, all.cut(rows)...)
	}
	if whole.undecided {
		tieFault = cmp.Or(tieFault, ErrUndecided)
	}
	out.inherit(in)
	for _, call := range calls {
		out.faults[call.Name] = in.fault(call.Parsed.Columns(nil))
		if expr.BreaksTies(call.Parsed, op.Frame != nil && op.Frame.Rows > 0) {
			out.faults[call.Name] = cmp.Or(out.faults[call.Name], tieFault)
		}
	}
	for _, s := range every {
		for i, row := range s.rows {
			row = slices.Clone(row)
			for _, call := range calls {
				var c cell
				if out.faults[call.Name] == nil {
					var err error
					c, err = e.windowValue(call, s, i)
					out.faults[call.Name] = e.at(err)
				}
				row = append(row, c)
			}
			out.rows = append(out.rows, row)
		}
	}
	return nil
}

// age returns how much older the time of one row is than another's. It is known if both are NULL, or neither is.
func (s series) age(older, newer []cell) (micros int64, known bool) {
	column := s.in.schema.Index(s.terms[0].Column)
	a, b := older[column], newer[column]
	if a.Null || b.Null {
		return 0, a.Null == b.Null
	}
	return b.Int - a.Int, true
}

// cut divides the sorted rows of a key at its gaps.
func (s series) cut(rows [][]cell) (all []series) {
	for i, row := range rows {
		fresh := i == 0
		if i > 0 && s.Gap > 0 {
			quiet, known := s.age(rows[i-1], row)
			fresh = !known || quiet > s.Gap.Microseconds()
		}
		if fresh {
			all = append(all, s)
		}
		last := &all[len(all)-1]
		last.rows = append(last.rows, row)
	}
	return all
}

// against orders two rows by the declared terms alone.
func (s series) against(a, b []cell) int {
	return (&sorter{table: s.in, terms: s.terms}).compare(a, b)
}

// frame returns the rows that an aggregate sees from row i.
func (s series) frame(i int) [][]cell {
	if s.Frame != nil && s.Frame.Rows > 0 {
		return s.rows[max(i-s.Frame.Rows, 0) : i+1]
	}
	return slices.DeleteFunc(slices.Clone(s.rows), func(row []cell) bool {
		if s.Frame == nil {
			return s.against(row, s.rows[i]) > 0
		}
		older, known := s.age(row, s.rows[i])
		return !known || older < 0 || older > s.Frame.Span.Microseconds()
	})
}

func (e *evaluator) windowValue(call operator.WindowCall, s series, i int) (cell, error) {
	before := slices.DeleteFunc(slices.Clone(s.rows[:i]), func(row []cell) bool { return s.against(row, s.rows[i]) == 0 })
	valueAt := func(other int) (cell, error) {
		argument := func(row int) (cell, error) {
			v, err := env{schema: s.in.schema, row: s.rows[row], host: e.host}.eval(call.Args[0])
			return cell{Scalar: v}, err
		}
		if _, err := argument(i); err != nil || other < 0 || other >= len(s.rows) { // It is computed for every row.
			return cell{Scalar: null()}, err
		}
		return argument(other)
	}
	switch {
	case call.Aggregate != nil:
		return e.summarize(graph.Aggregate{}, operator.Call{Aggregate: call.Aggregate}, s.in, s.frame(i))
	case call.Func == expr.RowNumber:
		return cell{Scalar: integer(i + 1)}, nil
	case call.Func == expr.Rank:
		return cell{Scalar: integer(len(before) + 1)}, nil
	case call.Func == expr.DenseRank:
		return cell{Scalar: integer(len(slices.CompactFunc(before, func(a, b []cell) bool { return s.against(a, b) == 0 })) + 1)}, nil
	case call.Func == expr.Lag:
		return valueAt(i - call.Offset)
	}
	return valueAt(i + call.Offset)
}
