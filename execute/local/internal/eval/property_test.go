package eval

import (
	"errors"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

func isTrue(result vectest.Row) bool { return !result[0].Null && result[0].Int == 1 }

func checked(t *testing.T, schema graph.Schema, text string) *expr.Expr {
	t.Helper()
	parsed, err := expr.Parse(text)
	must(t, err)
	e, err := logic.Scope(schema, nil).Check(parsed)
	must(t, err)
	return e
}

// checkProperties holds what is proved of the expression to the reference, which gives results for the good rows and fails on the bad.
func (s subject) checkProperties(t *testing.T, good, results, bad []vectest.Row) {
	if len(bad) > 0 && !s.checked.CanFail() {
		t.Errorf("CanFail is false, but it fails on %q", vectest.Lines(s.in, bad))
	}
	isStrict := slices.ContainsFunc(expr.Catalogue(), func(b expr.Builtin) bool { return b.Name == s.parsed.Name && b.Strict })
	isCondition := s.out[0].Type == graph.Bool()
	lines := vectest.Lines(s.in, good)
	for i, row := range good {
		isNull := func(column string) bool { return row[s.in.Index(column)].Null }
		isNullColumn := func(arg *expr.Expr) bool { return arg.Op == expr.Column && isNull(arg.Name) }
		if isStrict && slices.ContainsFunc(s.parsed.Args, isNullColumn) && !results[i][0].Null {
			t.Errorf("the catalogue says that it is strict, but it is not NULL for %q", lines[i])
		}
		if isCondition && isTrue(results[i]) && s.checked.RejectsNull(isNull) {
			t.Errorf("RejectsNull holds, but it is true of %q", lines[i])
		}
	}
	if s.checked.IsMonotone() {
		in, out := vectest.Form{}.Batch(s.in, good).Cols[0], vectest.Form{}.Batch(s.out, results).Cols[0]
		for i := range good {
			for j := range good {
				if vec.Compare(in, i, in, j) <= 0 && vec.Compare(out, i, out, j) > 0 {
					t.Errorf("IsMonotone holds, but it falls from %q to %q", lines[i], lines[j])
				}
			}
		}
	}
	if isCondition && !s.checked.CanFail() {
		s.checkExcludes(t, good, results)
	}
}

// checkExcludes stretches bounds from each row that is needed to a few others. A NULL in either leaves one end open.
func (s subject) checkExcludes(t *testing.T, rows, results []vectest.Row) {
	all := vectest.Form{}.Batch(s.in, rows)
	for i := range rows {
		for j := i % (len(rows)/8 + 1); j < len(rows) && isTrue(results[i]); j += len(rows)/8 + 1 {
			low, high := slices.Clone(rows[i]), slices.Clone(rows[j])
			for c, col := range all.Cols {
				if vec.Compare(col, i, col, j) > 0 || col.IsNull(j) && i%4 == 0 {
					low[c], high[c] = high[c], low[c]
				}
			}
			bounds := []vectest.Row{low, high}
			if (Compiler{Schema: s.in}).Excludes(s.checked, vectest.Form{}.Batch(s.in, bounds)) {
				t.Fatalf("the bounds %q are excluded, but it is true of %q", vectest.Lines(s.in, bounds), vectest.Lines(s.in, rows)[i])
			}
		}
	}
}

func (s subject) checkPredicate(t *testing.T, form vectest.Form, good, results, bad []vectest.Row) {
	holds, err := Compiler{Schema: s.in}.Predicate(s.checked)
	must(t, err)
	for b := range form.Batches(s.in, good) {
		var want []uint32
		for i, result := range results[:b.Rows()] {
			if isTrue(result) {
				want = append(want, uint32(b.Row(i)))
			}
		}
		results = results[b.Rows():]
		got, err := holds(b, b.Sel)
		must(t, err)
		if got == nil || !slices.Equal(got, want) {
			t.Fatalf("of %q the Predicate keeps %#v, want %v", vectest.Lines(s.in, vectest.Read(t, b)), got, want)
		}
	}
	for _, row := range bad {
		b := form.Batch(s.in, []vectest.Row{good[0], row})
		_, err := holds(b, b.Sel)
		if _, ok := errors.AsType[*connect.RowError](err); !ok {
			t.Fatalf("the Predicate of %q: got %v, want a RowError", vectest.Lines(s.in, []vectest.Row{row}), err)
		}
	}
}

func TestExcludes(t *testing.T) {
	schema := vectest.Schema(t, "i int64, d decimal(9,2), s string, t timestamp, f float64")
	bounds := vectest.Form{}.Batch(schema, vectest.Rows(t, schema, "10,1.25,b,2024-02-29,0; 20,2.5,d,2025-01-01,NULL"))
	for _, text := range []string{
		"i < 10", "i <= 9", "i > 20", "21 <= i", "i = 21", "i IN (9, 21)", "i < d", "d > 2.5", "s = 'a'", "s > 'd'", "year(t) = 2026",
		"date(t) < '2024-02-29'", "f < 0", "i = 15 AND d = 3", "i = 9 OR d = 3",
	} {
		if !(Compiler{Schema: schema}).Excludes(checked(t, schema, text), bounds) {
			t.Errorf("%s does not exclude the bounds", text)
		}
	}
}

func TestIntervalsAreFound(t *testing.T) {
	schema := vectest.Schema(t, "d decimal(4,2), day date")
	for text, want := range map[string][2]int64{
		"d < 1.255":            {-9999, 125},
		"CAST(d AS int64) = 0": {-99, 99},
		"year(day) = 1970":     {0, 364},
		"year(day) > 1970":     {365, value.MaxDate},
	} {
		in, ok := Compiler{Schema: schema}.intervalOf(checked(t, schema, text))
		if got := [2]int64{in.least, in.most}; !ok || got != want {
			t.Errorf("%s: got %v and %t, want %v", text, got, ok, want)
		}
	}
}
