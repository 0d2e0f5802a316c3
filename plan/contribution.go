package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// hashOf hashes values that hold only numbers and text. What it makes of them is stored, so it must never change.
func hashOf(parts ...any) string {
	text, _ := json.Marshal(parts)
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// sentLogic returns the [graph.Contribution.Logic] by which a merge names an output. Like the seal
// that it holds, it takes parameters by name.
func (c *compiler) sentLogic(output int) string {
	upstream := dag.Upstream(output, c.g.Parents)
	c.meter.Add(meter.Work, len(upstream)*meter.Insert)
	var takes []string
	for _, i := range upstream {
		if source := c.Sources[c.g.Node(i).ID]; source.Take != nil {
			takes = append(takes, fmt.Sprintf("%s %d %d %d", c.g.Logic(i), source.Take.Shard, source.Take.Of, source.Partitions))
		}
	}
	slices.Sort(takes)
	outcome, _ := c.labels.Output(c.g.Node(output).ID)
	return hashOf(outcome.Seal, outcome.Label, takes)
}

// contributionID returns the [Dataset.Contribution] of an input or an output.
func (c *compiler) contributionID(node int) string {
	const length = 24 // Each row that is sent has it.
	op := c.g.Node(node).Op
	declared := logic.Contribution(op)
	if declared == nil {
		return ""
	}
	sentLogic := declared.Logic
	if logic.IsOutput(op) {
		sentLogic = c.sentLogic(node)
	}
	return hashOf(sentLogic, declared.Node, declared.Of, c.Params)[:length]
}

const federateAgain = "edit the whole pipeline, and federate it again"

// checkSenders refuses a merge that has been edited to leave a node out, or to read one twice.
func (c *compiler) checkSenders() {
	for i := range c.g.Len() {
		var senders []int
		of := 0
		for _, p := range c.g.Parents(i) {
			if declared := logic.Contribution(c.g.Node(p).Op); declared != nil {
				senders = append(senders, declared.Node)
				of = max(of, declared.Of)
			}
		}
		slices.Sort(senders)
		if n := c.g.Node(i); len(senders) != of || len(slices.Compact(senders)) != of {
			c.faults.Errorf("bad-federation", []string{n.ID}, federateAgain,
				"%s %q must read the contribution of each of the %d nodes once, or rows would be missed or repeated", n.Op.Name(), n.ID, of)
		}
	}
}

// checkOmitted refuses a merge that has been edited to need a column which the nodes do not send.
func (c *compiler) checkOmitted() {
	for j, job := range c.jobs {
		for s, step := range job.Steps {
			n := c.g.Node(step.Node)
			declared := logic.Contribution(n.Op)
			if declared == nil {
				continue
			}
			if lacking := logic.Only(c.cut.Layouts[j].Steps[s].Schema, operator.Among(declared.Omits)); lacking != nil {
				c.faults.Errorf("omitted-column", []string{n.ID}, federateAgain,
					"job %q needs %s of %q, which %s does not send", job.Name, phrase.Names(lacking.Names()), n.ID, declared.Sender())
			}
		}
	}
}
