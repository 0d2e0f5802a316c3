package agg

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec/vectest"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference"
)

const (
	columns = "s string, i int64, f float64, d decimal(18,2), t timestamp"

	maxInt     = "9223372036854775807"
	minInt     = "-9223372036854775808"
	maxDecimal = "9999999999999999.99"
)

// groups has the rows of each group.
var groups = []string{
	"b,3,1.5,2.25,00:03; a,-1,-4,0.1,00:01; héllo,3,8.25,-7,00:09; b,10,1.5,2.25,00:02; more than sixteen bytes,4,100,30,00:05",
	"b,3,-1,2.25,00:03; c,5,-2,4,00:04; d,7,-3,1,00:00; e,8,-9,0,00:07", // shares values with the first
	"only,7,0.1,0.1,00:07",                                                               // one row
	"x,2,2,2,00:02; x,2,2,2,00:02; x,2,2,2,00:02",                                        // no variance
	"b,1,1,1,00:01; a,2,2,3,00:01; b,3,3,2,00:01",                                        // ties
	"NULL,NULL,NULL,NULL,NULL; NULL,NULL,NULL,NULL,NULL",                                 // no value
	",0,0,0,00:00; ,0,-0.0,0,00:00",                                                      // zeros
	"a,1,NaN,1,0001-01-01; b,2,1,2,9999-12-31T23:59:59.999999; c,3,NaN,3,1969-12-31",     // NaN, and the ends of time
	"a,1,Inf,1,00:01; b,2,1,2,00:02",                                                     // an infinity
	"a,1,Inf,1,00:01; b,2,-Inf,2,00:02",                                                  // both
	"a,1,1e9,1000000000.01,00:01; b,2,1000000001,1000000000.02,00:02; c,3,1e9,1e9,00:03", // a small variance of large values

	// Sums that overflow on the way, and then sums that overflow in the end.
	"a," + maxInt + ",1e100," + maxDecimal + ",00:01; b,5,1,5,00:02; c," + minInt + ",-1e100,-" + maxDecimal + ",00:03",
	"a," + maxInt + ",1e308," + maxDecimal + ",00:01; b,1,1e308,1,00:02",
	"a," + minInt + ",5e-324,-" + maxDecimal + ",00:01; b,-1,-5e-324,-1,00:02",
}

// calls take another path than the catalogue's examples.
var calls = []string{
	"count(*)", "count(f)", "count(DISTINCT i)", "count(DISTINCT f)",
	"sum(i)", "sum(f)", "sum(DISTINCT i)", "sum(DISTINCT f)", "avg(f)", "avg(d)",
	"min(i)", "min(s)", "min(t)", "max(f)", "max(d)", "max(i > 2)", "min_by(i, f)", "min_by(s, s)", "max_by(s, t)", "max_by(t, i)",
	"var_samp(f)", "stddev_samp(f)", "median(f)", "median(i)",
	"approx_count_distinct(f)", "approx_quantile(d, 0)", "approx_quantile(d, 0.5)", "approx_quantile(i, 1)",
}

func TestCalls(t *testing.T) {
	for _, text := range calls {
		t.Run(text, func(t *testing.T) { agreesWithReference(t, text) })
	}
}

func TestCatalogue(t *testing.T) {
	for _, builtin := range expr.Catalogue() {
		if !builtin.IsAggregate() {
			continue
		}
		t.Run(builtin.Name, func(t *testing.T) {
			args, isCall := strings.CutPrefix(builtin.Example, builtin.Name+"(")
			if !isCall {
				t.Fatalf("the example %q is not a call of %s", builtin.Example, builtin.Name)
			}
			if accumulators[builtin.Name] == nil && !builtin.Shorthand {
				t.Errorf("the local runner lacks the aggregate %s: add it to accumulators in package agg", builtin.Name)
			}
			agreesWithReference(t, builtin.Example)
			if strings.Contains(builtin.Args, "DISTINCT") {
				t.Run("DISTINCT", func(t *testing.T) { agreesWithReference(t, builtin.Name+"(DISTINCT "+args) })
			}
		})
	}
}

