package laws

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/labels"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// labelled is a pipeline with its labels, by package markings and by the oracle.
type labelled struct {
	plan.Spec
	t       *rapid.T
	result  *markings.Result
	model   *labels.Model
	owner   map[string]string
	outputs []string
	seals   map[string]string
}

// marked draws a pipeline with some labels, and only the settings that bear on them.
func marked(t *rapid.T) *labelled {
	spec := quietly(t, rapid.Custom(func(t *rapid.T) plan.Spec {
		options := plantest.Options{Mode: draw.From(t, graph.Batch, graph.Stream)}
		spec := draw.From(t, plantest.Outlines, plantest.Pipelines)(options).Draw(t, "spec")
		if len(spec.Markings.Labels) > 0 {
			return spec
		}
		return plantest.Variants(spec).Filter(func(s plan.Spec) bool { return len(s.Markings.Labels) > 0 }).Draw(t, "variant")
	}))
	spec.Markings.Ceilings = nil
	return label(t, plan.Spec{Mode: spec.Mode, Graph: spec.Graph, Params: spec.Params, Groups: spec.Groups, Markings: spec.Markings})
}

// label holds package markings to the oracle. It returns nil if the groups make a cycle.
func label(t *rapid.T, spec plan.Spec) *labelled {
	result, err := plan.Labels(spec)
	if faults := graph.Diagnostics(err); len(faults) > 0 && faults[0].Code == "job-cycle" {
		return nil
	}
	must(t, err)
	l := &labelled{Spec: spec, t: t, result: result, owner: labels.Jobs(spec.Graph, spec.Mode, spec.Groups), seals: map[string]string{}}
	l.outputs = slices.Sorted(maps.Keys(l.owner))
	for _, id := range l.outputs {
		l.seals[id] = l.outcome(id).Seal
	}
	l.model = labels.Compute(spec.Graph, l.owner, spec.Markings, l.seals)
	for _, id := range l.outputs {
		want := l.model.Label[id].Label()
		l.require(labels.Equal(l.of(id), want), "output %q is labelled %s, want %s", id, l.of(id), want)
		for _, v := range l.outcome(id).Removals {
			l.require(v.Holds == slices.Contains(l.model.Holding[id], v.Removal), "the verdict %+v is wrong", v)
		}
	}
	return l
}

func (l *labelled) require(ok bool, format string, args ...any) {
	if l.t.Helper(); !ok {
		l.t.Fatalf("%s\n%s", fmt.Sprintf(format, args...), describe(l.Spec))
	}
}

func (l *labelled) outcome(id string) markings.Outcome {
	o, ok := l.result.Output(id)
	l.require(ok, "output %q has no outcome", id)
	return o
}

func (l *labelled) of(id string) markings.Label { return l.outcome(id).Label }

func (l *labelled) node(id string) graph.Node {
	i, _ := l.Graph.Index(id)
	return l.Graph.Node(i)
}

// moved returns the spec with each output in the job that to gives it, or else in its present one.
func (l *labelled) moved(to func(output string) string) plan.Spec {
	spec := l.Spec
	spec.Groups = map[string][]string{}
	for _, id := range l.outputs {
		job := cmp.Or(to(id), l.owner[id])
		spec.Groups[job] = append(spec.Groups[job], id)
	}
	return spec
}

// merges returns the pipeline with each pair of jobs made one, where that makes no cycle.
func (l *labelled) merges() (all []*labelled) {
	jobs := slices.Compact(slices.Sorted(maps.Values(l.owner)))
	for i, a := range jobs {
		for _, b := range jobs[:i] {
			if merged := label(l.t, l.moved(func(id string) string { return map[string]string{a: b}[l.owner[id]] })); merged != nil {
				all = append(all, merged)
			}
		}
	}
	return all
}

func TestLaw4MergingJobsLoosensNoLabel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := marked(t).Spec
		spec.Markings.Removals = nil
		before := label(t, spec)
		for _, after := range before.merges() {
			for _, id := range before.outputs {
				before.require(labels.Covers(after.of(id), before.of(id)), "the groups %v loosen %q from %s to %s", after.Groups, id, before.of(id), after.of(id))
			}
		}
	})
}

