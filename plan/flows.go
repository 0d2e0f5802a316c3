package plan

import (
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// listFlows returns, for each step of a job, the label of the rows that it gives, by the place of the source that
// they come from. So a label that moves from one branch to another is seen, though the whole has the same.
func listFlows(job Job, labels *markings.Result, m *meter.Meter) []map[string]markings.Label {
	const entryBytes = 96
	flows := make([]map[string]markings.Label, len(job.Steps))
	if job.Label.IsZero() {
		return flows
	}
	for s, step := range job.Steps {
		flow := map[string]markings.Label{}
		if step.IsSource() {
			flow[step.place()] = step.Dataset.Label
			for _, c := range step.Schema {
				if label, labelled := step.Dataset.ColumnLabels[c.Name]; labelled {
					flow[logic.ColumnFlow(step.place(), c.Name)] = label
				}
			}
		} else if len(step.From) == 0 {
			flow[step.place()] = markings.Label{}
		}
		for _, p := range step.From {
			for place, label := range flows[p] {
				if !affordLabels(m, flow[place], label) {
					return flows
				}
				flow[place] = markings.Combine(flow[place], label)
			}
		}
		outcome, _ := labels.Output(step.ID)
		for place, label := range flow {
			for _, v := range outcome.Removals {
				if v.Holds && affordLabels(m, label, label) {
					label = v.Removal.From(label)
				}
			}
			for _, id := range append([]string{step.ID}, step.Merged...) {
				if !affordLabels(m, label, labels.Declared(id)) {
					return flows
				}
				label = markings.Combine(label, labels.Declared(id))
			}
			flow[place] = label
			m.Add(meter.Bytes, entryBytes+len(place)+cost.Label(label).Bytes())
		}
		flows[s] = flow
	}
	return flows
}
