package plantest

import (
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/markings"
)

// mark declares labels, removals that hold and that do not, and ceilings that are met.
func (v *variant) mark() {
	if !draw.OneIn(v.t, 2) {
		return
	}
	names, organizations := []string{"pii", "finance", "health"}, []string{"acme", "globex", "initech"}
	policy := &v.Markings
	policy.Labels, policy.Ceilings = map[string]markings.Label{}, map[string]markings.Label{}
	for i := range v.Graph.Len() {
		n := v.Graph.Node(i)
		if _, isInput := n.Op.(graph.Input); !draw.OneIn(v.t, 8) && (!isInput || !draw.OneIn(v.t, 2)) {
			continue
		}
		label := markings.Label{Markings: draw.Some(v.t, draw.From(v.t, 1, 1, 0, 2), names)}
		for range draw.From(v.t, 0, 0, 1, 2) {
			label.Organizations = append(label.Organizations, draw.Some(v.t, 1+draw.Below(v.t, 2), organizations))
		}
		policy.Labels[n.ID] = label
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
