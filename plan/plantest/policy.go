package plantest

import (
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/markings"
)

// mark declares labels, levels, removals that hold and that do not, and ceilings that are met.
func (v *variant) mark() {
	if !draw.OneIn(v.t, 2) {
		return
	}
	names, organizations := []string{"pii", "finance", "health"}, []string{"acme", "globex", "initech"}
	label := func() markings.Label {
		l := markings.Label{Markings: draw.Some(v.t, draw.From(v.t, 1, 1, 0, 2), names)}
		for range draw.From(v.t, 0, 0, 1, 2) {
			l.Organizations = append(l.Organizations, draw.Some(v.t, 1+draw.Below(v.t, 2), organizations))
		}
		return l
	}
	policy := &v.Markings
	policy.Labels, policy.Ceilings = map[string]markings.Label{}, map[string]markings.Label{}
	for i := range v.Graph.Len() {
		n := v.Graph.Node(i)
		if _, isInput := n.Op.(graph.Input); !draw.OneIn(v.t, 8) && (!isInput || !draw.OneIn(v.t, 2)) {
			continue
		}
		policy.Labels[n.ID] = label()
	}
	if draw.OneIn(v.t, 2) {
		v.markColumns(label)
	}
	if draw.OneIn(v.t, 3) {
		policy.Levels = markings.Levels{draw.Some(v.t, 2+draw.Below(v.t, 2), names)}
	}
	for _, id := range v.outputs { // An output's seal rests on the removals before it.
		for range draw.From(v.t, 0, 0, 1, 2) {
			r := markings.Removal{Output: id, Marking: draw.From(v.t, names...), Scope: draw.From(v.t, markings.Group, markings.Data)}
			if draw.OneIn(v.t, 3) {
				r.Marking, r.Organization = "", draw.From(v.t, organizations...)
			}
			if r.Scope == markings.Data {
				seal := v.compile().Outputs[id].Seal
				r.Approval = markings.Approval{By: "reviewer", Seal: seal}
				r.Approval = draw.From(v.t, r.Approval, r.Approval, r.Approval, markings.Approval{}, markings.Approval{Seal: seal},
					markings.Approval{By: "reviewer", Seal: graph.Fingerprint{}.String()})
			}
			policy.Removals = append(policy.Removals, r)
		}
	}
	if id := draw.From(v.t, v.outputs...); draw.OneIn(v.t, 4) {
		policy.Ceilings[id] = markings.Combine(v.compile().Outputs[id].Label, markings.Label{Markings: draw.Some(v.t, draw.Below(v.t, 2), names)})
	}
}

func (v *variant) markColumns(label func() markings.Label) {
	v.Markings.Columns = map[string]map[string]markings.Label{}
	for i := range v.Graph.Len() {
		n := v.Graph.Node(i)
		input, isInput := n.Op.(graph.Input)
		if !isInput || draw.OneIn(v.t, 3) {
			continue
		}
		names := input.Schema.Names()
		if len(names) == 0 {
			names = outlineColumns()
		}
		v.Markings.Columns[n.ID] = map[string]markings.Label{}
		for _, name := range draw.Some(v.t, 1+draw.Below(v.t, 2), names) {
			v.Markings.Columns[n.ID][name] = label()
		}
	}
}
