package connections

import (
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// ReadRequest completes an executor's request with what the plan says of a source.
func ReadRequest(step plan.Step, req connect.ReadRequest) connect.ReadRequest {
	d := step.Dataset
	req.URI, req.Schema, req.Partitions, req.Label = logic.URI(step.Op), d.Schema, d.Source.Partitions, d.Label
	req.ReadOnce = d.Source.ReadOnce()
	if d.Contribution != "" {
		req.Schema, req.Columns = contribution.Tagged(req.Schema), contribution.Tagged(req.Columns)
	}
	switch declared := step.Op.(type) {
	case graph.Input:
		req.Options = declared.Options
		if !logic.DropsRows(declared) { // Otherwise whatever reads it has all their labels.
			req.Labelled = diag.Keys(d.ColumnLabels)
		}
	case graph.Output:
		req.Options, req.Stored = declared.Options, true
	}
	return req
}

// Writers says how many writers an executor uses for the output of a step.
type Writers func(job plan.Job, step int) int

func writeRequest(job plan.Job, s int, writers Writers, build string) connect.WriteRequest {
	step, stream := job.Steps[s], job.Mode == graph.Stream
	declared, d := step.Op.(graph.Output), step.Dataset
	oneFile := uri.IsFile(declared.URI)
	req := connect.WriteRequest{
		URI: declared.URI, Options: declared.Options, Schema: d.Schema, Append: appends(job, step),
		Writers: writers(job, s), Partitioned: d.Source.Partitions > 0 && !oneFile, Key: d.Source.Key,
		Label: d.Label, ReadBack: d.ReadBack, Stream: stream, Build: build,
		PartitionBy: declared.PartitionBy, ReplacePartitions: declared.Write == graph.ReplacePartitions,
	}
	if declared.Write == graph.Upsert {
		req.UpsertKey, req.ReadBack, req.ReplacePartitions = declared.Key, true, len(declared.PartitionBy) > 0
	}
	if d.Contribution != "" {
		req.Schema = contribution.Tagged(req.Schema)
	}
	return req
}

func appends(job plan.Job, sink plan.Step) bool {
	return job.Mode == graph.Stream || sink.Op.(graph.Output).Write == graph.Append
}

func keepsRows(job plan.Job, sink plan.Step) bool {
	return job.Mode == graph.Stream || logic.KeepsRows(sink.Op.(graph.Output))
}
