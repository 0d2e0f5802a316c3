package local_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

// These are small pipelines that ask for much.

func nest(template, inner string, times int) string {
	for range times {
		inner = strings.ReplaceAll(template, "@", inner)
	}
	return inner
}

// grown is a text of 16 to the power n letters, made of the column s, which is "a".
func grown(n int) string { return nest("replace(@, 'a', 'aaaaaaaaaaaaaaaa')", "s", n) }

func withLetters(t testing.TB, rows int) *rig {
	r := newRig(t)
	r.write("a.csv", "k,s"+strings.Repeat("\n1,a", rows))
	return r
}

func letters() graph.Node { return input("in", "a.csv", "k int64, s string") }

func tight() plan.Spec { return plan.Spec{Profiles: sized(2, 8*profiles.MiB)} }

func TestAnOperandIsComputedOnce(t *testing.T) {
	for text, want := range map[string]string{
		"seen(k) BETWEEN 2 AND 3":                                  "false,true,true",
		"seen(k) IN (k + 1, 3, NULL)":                              ",,true",
		"nullif(seen(k), 2)":                                       "1,,3",
		"CASE seen(k) WHEN 3 THEN 'c' WHEN 1.0 THEN 'a' END":       "a,,c",
		"CASE WHEN k > 1 THEN nullif(seen(k), 2) ELSE seen(k) END": "1,,3",
		nest("(@) BETWEEN FALSE AND (k < 3)", "seen(k) > 1", 9):    "true,true,false",
	} {
		r := newRig(t)
		r.write("a.csv", "k,s", "1,a", "2,a", "3,a")
		var calls atomic.Int64
		r.Functions = map[string]local.Function{"seen": {Call: func(args *column.Batch, row int) (any, error) {
			calls.Add(1)
			return args.Row(row)[0], nil
		}}}
		var b graph.Builder
		b.Function(graph.Function{Name: "seen", Args: []graph.Type{graph.Int64()}, Result: graph.Int64()})
		r.run(compileWith(t, &b, plan.Spec{}, letters(), project("v", "in", text+" AS v"), output("out", "memory://out", "v")))
		equal(t, text, fmt.Sprint(strings.Join(r.lines("memory://out"), ","), " in ", calls.Load()), want+" in 3")
	}
}

// Were the text of each batch computed or copied at once, each of these would hold 128 MiB.
func TestLongTextComesInSmallBatches(t *testing.T) {
	long, copied := "length(s || '"+strings.Repeat("x", 1<<16)+"')", project("long", "one", "k", grown(4)+" AS long")
	one := group("one", "in", "k", "min(s) AS s")
	for name, steps := range map[string][]graph.Node{
		"a select":     {project("v", "in", long+" AS v"), group("n", "v", "", "count(v) AS n")},
		"a filter":     {node("v", graph.Filter{Where: long + " > k"}, "in"), group("n", "v", "", "count(*) AS n")},
		"an aggregate": {group("v", "in", "", "sum("+long+") AS v"), project("n", "v", "CAST(v / 65537 AS int64) AS n")},
		"a table":      {one, copied, join("j", graph.InnerJoin, "in", "long", "k"), group("n", "j", "", "count(s || long) AS n")},
		"a probe":      {one, copied, join("j", graph.InnerJoin, "long", "in", "k"), group("n", "j", "", "count(s || long) AS n")},
	} {
		r, spec := withLetters(t, 2048), tight()
		spec.NoRewrite = true
		report := r.run(compile(t, spec, append(steps, letters(), output("out", "memory://out", "n"))...))
		if got := r.lines("memory://out")[0]; got != "2048" || report.PeakBytes > 8<<20 {
			t.Errorf("%s gives %s, and holds %d bytes", name, got, report.PeakBytes)
		}
	}
}

func TestGroupsThatKeepLongTextSpill(t *testing.T) {
	r := newRig(t)
	r.Sources["ticks"] = ticker{partitions: 1, rows: 1024, keys: 1024}
	report := r.run(compile(t, tight(), ticks(), group("v", "in", "k", "max('"+strings.Repeat("x", 1<<15)+"') AS v"),
		group("n", "v", "", "sum(length(v)) AS n"), output("out", "memory://out", "n")))
	r.holds("memory://out", fmt.Sprint(1024<<15))
	if report.SpilledBytes == 0 || report.PeakBytes > 16<<20 {
		t.Errorf("it held %d bytes, and spilled %d", report.PeakBytes, report.SpilledBytes)
	}
}

func TestAValueTooLongForTheProfileIsRefused(t *testing.T) {
	p := compile(t, tight(), letters(), project("v", "in", grown(6)+" AS v"), output("out", "memory://out", "v"))
	_ = withLetters(t, 1).fails(p, `select "v"`, "add over 4.5 MiB of text to one value", "a profile with more memory")
}

