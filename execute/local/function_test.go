package local_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// squares sums the squares of its argument, and cannot be merged.
type squares struct{ Sum int64 }

func (s *squares) Update(args *column.Batch, row int) error {
	if v := args.Column(0); !v.IsNull(row) {
		s.Sum += v.Int64(row) * v.Int64(row)
	}
	return nil
}

func (s *squares) Finish() (any, error)              { return s.Sum, nil }
func (s *squares) MarshalBinary() ([]byte, error)    { return json.Marshal(s.Sum) }
func (s *squares) UnmarshalBinary(data []byte) error { return json.Unmarshal(data, &s.Sum) }

type merging struct {
	squares
	combine func(a, b int64) int64
}

func (m *merging) Merge(other local.Accumulator) error {
	m.Sum = m.combine(m.Sum, other.(*merging).Sum)
	return nil
}

func squaring(version string, mergeable bool) (*graph.Builder, map[string]local.Aggregate) {
	var b graph.Builder
	b.Function(graph.Function{Name: "squares", Version: version, Args: []graph.Type{graph.Int64()}, Result: graph.Int64(), Aggregate: true, Mergeable: mergeable})
	return &b, map[string]local.Aggregate{"squares": {Version: version, New: func() local.Accumulator {
		if mergeable {
			return &merging{combine: func(a, b int64) int64 { return a + b }}
		}
		return &squares{}
	}}}
}

func TestHostsAggregateIsRolledUpOnlyIfItMerges(t *testing.T) {
	for mergeable, crossed := range map[bool]int64{true: 2, false: 3} {
		r := newRig(t)
		r.write("in/p0.csv", "k,v", "a,1", "a,2")
		r.write("in/p1.csv", "k,v", "a,3")
		r.write("in/p2.csv", "k,v")
		b, aggregates := squaring("1", mergeable)
		r.Aggregates = aggregates
		report := r.run(compileWith(t, b, plan.Spec{Profiles: shards(3), Sources: inThree()}, input("in", "in/*.csv", "k string, v int64"),
			group("s", "in", "k", "squares(v) AS q"), output("out", "memory://out", "s")))
		r.holds("memory://out", "a,14")
		equal(t, "crossed", report.Crossed["s"], crossed)
	}
}

func TestHostsAggregateSurvivesARestart(t *testing.T) {
	for _, mergeable := range []bool{true, false} {
		live(t, func(t *testing.T, r *rig) {
			b, aggregates := squaring("1", mergeable)
			r.Aggregates = aggregates
			p := compileWith(t, b, streaming(2), events("in"), windowed("s", "in", graph.Window{Column: "at", Size: 10 * time.Second}, "squares(v) AS q"), output("out", "memory://out", "s"))
			midway(r, p)
			r.run(p)
			r.holds("memory://out", "00:00,00:10,a,1", "00:10,00:20,a,20", "00:20,00:30,a,64")
		})
	}
}

type forgetful struct{ squares }

func (*forgetful) UnmarshalBinary([]byte) error { return nil }

type last struct{ squares }

func (l *last) Update(args *column.Batch, row int) error {
	l.Sum = args.Column(0).Int64(row)
	return nil
}

func TestCheckAggregate(t *testing.T) {
	rows := column.NewBatch(schema("v int64"))
	must(t, errors.Join(rows.AppendRow(1), rows.AppendRow(2), rows.AppendRow(3), rows.AppendRow(4)))
	declared := func(mergeable bool, result graph.Type) graph.Function {
		return graph.Function{Name: "squares", Args: []graph.Type{graph.Int64()}, Result: result, Aggregate: true, Mergeable: mergeable}
	}
	for _, mergeable := range []bool{true, false} {
		_, sound := squaring("", mergeable)
		must(t, local.CheckAggregate(declared(mergeable, graph.Int64()), sound["squares"], rows))
	}
	_, plain := squaring("", false)
	says(t, local.CheckAggregate(declared(true, graph.Int64()), plain["squares"], rows), "no method Merge")
	says(t, local.CheckAggregate(declared(false, graph.Date()), plain["squares"], rows), "date")
	for want, create := range map[string]func() local.Accumulator{
		"then merged":   func() local.Accumulator { return &merging{combine: func(a, b int64) int64 { return max(a, b) }} },
		"read back":     func() local.Accumulator { return &forgetful{} },
		"another order": func() local.Accumulator { return &last{} },
		"panic":         func() local.Accumulator { return &merging{} },
		"needs an agg":  nil,
	} {
		says(t, local.CheckAggregate(declared(want == "then merged" || want == "panic", graph.Int64()), local.Aggregate{New: create}, rows), want)
	}
}

