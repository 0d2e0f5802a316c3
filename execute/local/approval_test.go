package local_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

const (
	raw      = "k"
	starred  = "'*' AS k"
	shortcut = "substring(k, 1, 1) AS k"
)

func personal() markings.Label { return markings.Label{Markings: []string{"pii"}} }

// approving compiles a pipeline whose input "in" is marked, with a data removal on "x" for each of some seals.
func approving(t *testing.T, spec plan.Spec, nodes []graph.Node, seals ...string) *plan.Plan {
	spec.Markings.Labels = map[string]markings.Label{"in": personal()}
	for _, seal := range seals {
		approval := markings.Approval{By: "privacy", Seal: seal}
		spec.Markings.Removals = append(spec.Markings.Removals, markings.Removal{Output: "x", Marking: "pii", Scope: markings.Data, Approval: approval})
	}
	return compile(t, spec, nodes...)
}

func sealOf(t *testing.T, spec plan.Spec, nodes []graph.Node) string {
	return approving(t, spec, nodes).Outputs["x"].Seal
}

// maskedInto stores a column of "in" in "mid", and gives that to "x" through any further outputs.
func maskedInto(prefix, column string, write graph.WriteMode, through ...string) []graph.Node {
	nodes := []graph.Node{
		input("in", "in.csv", "k string"), project("masked", "in", column),
		node("mid", graph.Output{URI: prefix + "mid.csv/", Write: write}, "masked"),
	}
	from := "mid"
	for _, id := range append(through, "x") {
		nodes = append(nodes, output(id, prefix+id+".csv/", from))
		from = id
	}
	return nodes
}

// inEachStore runs a test with the outputs in files, and in memory.
func inEachStore(t *testing.T, test func(t *testing.T, r *rig, prefix string)) {
	for _, prefix := range []string{"", "memory://"} {
		t.Run(prefix, func(t *testing.T) {
			r := newRig(t).remembering()
			r.write("in.csv", "k", "secret")
			test(t, r, prefix)
		})
	}
}

func (r *rig) only(outputs ...string) *rig {
	other := *r
	other.Outputs = outputs
	return &other
}

func TestAnApprovalDoesNotCoverRowsOfAnEditThatWasReverted(t *testing.T) {
	inEachStore(t, func(t *testing.T, r *rig, prefix string) {
		masked, edited := maskedInto(prefix, starred, graph.Replace), maskedInto(prefix, raw, graph.Replace)
		seal := sealOf(t, plan.Spec{}, masked)
		r.only("mid").run(approving(t, plan.Spec{}, edited, seal))

		reverted := approving(t, plan.Spec{}, masked, seal)
		err := r.only("x").fails(reverted, `rows in "mid" came from other logic`, `Rebuild "mid"`, sealOf(t, plan.Spec{}, edited))
		equal(t, "it is permanent", execute.IsPermanent(err), true)
		r.holds(prefix + "x.csv/")

		equal(t, "notes", r.run(reverted).Notes, nil)
		r.holds(prefix+"x.csv/", "*")
	})
}

func TestUnapprovedRowsAreFollowedThroughOutputsThatAreRebuilt(t *testing.T) {
	inEachStore(t, func(t *testing.T, r *rig, prefix string) {
		masked := maskedInto(prefix, starred, graph.Append, "copy")
		seal := sealOf(t, plan.Spec{}, masked)
		r.only("mid").run(approving(t, plan.Spec{}, maskedInto(prefix, raw, graph.Append, "copy"), seal))
		_ = r.fails(approving(t, plan.Spec{}, masked, seal), `rows in "copy", through "mid", came from other logic`, `Rebuild "copy" and "mid"`)
		r.holds(prefix+"copy.csv/", "secret", "*")
		r.holds(prefix + "x.csv/")
	})
}

func TestAFurtherRemovalCoversTheRowsOfAnEarlierSeal(t *testing.T) {
	inEachStore(t, func(t *testing.T, r *rig, prefix string) {
		first, second := maskedInto(prefix, starred, graph.Append, "copy"), maskedInto(prefix, shortcut, graph.Append, "copy")
		earlier, present := sealOf(t, plan.Spec{}, first), sealOf(t, plan.Spec{}, second)
		r.run(approving(t, plan.Spec{}, first, earlier))
		_ = r.fails(approving(t, plan.Spec{}, second, present), "a further removal for the seal "+earlier)

		var strict plan.Spec
		strict.Markings.Authorizer = func(r markings.Removal) error {
			if r.Approval.Seal != present {
				return errors.New("no such approval")
			}
			return nil
		}
		_ = r.only("x").fails(approving(t, strict, second, present, earlier), earlier)

		equal(t, "labels", r.only("x").run(approving(t, plan.Spec{}, second, present, strings.ToUpper(earlier))).Labels, map[string]markings.Label{"x": {}})
		r.holds(prefix+"x.csv/", "*", "s")
	})
}

