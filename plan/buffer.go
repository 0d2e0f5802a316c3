package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// Buffer is a stored stream to put before a stateful node.
type Buffer struct {
	// Node is the stateful node's ID, and Parent that of the parent whose rows to store. Empty means the first.
	Node, Parent string
	// URI and Options are those of the new output: a topic, say.
	URI     string
	Options map[string]string
	// Partitions is how many it has. Zero means 1.
	Partitions int
}

// Buffer returns the spec with a stream stored on its way into a stateful node. That
// cures the warning that state is fed by a stream that cannot be rewound, or is not partitioned.
//
// It adds the output "PARENT.buffer" in a group "PARENT.ingest". That job keeps no
// state but a sort by time, and writes partitions by the node's key. The node's job
// reads those, so the node is local, and its state can be rebuilt by a replay. The
// output carries its data's label like any other. Outputs that also read a source which
// cannot be rewound join the new group, since only one job can read it.
func (s Spec) Buffer(b Buffer) (Spec, error) {
	var faults diag.List
	if s.Graph == nil || s.Mode != graph.Stream {
		faults.Errorf("bad-setting", nil, "give it a graph, and the stream mode", "only a stream's spec can have a buffer")
		return Spec{}, faults.Err()
	}
	g := s.Graph
	at, ok := faults.In().Node(g, b.Node, "the buffer")
	if !ok {
		return Spec{}, faults.Err()
	}
	n, k := g.Node(at), 0
	if b.Parent != "" {
		k = slices.Index(n.From, b.Parent)
	}
	if k < 0 || k >= len(n.From) {
		faults.Errorf("bad-setting", []string{n.ID}, "name one of the nodes that it reads", "node %q has no parent %q to buffer", n.ID, b.Parent)
		return Spec{}, faults.Err()
	}
	parent := n.From[k]
	output, group := parent+".buffer", parent+".ingest"
	builder := logic.Declarations(g)
	for i := range g.Len() {
		if i != at {
			builder.AddNode(g.Node(i))
		}
	}
	n.From = slices.Clone(n.From)
	n.From[k] = builder.Add(output, graph.Output{URI: b.URI, Options: b.Options}, parent)
	builder.AddNode(n)
	var err error
	s.Graph, err = builder.BuildContext(context.Background(), s.Limits)
	if err != nil {
		return Spec{}, err
	}
	source := partition.Source{Partitions: cmp.Or(b.Partitions, 1), Key: logic.Of(g, at).Key(k)}
	if len(source.Key) > 0 {
		source.Partitioner = "murmur2"
	}
	s.Sources = cloneMap(s.Sources)
	s.Sources[output] = source
	s.regroup(group, output)
	_, err = Compile(s)
	return s, err
}

// regroup puts a buffer in a group, with the other outputs of its read-once sources.
func (s *Spec) regroup(group, buffer string) {
	g := s.Graph
	at, _ := g.Index(buffer)
	once, members := s.readOnce(), []string{buffer}
	above, below := make([]bool, g.Len()), make([]bool, g.Len())
	above[at] = true
	for i := at; i >= 0; i-- {
		for _, p := range g.Parents(i) {
			above[p] = above[p] || above[i] && (i == at || !logic.IsOutput(g.Node(i).Op))
		}
	}
	for i := range g.Len() {
		n := g.Node(i)
		below[i] = above[i] && slices.Contains(once, n.ID) ||
			slices.ContainsFunc(g.Parents(i), func(p int) bool { return below[p] && !logic.IsOutput(g.Node(p).Op) })
		if below[i] && i != at && logic.IsOutput(n.Op) {
			members = append(members, n.ID)
		}
	}
	s.Groups, s.Colors, s.Profiles.Groups = cloneMap(s.Groups), maps.Clone(s.Colors), maps.Clone(s.Profiles.Groups)
	for name, outputs := range s.Groups {
		s.Groups[name] = slices.DeleteFunc(slices.Clone(outputs), func(id string) bool { return slices.Contains(members, id) })
		if len(s.Groups[name]) == 0 {
			s.moveJob(name, "")
		}
	}
	s.Groups[group] = append(s.Groups[group], members...)
}

// warnUnbuffered warns of the first stateful steps after a stream input that cannot be
// rewound, or that has one partition where the job has room for more.
func (c *compiler) warnUnbuffered(job Job, ops []logic.Operator) {
	once, single := make([]string, len(job.Steps)), make([]string, len(job.Steps)) // by step: such an input whose rows reach it
	for s, step := range job.Steps {
		if _, isInput := step.Op.(graph.Input); isInput && !step.Static && step.Dataset.Source.ReadOnce() {
			once[s] = step.ID
		} else if isInput && !step.Static && step.Dataset.Source.Partitions == 1 && job.Profile.Parallelism > 1 {
			single[s] = step.ID
		}
		warn := func(input, fault string) {
			c.faults.Warnf("unbuffered-state", []string{step.ID, input}, "store the stream first, partitioned by this step's key: Spec.Buffer makes that rewrite",
				"%s %q keeps state that is fed by %q, which %s", step.Op.Name(), step.ID, input, fault)
			warnings := c.faults.All()
			c.meter.Add(meter.Bytes, cost.Diagnostics(warnings[len(warnings)-1:]))
		}
		saved := len(step.From) > 0 && ops[s].Retention(job.stepAt(s)).Saved
		for k, p := range step.From {
			switch {
			case c.meter.Stopped():
				return
			case !saved:
				once[s], single[s] = cmp.Or(once[s], once[p]), cmp.Or(single[s], single[p])
			case once[p] != "":
				warn(once[p], "cannot be rewound, so a crash loses rows and the state can never be rebuilt")
			case single[p] != "" && len(ops[s].Key(k)) > 0:
				warn(single[p], "is not partitioned, so one shard has all its keys")
			}
		}
	}
}