func masking(f graph.Function) *graph.Builder {
	var b graph.Builder
	f.Name, f.Args, f.Result = "mask", []graph.Type{graph.String()}, graph.String()
	b.Function(f)
	return &b
}

func TestHostsFunction(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "k,v", "ada,1", "hidden,0", ",2")
	p := compileWith(t, masking(graph.Function{}), plan.Spec{}, input("in", "in.csv", "k string, v int64"), node("kept", graph.Filter{Where: "v > 0"}, "in"),
		project("m", "kept", "mask(k) AS k", "v"), output("out", "memory://out", "m"))
	r.Functions = map[string]local.Function{"mask": {Call: func(args *column.Batch, row int) (any, error) {
		if k := args.Column(0); k.IsNull(row) {
			return "nobody", nil
		} else if k.Text(row) != "hidden" {
			return strings.ToUpper(k.Text(row)), nil
		}
		return nil, errors.New("called for a row that was filtered out")
	}}}
	r.run(p)
	r.holds("memory://out", "ADA,1", "nobody,2")
	r.Functions = map[string]local.Function{"mask": {Call: func(*column.Batch, int) (any, error) { return 5, nil }}}
	_ = r.fails(p, `select "m"`, "function mask", "a Go int is not a value of string")
}

func TestWhatIsMissingIsFoundBeforeAnyJobStarts(t *testing.T) {
	r := newRig(t)
	b, _ := squaring("2", true)
	p := compileWith(t, b, plan.Spec{}, scattered(r), output("fine", "fine.csv", "in"), group("s", "in", "k", "squares(v) AS q"), output("a", "a.csv", "s"),
		hookNode("h", "k string", "in"), output("b", "b.csv", "h"), output("c", "kafka://main/c", "in"))
	_, r.Aggregates = squaring("1", true)
	report, err := r.try(t.Context(), p)
	says(t, err, `declared with version "2", and implemented with version "1"`, `the custom step "hook" has no implementation`, `no sink is registered for "kafka://main"`)
	equal(t, "report", report, nil)
	r.holds("fine.csv")
	_, r.Aggregates = squaring("2", false)
	r.Root = ""
	_ = r.fails(p, "has no method Merge", "set Config.Root")
}

func TestMergeRefusesStatesThatAreNotItsOwn(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "v,f", "3,1.5")
	phase := func(version string, phase graph.Phase, call string, in graph.Node) *plan.Plan {
		b, aggregates := squaring(version, true)
		r.Aggregates = aggregates
		return compileWith(t, b, plan.Spec{Profiles: shards(1)}, in, node("a", graph.Aggregate{Columns: []string{call + " AS s"}, Phase: phase}, "in"), output("out", "memory://out", "a"))
	}
	state := func(call string) string {
		r.run(phase("1", graph.Partial, call, input("in", "in.csv", "v int64, f float64")))
		return r.lines("memory://out")[0]
	}
	mean, states := state("avg(v)"), input("in", "states.csv", "s string")
	for _, c := range []struct {
		call, says string
		states     []string
	}{
		{"avg(v)", "damaged", []string{mean[:len(mean)-3]}},
		{"avg(v)", "damaged", []string{strings.Replace(mean, "):", "):AAAA", 1)}},
		{"avg(v)", "not a partial state", []string{"3.0"}},
		{"avg(v)", "newer release", []string{"v2" + mean[2:]}},
		{"avg(v)", "another function", []string{state("var_samp(v)")}},
		{"avg(v)", "not a state of avg(int64)", []string{mean, state("avg(f)")}},
		{"squares(v)", "another version", []string{state("squares(v)")}},
	} {
		r.write("states.csv", append([]string{"s"}, c.states...)...)
		_ = r.fails(phase("2", graph.Merge, c.call, states), `aggregate "a"`, c.says)
	}
	r.write("states.csv", "s", mean, mean)
	r.run(phase("2", graph.Merge, "avg(v)", states))
	r.holds("memory://out", "3.0")
}
