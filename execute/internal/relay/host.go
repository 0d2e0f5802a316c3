// Package relay is the host's side of a job that an engine computes. The engine
// never touches a pipeline's own files: the host reads the inputs and writes the
// outputs through its connectors, and rows pass to and from the engine in a work
// folder. So formats, the root, stored labels and commits are the local runner's.
package relay

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/logic"
	"github.com/pipeplan/pipeplan/internal/partitioner"
	"github.com/pipeplan/pipeplan/internal/place"
	"github.com/pipeplan/pipeplan/plan"
)

// BatchRows is the most rows in a batch.
const BatchRows = 4096

// Host is what an executor may reach. Its fields are those of the executors' configurations.
type Host struct {
	Root             string
	Sources          map[string]connect.Source
	Sinks            map[string]connect.Sink
	ShowMarkedValues bool
}

// find looks a URI up by its scheme and connection, and then by its scheme.
func find[C any](registered map[string]C, files C, uri string) (c C, err error) {
	scheme := place.Scheme(uri)
	switch {
	case uri == "":
		return c, errors.New("it has no URI: give it one")
	case scheme == "":
		return files, nil
	}
	_, rest, _ := strings.Cut(uri, "://")
	connection, _, _ := strings.Cut(rest, "/")
	for _, name := range []string{scheme + "://" + connection, scheme} {
		if c, ok := registered[name]; ok {
			return c, nil
		}
	}
	return c, fmt.Errorf("no connector is registered for %q: add one to the executor's configuration", uri)
}

func (h Host) source(uri string) (connect.Source, error) {
	return find[connect.Source](h.Sources, file.New(h.Root), uri)
}

func (h Host) sink(uri string) (connect.Sink, error) {
	return find[connect.Sink](h.Sinks, file.New(h.Root), uri)
}

// Check refuses a job whose inputs or outputs the host could not serve.
func (h Host) Check(job plan.Job) error {
	if h.Root == "" {
		return errors.New("an engine needs a root folder that it shares with this process: configure one")
	}
	var faults []error
	for _, step := range job.Steps {
		switch {
		case step.IsSource():
			faults = append(faults, at(step, h.checkRead(job, step)))
		case step.IsSink():
			faults = append(faults, at(step, h.checkWrite(job, step)))
		}
	}
	return errors.Join(faults...)
}

func (h Host) checkRead(job plan.Job, step plan.Step) error {
	if s := step.Dataset.Source; s.Take != nil && len(s.Key) > 0 && partitioner.Named(s.Partitioner) == nil {
		return errors.New("a duplicate relies on its key, and an engine cannot check an opaque one: use the local runner")
	}
	source, err := h.source(logic.URI(step.Op))
	if checker, ok := source.(connect.ReadChecker); ok {
		return checker.CheckRead(readRequest(job, step))
	}
	return err
}

func (h Host) checkWrite(job plan.Job, step plan.Step) error {
	sink, err := h.sink(logic.URI(step.Op))
	if checker, ok := sink.(connect.WriteChecker); ok {
		return checker.CheckWrite(writeRequest(job, step), false)
	}
	return err
}

// at names the node of an error, unless that is nil.
func at(step plan.Step, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %q: %w", step.Op.Name(), step.ID, err)
}

func readRequest(job plan.Job, step plan.Step) connect.ReadRequest {
	d := step.Dataset
	req := connect.ReadRequest{
		URI: logic.URI(step.Op), Schema: d.Schema, Partitions: d.Source.Partitions, Label: d.Label,
		Stored: d.Stored, Stream: job.Mode == graph.Stream && !step.Static, BatchRows: BatchRows,
		ReadOnce: d.Source.Rewindable != nil && !*d.Source.Rewindable,
	}
	switch op := step.Op.(type) {
	case graph.Input:
		req.Options = op.Options
	case graph.Output:
		req.Options = op.Options
	}
	key := logic.Pick(d.Schema, d.Source.Key)
	for _, c := range d.Schema {
		if step.Schema.Index(c.Name) >= 0 || key.Index(c.Name) >= 0 {
			req.Columns = append(req.Columns, c)
		}
	}
	return req
}

func writeRequest(job plan.Job, step plan.Step) connect.WriteRequest {
	op, _ := step.Op.(graph.Output)
	d, stream := step.Dataset, job.Mode == graph.Stream
	return connect.WriteRequest{
		URI: op.URI, Options: op.Options, Schema: d.Schema, Label: d.Label, Append: stream || op.Write == graph.Append,
		Writers: max(d.Source.Partitions, 1), Partitioned: d.Source.Partitions > 0, Key: d.Source.Key, Stream: stream,
	}
}
