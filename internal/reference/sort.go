package reference

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

func sortRows(op graph.Sort, terms []expr.Order, out *table, in table) error {
	s := newSorter(in, terms)
	groups, err := in.groups(op.Per)
	if err := cmp.Or(in.fault(in.schema.Names()), err); err != nil {
		return err
	}
	for _, rows := range groups {
		slices.SortFunc(rows, s.compare)
		s.blurZeros(rows)
		if op.Limit > 0 {
			rows = rows[:min(len(rows), op.Limit)]
		}
		out.rows = append(out.rows, rows...)
	}
	if s.undecided {
		return ErrUndecided
	}
	return nil
}

type sorter struct {
	table
	terms     []expr.Order
	undecided bool // the order of two rows rests on values that may be either way round
}

// newSorter orders by some terms, and then by every column.
func newSorter(in table, terms []expr.Order) *sorter {
	s := &sorter{table: in, terms: slices.Clone(terms)}
	for _, name := range in.schema.Names() {
		s.terms = append(s.terms, expr.Order{Column: name})
	}
	return s
}

// differInZeros reports whether two rows that tie can be told apart.
func differInZeros(x, y []cell) bool {
	return !slices.EqualFunc(x, y, func(a, b cell) bool { return a.slack != eitherZero && !twoZeros(a.Scalar, b.Scalar) })
}

func (s *sorter) compare(x, y []cell) int {
	for _, term := range s.terms {
		i, t := s.schema.Index(term.Column), s.typeOf(term.Column)
		a, b := x[i], y[i]
		gap := math.Abs(a.Float-b.Float) + math.Abs(float64(a.Int)-float64(b.Int))
		if slack := a.slack + b.slack; slack > 2*eitherZero && (slack >= anyValue || !a.Null && !b.Null && gap <= slack) {
			s.undecided = true
		}
		switch c := order(a.Scalar, t, b.Scalar, t); {
		case a.Null && b.Null:
		case (a.Null || b.Null) && a.Null != term.NullsFirst:
			return 1
		case a.Null || b.Null:
			return -1
		case c != 0 && term.Descending:
			return -c
		case c != 0:
			return c
		}
	}
	return 0
}

// blurZeros allows either sign wherever rows that tie differ in the sign of a zero.
func (s *sorter) blurZeros(rows [][]cell) {
	for len(rows) > 0 {
		n := 1
		for n < len(rows) && s.compare(rows[0], rows[n]) == 0 {
			n++
		}
		for i := range s.schema {
			if slices.ContainsFunc(rows[:n], func(row []cell) bool { return row[i].slack == eitherZero || twoZeros(row[i].Scalar, rows[0][i].Scalar) }) {
				for r := range n {
					rows[r] = slices.Clone(rows[r])
					rows[r][i].slack = eitherZero
				}
			}
		}
		rows = rows[n:]
	}
}