func TestRowsThatWereMarkedElsewhereAreNotCovered(t *testing.T) {
	r := newRig(t).remembering()
	r.write("in.csv", "k", "secret")
	r.write("other.csv", "k", "once secret")
	nodes := []graph.Node{
		input("in", "in.csv", "k string"), project("masked", "in", starred), input("other", "other.csv", "k string"),
		node("both", graph.Union{}, "masked", "other"), output("mid", "mid.csv", "both"), output("x", "x.csv", "mid"),
	}
	r.only("mid").run(compile(t, plan.Spec{Markings: markings.Policy{Labels: map[string]markings.Label{"in": personal(), "other": personal()}}}, nodes...))
	p := approving(t, plan.Spec{}, nodes, sealOf(t, plan.Spec{}, nodes))
	_ = r.only("x").fails(p, "other logic or markings")
	r.run(p) // Nothing else has changed, and yet "mid" must not be skipped.
}

func TestRowsThatTheSameLogicStoredUnmarkedAreCovered(t *testing.T) {
	inEachStore(t, func(t *testing.T, r *rig, prefix string) {
		nodes := maskedInto(prefix, starred, graph.Append)
		r.run(compile(t, plan.Spec{}, nodes...))
		r.run(approving(t, plan.Spec{}, nodes, sealOf(t, plan.Spec{}, nodes)))
		r.holds(prefix+"x.csv/", "*", "*")
	})
}

// overtaken is a store in which something happens just before an input is opened.
type overtaken struct {
	*memory.Store
	before func()
}

func (o overtaken) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	o.before()
	return o.Store.Open(ctx, req)
}

func TestRowsThatAreStoredAfterTheCheckAreCheckedToo(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "k", "secret")
	masked := maskedInto("memory://", starred, graph.Replace)
	p := approving(t, plan.Spec{}, masked, sealOf(t, plan.Spec{}, masked))
	r.only("mid").run(p)
	racing := r.only("x")
	racing.Sources = map[string]connect.Source{"memory": overtaken{r.store, func() {
		r.only("mid").run(approving(t, plan.Spec{}, maskedInto("memory://", raw, graph.Replace)))
	}}}
	_ = racing.fails(p, "came from other logic")
	r.holds("memory://x.csv/")
}

func TestARemovalThatRestsOnRowsWithNoHistorySaysSo(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "k", "secret")
	r.Sources["memory"], r.Sinks["memory"] = struct{ connect.Source }{r.store}, struct{ connect.Sink }{r.store}
	nodes := maskedInto("memory://", starred, graph.Replace)
	notes := r.run(approving(t, plan.Spec{}, nodes, sealOf(t, plan.Spec{}, nodes))).Notes
	says(t, errors.New(fmt.Sprint(notes)), `the data removal on "x" rests on rows of "mid" that have no recorded history`)
}

func TestStateDoesNotResumeIntoALooserFlow(t *testing.T) {
	other := []graph.Node{events("other"), output("beside", "memory://beside", "other")}
	labelling := func(ids ...string) plan.Spec {
		spec := streaming(2)
		spec.Markings.Labels = map[string]markings.Label{}
		for _, id := range ids {
			spec.Markings.Labels[id] = personal()
		}
		spec.Markings.Removals = []markings.Removal{{Output: "out", Marking: "pii", Scope: markings.Group}}
		return spec
	}
	for _, from := range []string{"in", "rows"} {
		live(t, func(t *testing.T, r *rig) {
			r.feed("other", 1)
			before, after := summing(t, labelling(from, "other"), "v", other...), summing(t, labelling("other"), "v", other...)
			midway(r, before)
			_ = r.fails(after, `what it holds from "memory://in" is marked pii, which the rows from there no longer are`)
			equal(t, "the diff loses state", plan.Diff(before, after).LosesState(), true)
		})
	}
}

func TestStateDoesNotResumeOnceItsLabelHasMovedToAnotherBranch(t *testing.T) {
	marking := func(id string) *plan.Plan {
		spec := streaming(2)
		spec.Markings.Labels = map[string]markings.Label{id: personal()}
		return compile(t, spec, events("a"), events("b"), project("left", "a", "*"), project("right", "b", "*"), node("both", graph.Union{}, "left", "right"),
			node("table", graph.Input{URI: "table.csv", Schema: schema("k string"), Static: true}), join("known", graph.InnerJoin, "both", "table", "k"),
			sums("s", "known"), output("out", "memory://out", "s"))
	}
	for move, lost := range map[[2]string]bool{
		{"a", "b"}: true, {"left", "right"}: true, {"table", "a"}: true, {"both", "a"}: true,
		{"a", "left"}: false, {"left", "a"}: false, {"left", "both"}: false,
	} {
		equal(t, fmt.Sprint("state is lost by the move ", move), plan.Diff(marking(move[0]), marking(move[1])).LosesState(), lost)
	}
}

func TestRowsWaitingToBeWrittenKeepTheirHistory(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		spec := streaming(1)
		spec.Groups = map[string][]string{"reader": {"x"}}
		nodes := func(column, uri string) []graph.Node {
			return []graph.Node{
				events("in"), project("masked", "in", "at", column, "v"), output("mid", uri, "masked"), sums("s", "mid"), output("x", "memory://x", "s"),
			}
		}
		in := r.feed("in", 1)
		in.send(0, at(1, "secret", 1))
		r.only("mid").start(approving(t, spec, nodes(raw, "memory://elsewhere"))).stop()
		r.holds("memory://elsewhere")
		in.Close()

		masked := nodes(starred, "memory://mid")
		_ = r.fails(approving(t, spec, masked, sealOf(t, spec, masked)), `rows in "mid"`)
		r.holds("memory://mid", "00:01,secret,1")
		r.holds("memory://x")
	})
}
