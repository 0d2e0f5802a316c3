package local_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// reruns builds a plan, and requires just some of its jobs to run.
func (r *rig) reruns(why string, p *plan.Plan, want ...string) {
	r.t.Helper()
	report, err := r.try(r.t.Context(), p)
	must(r.t, err)
	var ran []string
	for _, job := range report.Jobs {
		if job.Status != execute.Unchanged {
			ran = append(ran, job.Name)
		}
	}
	equal(r.t, "the jobs that ran after "+why, sorted(ran), want)
}

func TestOnlyWhatAChangeReachesRunsAgain(t *testing.T) {
	r := newRig(t).remembering()
	r.write("x.csv", "v", "1", "5")
	r.write("y.csv", "v", "2")
	spec, where, both := plan.Spec{Params: map[string]string{"least": "0"}}, "v > :least", graph.Output{URI: "both.csv"}
	current := func() *plan.Plan {
		var b graph.Builder
		b.Param("least", graph.Int64())
		return compileWith(t, &b, spec, input("x", "x.csv", "v int64"), input("y", "y.csv", "v int64"), node("kept", graph.Filter{Where: where}, "x"),
			output("a", "a.csv", "kept"), output("b", "memory://b", "y"), node("all", graph.Union{}, "a", "b"), node("both", both, "all"))
	}
	r.reruns("nothing was built", current(), "a", "b", "both")
	r.reruns("nothing changed", current())
	r.write("y.csv", "v", "3")
	r.reruns("an input changed", current(), "b", "both")
	r.holds("both.csv", "1", "5", "3")
	spec.Params["least"] = "1"
	r.reruns("a parameter changed", current(), "a", "both")
	r.holds("both.csv", "5", "3")
	where = "v >= :least"
	r.reruns("logic changed", current(), "a", "both")
	spec.Markings = pii("y")
	r.reruns("a label changed", current(), "b", "both")
	both.Expect = &graph.Expect{Unique: []string{"v"}}
	r.reruns("an expectation was added", current(), "both")
	r.write("a.csv", "v", "99")
	r.reruns("an output was edited", current(), "a", "both")
	must(t, os.Remove(filepath.Join(r.Root, "both.csv")))
	r.reruns("an output was removed", current(), "both")
	spec.Profiles = shards(3)
	r.reruns("only the profile changed", current())
	r.Force = true
	r.reruns("Force", current(), "a", "b", "both")
	r.Force, r.State = false, ""
	r.reruns("the state was taken away", current(), "a", "b", "both")
	r.holds("both.csv", "1", "5", "3")
}

func TestWhatHasNoVersionAlwaysRuns(t *testing.T) {
	r := newRig(t).remembering()
	r.Sources["ticks"], r.Sinks["drain"] = ticker{partitions: 1, rows: 1, keys: 1}, &drain{}
	calling := func(f graph.Function) *plan.Plan {
		r.Functions = map[string]local.Function{"mask": {Version: f.Version, Call: func(*column.Batch, int) (any, error) { return f.Version, nil }}}
		return compileWith(t, masking(f), plan.Spec{}, input("in", "in.csv", "k string"), project("m", "in", "mask(k) AS k"), output("masked", "masked.csv", "m"),
			input("t", "ticks://all", tickColumns), output("ticks", "ticks.csv", "t"), output("drained", "drain://out", "in"))
	}
	r.write("in.csv", "k", "a")
	r.run(calling(graph.Function{Version: "1"}))
	r.reruns("nothing changed", calling(graph.Function{Version: "1"}), "drained", "ticks")
	r.reruns("a function's version changed", calling(graph.Function{Version: "2"}), "drained", "masked", "ticks")
	for range 2 {
		r.reruns("a function became volatile", calling(graph.Function{Version: "2", Volatile: true}), "drained", "masked", "ticks")
	}
}