// The reference allows sketches more error than docs/expressions.md does, and the groups above are too small to fill one.
func TestSketchesKeepTheirDocumentedError(t *testing.T) {
	const n = 50_000
	rows := make([]vectest.Row, n)
	for i := range rows {
		rows[i] = vectest.Row{{Int: int64(i + 1)}, {Int: 0}}
	}
	shuffle(rows)
	for _, c := range []struct {
		call            string
		want, tolerance float64
	}{
		{call: "approx_count_distinct(i)", want: n, tolerance: 3 * 0.008}, // three standard errors
		{call: "approx_quantile(i, 0.25)", want: n / 4, tolerance: 0.005},
		{call: "approx_quantile(i, 0.99)", want: n * 0.99, tolerance: 0.005},
		{call: "approx_quantile(-i, 0.5)", want: -n/2 - 1, tolerance: 0.005},
	} {
		for name, compute := range ways {
			t.Run(c.call+"/"+name, func(t *testing.T) {
				s := newSubject(t, "i int64", c.call)
				results, err := compute(s, t, vectest.Form{BatchRows: 2048}, rows)
				must(t, err)
				got := results[0][1].Float
				if s.call.Type.Exact() {
					got = float64(results[0][1].Int)
				}
				if math.Abs(got-c.want) > c.tolerance*math.Abs(c.want) {
					t.Errorf("got %v, want %v within %v%%", got, c.want, 100*c.tolerance)
				}
			})
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shuffle(rows []vectest.Row) {
	random := rand.New(rand.NewPCG(1, 1))
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
}

// subject is a call. The last column of its rows, and of its states, is the number of their group.
type subject struct {
	parsed    *expr.Expr
	call      *expr.Aggregate
	in, state graph.Schema
	graph     *graph.Graph
}

func newSubject(t *testing.T, columns, text string) (s subject) {
	group := vectest.Schema(t, "k int64")
	s.in = append(vectest.Schema(t, columns), group...)
	var err error
	s.parsed, err = expr.Parse(text)
	must(t, err)
	s.call, err = logic.Scope(s.in, nil).CheckAggregate(s.parsed)
	must(t, err)
	for _, field := range s.call.State {
		s.state = append(s.state, graph.Column{Name: field.Name, Type: graph.Type(field.Type)})
	}
	s.state = append(s.state, group...)

	var b graph.Builder
	b.Add("in", graph.Input{URI: "memory://in", Schema: s.in})
	b.Add("aggregate", graph.Aggregate{By: []string{"k"}, Columns: []string{text + " AS result"}}, "in")
	b.Add("out", graph.Output{URI: "memory://out"}, "aggregate")
	s.graph, err = b.Build()
	must(t, err)
	return s
}

func agreesWithReference(t *testing.T, text string) {
	s := newSubject(t, columns, text)
	t.Run("no NULL", func(t *testing.T) { s.check(t, -1) })
	for _, name := range s.parsed.Columns(nil) {
		t.Run("NULL in "+name, func(t *testing.T) { s.check(t, s.in.Index(name)) })
	}
}

func (s subject) reference(rows []vectest.Row) reference.Result {
	return reference.Evaluate(s.graph, map[string][]reference.Row{"memory://in": rows}, reference.Host{})["out"]
}

// check adds NULLs to a column, unless that is negative. It asks the reference about
// each group alone, since one that fails would hide the others.
func (s subject) check(t *testing.T, nullColumn int) {
	canFail := slices.ContainsFunc(expr.Catalogue(), func(b expr.Builtin) bool { return b.Name == s.call.Func && b.CanFail })
	var good []vectest.Row
	var bad, undecided [][]vectest.Row
	for k, text := range groups {
		rows := vectest.Rows(t, s.in[:len(s.in)-1], text)
		for i := range rows {
			rows[i] = append(rows[i], value.Scalar{Int: int64(k)})
		}
		if nullColumn >= 0 {
			rows = vectest.WithNulls(rows, nullColumn)
		}
		switch err := s.reference(rows).Err; {
		case err == nil:
			good = append(good, rows...)
		case errors.Is(err, reference.ErrUndecided):
			undecided = append(undecided, rows)
		case strings.Contains(err.Error(), "is not implemented"):
			t.Fatalf("the reference evaluator lacks the aggregate %s: %v", s.call.Func, err)
		case !canFail:
			t.Errorf("the catalogue says that %s cannot fail, but it does on %q: %v", s.call.Func, text, err)
		default:
			bad = append(bad, rows)
		}
	}
	if nullColumn < 0 { // Kernels have a faster path for vectors with no mask.
		good = slices.DeleteFunc(good, func(row vectest.Row) bool { return row[0].Null })
	}
	if len(good) == 0 {
		t.Fatal("the reference fails on every group")
	}
	shuffle(good)
	want := s.reference(good)
	_, err := New(s.call, nil)
	must(t, err)

	for name, compute := range ways {
		t.Run(name, func(t *testing.T) {
			vectest.Run(t, func(t *testing.T, form vectest.Form) {
				got, err := compute(s, t, form, good)
				must(t, err)
				must(t, want.Match(got))
				for _, rows := range bad {
					_, err := compute(s, t, form, rows)
					if _, ok := errors.AsType[*connect.RowError](err); !ok {
						t.Errorf("on %q: got %v, want a RowError", vectest.Lines(s.in, rows), err)
					}
				}
				for _, rows := range undecided {
					if _, err := compute(s, t, form, rows); err != nil && !canFail {
						lines := vectest.Lines(s.in, rows)
						t.Errorf("the catalogue says that %s cannot fail, but it does on %q: %v", s.call.Func, lines, err)
					}
				}
			})
		})
	}
}

// ways must all give the same rows: a group's number and its result.
var ways = map[string]func(subject, *testing.T, vectest.Form, []vectest.Row) ([]vectest.Row, error){
	"whole":         subject.whole,
	"merged halves": subject.mergedHalves,
}

func (s subject) whole(t *testing.T, form vectest.Form, rows []vectest.Row) ([]vectest.Row, error) {
	a, err := New(s.call, nil)
	must(t, err)
	if err := s.update(t, a, form, rows); err != nil {
		return nil, err
	}
	return s.finish(t, a, groupsOf(rows))
}

// mergedHalves exports every group from each half, so that some states are of no rows.
func (s subject) mergedHalves(t *testing.T, form vectest.Form, rows []vectest.Row) ([]vectest.Row, error) {
	partial, err := New(s.call, nil)
	must(t, err)
	all := groupsOf(rows)
	size := int(slices.Max(all)) + 1
	last := len(s.state) - 1
	var states []vectest.Row
	for _, half := range [][]vectest.Row{rows[:len(rows)/2], rows[len(rows)/2:]} {
		partial.Reset()
		if err := s.update(t, partial, form, half); err != nil {
			return nil, err
		}
		partial.Grow(size)
		b := vec.NewBatch(s.state)
		b.Cols[last] = numbers(all)
		b.N = len(all)
		must(t, partial.Export(all, b.Cols[:last]))
		states = append(states, vectest.Read(t, b)...)
	}

	merged, err := New(s.call, nil)
	must(t, err)
	merged.Grow(size)
	dense := vec.NewBatch(s.state)
	for b := range form.Batches(s.state, states) {
		dense.Gather(b)
		must(t, merged.Merge(groupColumn(b), dense.Cols[:last]))
	}
	return s.finish(t, merged, all)
}

// update grows the accumulator only as far as the rows so far need, as an operator does.
func (s subject) update(t *testing.T, a Accumulator, form vectest.Form, rows []vectest.Row) error {
	funcs, err := eval.Compiler{Schema: s.in}.CompileAll(s.call.Args)
	must(t, err)
	args := make([]*vec.Vector, len(funcs))
	size := 0
	for b := range form.Batches(s.in, rows) {
		must(t, eval.All(funcs, b, b.Sel, args))
		owners := groupColumn(b)
		size = max(size, int(slices.Max(owners))+1)
		a.Grow(size)
		if err := a.Update(owners, args); err != nil {
			return err
		}
	}
	return nil
}

// finish takes the groups in two calls, since Finish must append.
func (s subject) finish(t *testing.T, a Accumulator, all []uint32) ([]vectest.Row, error) {
	out := vec.New(s.call.Type)
	for some := range slices.Chunk(all, (len(all)+1)/2) {
		if err := a.Finish(some, out); err != nil {
			return nil, err
		}
	}
	return vectest.Read(t, &vec.Batch{Cols: []*vec.Vector{numbers(all), out}, N: len(all)}), nil
}

// groupsOf lists the groups that have rows, in the order of their first rows.
func groupsOf(rows []vectest.Row) (all []uint32) {
	for _, row := range rows {
		if k := uint32(row[len(row)-1].Int); !slices.Contains(all, k) {
			all = append(all, k)
		}
	}
	return all
}

func groupColumn(b *vec.Batch) (owners []uint32) {
	for i := range b.Rows() {
		owners = append(owners, uint32(b.Cols[len(b.Cols)-1].Ints[b.Row(i)]))
	}
	return owners
}

func numbers(all []uint32) *vec.Vector {
	v := vec.New(value.Of(value.Int64))
	for _, k := range all {
		v.AppendInt(int64(k))
	}
	return v
}
