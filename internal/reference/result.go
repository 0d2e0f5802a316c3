package reference

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Result is what one output must hold.
type Result struct {
	Schema graph.Schema
	// Err, unless nil, says why the output's job must fail, or is [ErrUndecided].
	Err error
	// Ordered means that the output reads a sort, and keeps its order.
	Ordered bool
	rows    [][]cell
}

// Rows returns one right answer. A partial aggregate's states are empty in it.
func (r Result) Rows() []Row { return scalars(r.rows) }

// Match returns an error unless got is the same rows: in any order unless they are
// Ordered, with floats allowed their last bits and sketches their stated error.
func (r Result) Match(got []Row) error {
	if r.Err != nil {
		return fmt.Errorf("got %d rows, want the error: %w", len(got), r.Err)
	}
	if slices.ContainsFunc(got, func(row Row) bool { return len(row) != len(r.Schema) }) {
		return fmt.Errorf("a row does not have the columns %s", r.Schema)
	}
	missing, extra := r.unmatched(got)
	if len(missing)+len(extra) > 0 {
		return fmt.Errorf("got %d rows of (%s), want %d\nmissing:\n%sunwanted:\n%s",
			len(got), r.Schema, len(r.rows), Format(r.Schema, missing), Format(r.Schema, extra))
	}
	for i := 0; r.Ordered && i < len(got); i++ {
		if !r.allows(r.rows[i], got[i]) {
			return fmt.Errorf("the rows of (%s) are out of order from row %d on\ngot:\n%swant:\n%s",
				r.Schema, i+1, Format(r.Schema, got[i:]), Format(r.Schema, r.Rows()[i:]))
		}
	}
	return nil
}

// Format writes the first few rows, one to a line.
func Format(schema graph.Schema, rows []Row) string {
	const most = 40
	var s strings.Builder
	for _, row := range rows[:min(len(rows), most)] {
		for i, v := range row {
			s.WriteString(" " + show(v, value.Type(schema[i].Type)))
		}
		s.WriteString("\n")
	}
	if len(rows) > most {
		fmt.Fprintf(&s, " and %d more\n", len(rows)-most)
	}
	return s.String()
}

func (r Result) allows(want []cell, got Row) bool {
	for i, w := range want {
		g, t := got[i], value.Type(r.Schema[i].Type)
		var ok bool
		switch {
		case w.slack >= anyValue:
			ok = true
		case w.Null || g.Null:
			ok = w.Null == g.Null
		case w.slack == 0:
			ok = order(w.Scalar, t, g, t) == 0 && !twoZeros(w.Scalar, g)
		case t.Kind() == value.Float64:
			ok = math.Abs(w.Float-g.Float) <= w.slack
		default:
			ok = math.Abs(float64(w.Int)-float64(g.Int)) <= w.slack
		}
		if !ok {
			return false
		}
	}
	return true
}

// unmatched pairs off as many rows as can be, and returns the rest. Tolerances
// overlap, so a row may have to give up its partner and take another.
func (r Result) unmatched(got []Row) (missing, extra []Row) {
	var exact []int
	for i := range r.Schema {
		if !slices.ContainsFunc(r.rows, func(row []cell) bool { return row[i].slack > 0 }) {
			exact = append(exact, i)
		}
	}
	key := func(row Row) (key string) {
		for _, i := range exact {
			key += show(row[i], value.Type(r.Schema[i].Type))
		}
		return key
	}
	want, candidates := r.Rows(), map[string][]int{}
	for g, row := range got {
		candidates[key(row)] = append(candidates[key(row)], g)
	}
	partner := slices.Repeat([]int{-1}, len(got))
	var pair func(w int, among []int, tried map[int]bool) bool
	pair = func(w int, among []int, tried map[int]bool) bool {
		for _, free := range []bool{true, false} {
			for _, g := range among {
				if free != (partner[g] < 0) || tried[g] || !r.allows(r.rows[w], got[g]) {
					continue
				}
				tried[g] = true
				if free || pair(partner[g], among, tried) {
					partner[g] = w
					return true
				}
			}
		}
		return false
	}
	for w, row := range want {
		if !pair(w, candidates[key(row)], map[int]bool{}) {
			missing = append(missing, row)
		}
	}
	for g, row := range got {
		if partner[g] < 0 {
			extra = append(extra, row)
		}
	}
	return missing, extra
}