func TestManyLongValuesFailPastTheAllowance(t *testing.T) {
	columns := make([]string, 100)
	for i := range columns {
		columns[i] = fmt.Sprintf("s || s AS c%d", i)
	}
	p := compile(t, tight(), letters(), project("long", "in", grown(5)+" AS s"), project("v", "long", columns...), output("out", "memory://out", "v"))
	_ = withLetters(t, 1).fails(p, `8 MiB of profile "test"`, `for "v", which holds most, compute shorter text`)
}

func TestManyOutputsShareTheMemoryOfWriters(t *testing.T) {
	const outputs, rows = 12, 100_000
	r, spec, nodes := newRig(t), tight(), []graph.Node{ticks()}
	r.Sources["ticks"], spec.Groups = ticker{partitions: 1, rows: rows, keys: rows}, map[string][]string{}
	for i := range outputs {
		id := fmt.Sprint("out", i)
		nodes, spec.Groups["all"] = append(nodes, output(id, id+[]string{".parquet", ".csv"}[i%4/3], "in")), append(spec.Groups["all"], id)
	}
	if report := r.run(compile(t, spec, nodes...)); report.PeakBytes > 16<<20 {
		t.Errorf("it held %d bytes", report.PeakBytes)
	}
	r.run(compile(t, plan.Spec{}, input("in", "out0.parquet", tickColumns), group("n", "in", "", "sum(k) AS n"), output("out", "memory://out", "n")))
	r.holds("memory://out", fmt.Sprint(rows*(rows-1)/2))
}

// endless returns pipelines that would compute for minutes or hours. Each calls the function started first.
func endless(t testing.TB) map[string]*plan.Plan {
	build := func(mode graph.Mode, steps ...graph.Node) *plan.Plan {
		var b graph.Builder
		b.Function(graph.Function{Name: "started", Args: []graph.Type{graph.String()}, Result: graph.String()})
		steps = append(steps, output("out", "drain://out", steps[len(steps)-1].ID))
		return compileWith(t, &b, plan.Spec{Mode: mode, NoRewrite: true}, steps...)
	}
	long := project("long", "in", "k", "started("+grown(5)+") AS s")
	where := func(condition string) graph.Node { return node("f", graph.Filter{Where: condition}, "long") }
	like := where("s || s LIKE '%' || s || 'b'")
	timed := node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at"}})
	sketches := graph.Aggregate{Window: &graph.Window{Column: "at", Size: 10 * time.Second, Slide: time.Millisecond}, Columns: []string{"approx_count_distinct(s) AS n"}}
	return map[string]*plan.Plan{
		"LIKE":             build(graph.Batch, letters(), long, like),
		"LIKE in a stream": build(graph.Stream, letters(), long, like),
		"a pattern":        build(graph.Batch, letters(), long, where("regexp_like(s, '"+strings.Repeat("[a-z]{1000}", 8)+"b')")),
		"sliding windows":  build(graph.Stream, timed, project("s", "in", "at", "started('a') AS s", "k"), node("w", sketches, "s")),
		"a join": build(graph.Batch, ticks(), project("l", "in", "k", "started('a') AS s"), project("r", "in", "k"),
			join("j", graph.InnerJoin, "l", "r", "k"), group("n", "j", "", "count(s) AS n")),
	}
}

// cancelled runs a plan, cancels it a moment after it has started, and returns how long it then took to stop.
func cancelled(t testing.TB, p *plan.Plan) time.Duration {
	ctx, cancel := context.WithCancel(t.Context())
	var when time.Time
	start := sync.OnceFunc(func() {
		time.AfterFunc(50*time.Millisecond, func() {
			when = time.Now()
			cancel()
		})
	})
	r := withLetters(t, 1)
	r.Sources["ticks"], r.Sinks["drain"] = ticker{partitions: 1, rows: 1_000_000, keys: 1}, &drain{}
	r.Functions = map[string]local.Function{"started": {Call: func(args *column.Batch, row int) (any, error) {
		start()
		return args.Row(row)[0], nil
	}}}
	report, err := r.try(ctx, p)
	if !errors.Is(err, context.Canceled) || report.Jobs[0].Status != execute.Cancelled {
		t.Fatalf("it was not cancelled: %v", err)
	}
	return time.Since(when)
}

func TestEndlessWorkCanBeCancelled(t *testing.T) {
	for name, p := range endless(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cancelled(t, p)
		})
	}
}

func BenchmarkCancel(b *testing.B) {
	for name, p := range endless(b) {
		b.Run(name, func(b *testing.B) {
			var worst time.Duration
			for b.Loop() {
				worst = max(worst, cancelled(b, p))
			}
			b.ReportMetric(worst.Seconds()*1000, "ms-to-stop")
		})
	}
}
