package graph

import (
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Contribution makes an [Output] what one node of a federation sends, and an [Input] the merge's
// reading of that. The merge takes the rows exactly once, and only if they were written by the logic
// that it names, with the merge's own values of the parameters. Federating a pipeline writes both.
type Contribution struct {
	// Node is the sender's number, from 0, and Of the count of nodes.
	Node int `json:"node" doc:"required"`
	Of   int `json:"of" doc:"required"`
	// Time, on a stream's output, names the column whose watermark is sent with the rows.
	// An input has that watermark in the column of its own Time.
	Time string `json:"time,omitempty"`
	// Logic, on an input, is a hash of the sender's logic, labels and share of the partitions.
	Logic string `json:"logic,omitempty"`
	// Omits, on an input, lists the columns of its schema that are not sent. No output may need them.
	Omits []string `json:"omits,omitempty"`
}

// Sender returns the name of the node, such as "node-0".
func (c Contribution) Sender() string { return fmt.Sprint("node-", c.Node) }

func (c *Contribution) features() []string {
	if c == nil {
		return nil
	}
	return []string{operator.ContributionFeature}
}

func (n *nodeCheck) contribution(c Contribution, schema Schema) {
	if c.Node < 0 || c.Node >= c.Of {
		n.fail(field("contribution.node"), "bad-field", "count nodes from 0", "its contribution is that of node %d, of %d", c.Node, c.Of)
	}
	if schema.Index(operator.TagColumn) >= 0 {
		n.fail(field("contribution"), "duplicate-column", "rename it",
			"a contribution keeps its own records in the column %q", operator.TagColumn)
	}
}

func (n *nodeCheck) sentContribution(c Contribution) {
	n.contribution(c, n.in[0])
	if c.Time != "" {
		n.timeColumn(n.in[0], c.Time, named("contribution.time", 0, c.Time), "the contribution's time")
	}
	if c.Logic != "" || c.Omits != nil {
		n.fail(field("contribution"), "bad-field", "remove them", `only an input's contribution has "logic" and "omits"`)
	}
	if len(n.Readers(n.at)) > 0 {
		n.fail(field("contribution"), "bad-field", "read its parent instead", "it is a contribution, which only a merge can read")
	}
}

func (n *nodeCheck) receivedContribution(op Input) {
	c := *op.Contribution
	n.contribution(c, op.Schema)
	n.columns(op.Schema, c.Omits, "contribution.omits")
	if c.Logic == "" || c.Time != "" {
		n.fail(field("contribution"), "bad-field", "federate the pipeline again",
			`an input's contribution needs "logic", and has no "time"`)
	}
	if op.MaxBadRows > 0 || op.Static || op.Incremental || op.Time != nil && (op.Time.Delay > 0 || op.Time.MaxAhead > 0) {
		n.fail(field("contribution"), "bad-field", "set those on the nodes' inputs",
			"a contribution has no max_bad_rows, static, incremental, delay or max_ahead")
	}
}
