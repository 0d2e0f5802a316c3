package local_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func pii(ids ...string) markings.Policy {
	labels := map[string]markings.Label{}
	for _, id := range ids {
		labels[id] = markings.Label{Markings: []string{"pii"}}
	}
	return markings.Policy{Labels: labels}
}

// blabbing is an aggregate whose error quotes its row.
type blabbing struct{ squares }

func (*blabbing) Update(args *column.Batch, row int) error { return fmt.Errorf("%v", args.Row(row)) }

func TestMarkedJobNeverQuotesData(t *testing.T) {
	const secret = "4111111111111111"
	in, copied := input("in", "in/*.csv", "k string, v int64"), project("x", "in", "*")
	misread := func(most int) graph.Node {
		return node("in", graph.Input{URI: "in/*.csv", Schema: schema("k bool, v int64"), MaxBadRows: most})
	}
	keyed := func(partitioner string) map[string]partition.Source {
		return map[string]partition.Source{"in": byK(2, partitioner)}
	}
	for name, c := range map[string]struct {
		in, step graph.Node
		sources  map[string]partition.Source
		setAside func(context.Context, local.BadRow) error
	}{
		"bad cell":          {in: misread(0), step: copied},
		"set aside":         {in: misread(9), step: copied},
		"too many aside":    {in: misread(1), step: copied},
		"handler's error":   {in: misread(9), step: copied, setAside: func(_ context.Context, bad local.BadRow) error { return errors.New(bad.Fault.Row) }},
		"handler's panic":   {in: misread(9), step: copied, setAside: func(_ context.Context, bad local.BadRow) error { panic(bad.Fault.Row) }},
		"cast":              {in: in, step: project("x", "in", "CAST(k AS date) AS d")},
		"function":          {in: in, step: project("x", "in", "mask(k) AS k")},
		"aggregate":         {in: in, step: group("x", "in", "", "blab(k) AS k")},
		"step's error":      {in: in, step: hookNode("x", "k string", "in")},
		"step's panic":      {in: input("in", "in/*.csv", "k string"), step: hookNode("x", "k string", "in")},
		"partial state":     {in: in, step: node("x", graph.Aggregate{Columns: []string{"avg(v) AS k"}, Phase: graph.Merge}, "in")},
		"false key":         {in: in, step: group("x", "in", "k"), sources: keyed("fnv1a")},
		"false, opaque key": {in: in, step: group("x", "in", "k"), sources: keyed("ours")},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.write("in/p0.csv", "k,v", "x"+secret+",1")
			r.write("in/p1.csv", "k,v", "x"+secret+",2")
			r.SetAside, r.Retries, r.Backoff = c.setAside, 1, 1
			r.Functions = map[string]local.Function{"mask": {Call: func(args *column.Batch, row int) (any, error) { return nil, fmt.Errorf("%v", args.Row(row)) }}}
			r.Aggregates = map[string]local.Aggregate{"blab": {New: func() local.Accumulator { return &blabbing{} }}}
			r.Steps = hook{process: func(_ context.Context, rows *column.Batch, _ emitter) error {
				if len(rows.Schema()) == 1 {
					panic(rows.Row(0))
				}
				return fmt.Errorf("%v", rows.Row(0))
			}}.steps()
			check := func(policy markings.Policy, quotes bool) {
				t.Helper()
				var told strings.Builder
				r.Events = func(e execute.Event) { fmt.Fprintln(&told, e.Err) }
				b := masking(graph.Function{})
				b.Function(graph.Function{Name: "blab", Args: []graph.Type{graph.String()}, Result: graph.String(), Aggregate: true})
				report, err := r.try(t.Context(), compileWith(t, b, plan.Spec{Sources: c.sources, Markings: policy}, c.in, c.step, output("out", "memory://out", "x")))
				if fmt.Fprintln(&told, report, err); strings.Contains(told.String(), secret) != quotes {
					t.Errorf("labels %v: want it to quote the value: %t\n%s", policy.Labels, quotes, &told)
				}
			}
			check(pii(), true)
			check(pii("in"), false)
			check(pii("x"), false)
			r.ShowMarkedValues = true
			check(pii("in"), true)
		})
	}
}

func TestRowsLeftOutCarryTheJobsLabel(t *testing.T) {
	r, spec := newRig(t), streaming(1)
	r.write("in.csv", "at,k,v", "1970-01-01T00:00:09Z,a,1", "1970-01-01T00:00:01Z,a,2", "1970-01-01T00:00:09Z,a,x")
	var got []string
	r.Late = func(_ context.Context, late local.LateRows) error {
		got = append(got, late.Label.Markings...)
		return fmt.Errorf("%v", late.Rows.Row(0))
	}
	r.SetAside = func(_ context.Context, bad local.BadRow) error {
		got = append(got, bad.Label.Markings...)
		return nil
	}
	spec.Markings = pii("in")
	err := r.fails(compile(t, spec, node("in", graph.Input{URI: "in.csv", Schema: schema(eventColumns), MaxBadRows: 1, Time: &graph.EventTime{Column: "at"}}),
		output("out", "memory://out", "in")), "withheld")
	equal(t, "quotes the late row", strings.Contains(err.Error(), "1970"), false)
	equal(t, "labels", got, []string{"pii", "pii"})
}

func TestSecondPipelineCannotLaunderALabel(t *testing.T) {
	for written, paths := range map[string][]string{"first.csv": {"first.csv", "f*.csv"}, "first/": {"first/", "*/*.csv"}, "memory://first": {"memory://first"}} {
		r := newRig(t)
		first := output("out", written, "s")
		if written == "first/" {
			first = folder("first", "s")
		}
		r.run(compile(t, plan.Spec{Markings: pii("in")}, scattered(r), group("s", "in", "k", "sum(v) AS v"), first))
		for i, path := range paths {
			second := fmt.Sprint("memory://second", i)
			nodes := []graph.Node{input("in", path, "k string, v int64"), node("big", graph.Filter{Where: "v = 70"}, "in"), output("out", second, "big")}
			_ = r.fails(compile(t, plan.Spec{}, nodes...), "pii")
			_ = r.fails(compile(t, streaming(1), nodes...), "pii")
			equal(t, "leaked", r.lines(second), nil)
			r.run(compile(t, plan.Spec{Markings: pii("in")}, nodes...))
			r.holds(second, "b,70")
		}
	}
}