// This follows the data through the graph alone, with no regard to jobs or to the oracle's flow.
func TestLaw4NoMarkingOfTheDataIsLostUnapproved(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		first := marked(t)
		refusing := first.Spec
		refusing.Markings.Authorizer = func(r markings.Removal) error {
			if r.Marking == "pii" || r.Organization == "acme" {
				return fmt.Errorf("%s may not approve that", r.Approval.By)
			}
			return nil
		}
		for _, l := range append(first.merges(), first, label(t, refusing)) {
			carried := map[string]labels.Set{}
			for _, n := range nodesOf(l.Graph) {
				marks := labels.Set{}
				for _, parent := range n.From {
					maps.Copy(marks, carried[parent])
				}
				for _, r := range l.Markings.Removals {
					approved := r.Approval.By != "" && r.Approval.Seal == l.seals[n.ID] && (l.Markings.Authorizer == nil || l.Markings.Authorizer(r) == nil)
					if r.Output == n.ID && r.Scope == markings.Data && approved {
						maps.DeleteFunc(marks, func(m labels.Mark, _ bool) bool { return m.LiftedBy(r) })
					}
				}
				maps.Copy(marks, l.model.Declared[n.ID])
				if carried[n.ID] = marks; logic.IsOutput(n.Op) {
					l.require(labels.Covers(l.of(n.ID), marks.Label()), "%q has data with %s, and is labelled %s", n.ID, marks.Label(), l.of(n.ID))
				}
			}
		}
	})
}

// foreignReaders returns the outputs of other jobs that read an output.
func (l *labelled) foreignReaders(output string) []string {
	return slices.DeleteFunc(slices.Clone(l.outputs), func(id string) bool { return l.owner[id] == l.owner[output] || !l.model.Reads(l.owner[id])[output] })
}

func TestRegroupingThatChangesNoLabelKeepsEverySeal(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := marked(t)
		for _, after := range before.merges() {
			changed := func(id string) bool { // What an output inherits flows on only to other jobs.
				handedOn := !before.outcome(id).Inherited.IsZero() && !slices.Equal(before.foreignReaders(id), after.foreignReaders(id))
				return handedOn || !labels.Equal(before.of(id), after.of(id))
			}
			if !slices.ContainsFunc(before.outputs, changed) {
				for _, id := range before.outputs {
					before.require(before.seals[id] == after.seals[id], "the groups %v change no label, but the seal of %q", after.Groups, id)
				}
			}
		}
	})
}

func TestRenamingKeepsEverySeal(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		before := marked(t)
		nodes, names := nodesOf(before.Graph), map[string]string{}
		for i, n := range shuffled(t, nodes) {
			knownByID := logic.URI(n.Op) == "" && (len(n.From) == 0 || logic.IsOutput(n.Op))
			if names[n.ID] = n.ID; !knownByID {
				names[n.ID] = fmt.Sprint("renamed", i)
			}
		}
		renamed := func(ids []string) (all []string) {
			for _, id := range ids {
				all = append(all, names[id])
			}
			return all
		}
		spec := plan.Spec{Mode: before.Mode, Params: before.Params, Groups: map[string][]string{}, Markings: markings.Policy{
			Labels: map[string]markings.Label{}, Columns: map[string]map[string]markings.Label{}, Levels: before.Markings.Levels,
		}}
		for id, columns := range before.Markings.Columns {
			spec.Markings.Columns[names[id]] = columns
		}
		for i, n := range nodes {
			nodes[i].ID, nodes[i].From, spec.Markings.Labels[names[n.ID]] = names[n.ID], renamed(n.From), before.Markings.Labels[n.ID]
		}
		for group, outputs := range before.Groups {
			spec.Groups["new "+group] = renamed(outputs)
		}
		for _, r := range before.Markings.Removals {
			r.Output = names[r.Output]
			spec.Markings.Removals = append(spec.Markings.Removals, r)
		}
		spec.Graph = rebuilt(t, before.Graph, nodes)
		after := label(t, spec)
		for _, id := range before.outputs {
			before.require(before.seals[id] == after.seals[names[id]] && labels.Equal(before.of(id), after.of(names[id])), "renaming changes the seal or label of %q", id)
		}
	})
}

func TestANewMarkingChangesJustTheSealsThatItFlowsTo(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := marked(t).Spec
		spec.Markings.Removals = nil
		before := label(t, spec)
		for _, n := range nodesOf(spec.Graph) {
			spec.Markings.Labels = maps.Clone(before.Markings.Labels)
			spec.Markings.Labels[n.ID] = markings.Combine(spec.Markings.Labels[n.ID], markings.Label{Markings: []string{"new"}})
			after := label(t, spec)
			for _, id := range before.outputs {
				flows := slices.Contains(after.model.Flow[id].Label().Markings, "new")
				after.require(flows == (before.seals[id] != after.seals[id]), "the marking on %q flows to %q: %t, yet its seal says otherwise", n.ID, id, flows)
			}
		}
	})
}
