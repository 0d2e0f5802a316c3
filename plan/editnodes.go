package plan

import (
	"cmp"
	"context"
	"maps"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// Rename returns the spec with a node under another ID, in its readers and in every setting. It is an edit, as [Spec.Assign] is.
func (s Spec) Rename(id, to string) (Spec, error) {
	return s.edit(func(e *editor) {
		at, ok := e.faults.In().Node(e.Graph, id, "the edit")
		if !ok || id == to {
			return
		}
		renamed := e.Graph.Node(at)
		renamed.ID = to
		e.rebuild(at, &renamed, to)
		if logic.IsOutput(renamed.Op) && e.Mode != graph.Stream && s.groupOf(id) == "" {
			e.freeName(to)
			moveEntry(e.Profiles.Groups, id, to)
		}
		e.moveSettings(id, to)
	})
}

// Remove returns the spec without a node and its settings. Its readers read its parent instead, so a node that has readers must
// have one parent. They get its label, and so do the inputs that shared it. It is an edit, as [Spec.Assign] is.
func (s Spec) Remove(id string) (Spec, error) {
	return s.edit(func(e *editor) {
		at, ok := e.faults.In().Node(e.Graph, id, "the edit")
		if !ok {
			return
		}
		n, readers := e.Graph.Node(at), e.Graph.Readers(at)
		if len(readers) > 0 && len(n.From) != 1 {
			reader := e.Graph.Node(readers[0]).ID
			e.faults.Errorf("wrong-parents", []string{id, reader}, "remove its readers first, or have them read another node",
				"%s %q cannot be removed: %q reads it, and it has no one parent to take its place", n.Op.Name(), id, reader)
			return
		}
		if logic.IsOutput(n.Op) {
			e.leave(id)
		}
		parent := ""
		if len(readers) > 0 {
			parent = n.From[0]
		}
		e.rebuild(at, nil, parent)
		e.moveSettings(id, "")
		for _, reader := range readers {
			e.addLabel(s.Graph.Node(reader).ID, s.Markings.Labels[id])
		}
		if _, isInput := n.Op.(graph.Input); isInput && e.faults.Err() == nil {
			e.keepSharedLabels(s)
		}
	})
}

// rebuild puts another node, or none, in the place of node i, and has its readers read the node with an ID.
func (e *editor) rebuild(i int, replacement *graph.Node, read string) {
	g, builder := e.Graph, logic.Declarations(e.Graph)
	for other := range g.Len() {
		n := g.Node(other)
		n.From = replaced(n.From, g.Node(i).ID, read)
		if other != i {
			builder.AddNode(n)
		}
	}
	if replacement != nil {
		builder.AddNode(*replacement)
	}
	built, err := builder.BuildContext(context.Background(), e.Limits)
	if err != nil {
		e.faults.AddAll(err)
		return
	}
	e.Graph = built
}

// replaced returns a list with each of one name changed to another, or with "" left out.
func replaced(names []string, from, to string) (changed []string) {
	for _, name := range names {
		if name != from {
			changed = append(changed, name)
		} else if to != "" {
			changed = append(changed, to)
		}
	}
	return changed
}

// moveSettings gives all that are by a node's ID to another ID. With "", it deletes them.
func (e *editor) moveSettings(id, to string) {
	policy := &e.Markings
	e.Checkpoints, e.Sources, e.Strategies = moved(e.Checkpoints, id, to), moved(e.Sources, id, to), moved(e.Strategies, id, to)
	policy.Labels, policy.Columns = moved(policy.Labels, id, to), moved(policy.Columns, id, to)
	policy.Ceilings, policy.ChosenBy = moved(policy.Ceilings, id, to), moved(policy.ChosenBy, id, to)
	for name, outputs := range e.Groups {
		e.Groups[name] = replaced(outputs, id, to)
	}
	var removals []markings.Removal
	for _, r := range policy.Removals {
		if r.Output == id && to == "" {
			continue
		}
		if r.Output == id {
			r.Output = to
		}
		removals = append(removals, r)
	}
	policy.Removals = removals
}

func moved[V any](m map[string]V, from, to string) map[string]V {
	m = maps.Clone(m)
	moveEntry(m, from, to)
	return m
}

func (e *editor) addLabel(id string, label markings.Label) {
	if !label.IsZero() {
		e.Markings.Labels[id] = markings.Combine(e.Markings.Labels[id], label)
	}
}

// keepSharedLabels declares on each input what it had in an earlier spec only from a twin that has gone.
func (e *editor) keepSharedLabels(earlier Spec) {
	before, errBefore := earlier.declaredLabels()
	after, errAfter := e.declaredLabels()
	if err := cmp.Or(errBefore, errAfter); err != nil {
		e.faults.AddAll(err)
		return
	}
	e.Markings.Labels, e.Markings.Columns = cloneMap(e.Markings.Labels), cloneMap(e.Markings.Columns)
	for i := range e.Graph.Len() {
		id := e.Graph.Node(i).ID
		e.addLabel(id, before.Declared(id).Beyond(after.Declared(id)))
		for name, label := range earlier.declaredColumns(before, id) {
			if !after.Columns(id)[name].Covers(label) {
				e.Markings.Columns[id] = cloneMap(e.Markings.Columns[id])
				e.Markings.Columns[id][name] = label
			}
		}
	}
}

// declaredLabels resolves the labels alone, with no levels, and with the parameters' values if they all have one.
func (s Spec) declaredLabels() (*markings.Result, error) {
	m := newMeter(context.Background(), s.Limits)
	g, err := graph.Operators().Bind(s.Graph, s.Params, m)
	if err != nil {
		g = graph.Operators().Metered(s.Graph, m.Fresh())
	}
	return markings.Propagate(g, nil, markings.Policy{Labels: s.Markings.Labels, Columns: s.Markings.Columns})
}
