// Package enginehost is the host's side of a job that an engine computes. The host opens the
// inputs and commits the outputs through its connectors, so the root, stored labels and commits
// are the local runner's. Rows that the engine cannot read or write itself pass through a work folder.
package enginehost

import (
	"errors"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/plan"
)

// BatchRows is the most rows in a batch.
const BatchRows = 4096

// Host is what an executor may reach.
type Host struct {
	root             string
	places           *connections.Registry
	showMarkedValues bool
}

// NewHost takes the fields of an executor's configuration.
func NewHost(root string, sources map[string]connect.Source, sinks map[string]connect.Sink, showMarkedValues bool) Host {
	return Host{root, connections.New(root, sources, sinks, commit.New(root)), showMarkedValues}
}

// Check refuses a job whose inputs or outputs the host could not serve.
func (h Host) Check(job plan.Job) error {
	if h.root == "" {
		return errors.New("an engine needs a root folder that it shares with this process: configure one")
	}
	var faults []error
	for s, step := range job.Steps {
		switch {
		case step.IsSource():
			faults = append(faults, fault.Blame(step, h.checkRead(job, step)))
		case step.IsSink():
			faults = append(faults, fault.Blame(step, h.places.CheckWrite(job, s, writers)))
		}
	}
	return errors.Join(faults...)
}

func (h Host) checkRead(job plan.Job, step plan.Step) error {
	if s := step.Dataset.Source; s.Take != nil && len(s.Key) > 0 && partitioner.Named(s.Partitioner) == nil {
		return errors.New("a duplicate relies on its key, and an engine cannot check an opaque one: use the local runner")
	}
	streams := job.Mode == graph.Stream && !step.Static
	return h.places.CheckRead(step, connect.ReadRequest{Columns: step.Schema, Stream: streams, BatchRows: BatchRows})
}

func writers(job plan.Job, step int) int { return max(job.Steps[step].Dataset.Source.Partitions, 1) }
