package laws

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

func TestLaw9ARewrittenJobGivesTheDeclaredRows(t *testing.T) {
	t.Parallel()
	applied, cases := map[rewrite.Rule]bool{}, 0
	generators := map[string]func(*rapid.T) plan.Spec{
		"joins": joinsAndFilters,
		"any":   func(t *rapid.T) plan.Spec { return pipelines(t, graph.Batch) },
	}
	for kind, generate := range generators {
		t.Run(kind, rapid.MakeCheck(func(t *rapid.T) {
			spec := quietly(t, rapid.Custom(generate))
			tr := newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t)
			tr.spec.NoRewrite = true
			tr.run(t)
			tr.spec.NoRewrite = false
			files := tr.inParquet(t)
			cases++
			for range 2 {
				for _, job := range tr.runRewritten(t, files).Jobs {
					for _, change := range job.Rewrites {
						applied[change.Rule] = true
					}
				}
			}
		}))
	}
	for _, rule := range []rewrite.Rule{rewrite.Reread, rewrite.OuterJoin, rewrite.MoveFilter, rewrite.JoinOrder, rewrite.JoinSide, rewrite.Skip} {
		if !applied[rule] && cases >= 200 && !t.Failed() { // A shorter run need not meet them all.
			t.Errorf("no case had the rule %s, so the law says nothing of it", rule)
		}
	}
}

// inParquet writes the trial's inputs to files, whose reader really skips what it is told that it may.
func (tr trial) inParquet(t *rapid.T) *file.Connector {
	files := file.New(folder(t))
	for uri, table := range tr.tables {
		for p, rows := range table.Partitions {
			must(t, writeFile(files, partName(uri, p), table.Schema, rows))
		}
	}
	return files
}

// runRewritten builds the trial from those files, through a source that lies about them, and holds it to the reference.
func (tr trial) runRewritten(t *rapid.T, files *file.Connector) *execute.Report {
	source := liar{files: files, told: map[string]rewrite.Statistics{}}
	store, p := tr.load(t), compile(t, tr.spec)
	source.Source, source.inputs = store, tr.tables
	for _, job := range p.Jobs {
		byID := map[string]rewrite.Statistics{}
		for _, step := range job.Steps {
			if input, ok := step.Op.(graph.Input); ok {
				if _, drawn := source.told[input.URI]; !drawn {
					source.told[input.URI] = quietly(t, lies(input.Schema))
				}
				byID[step.ID] = source.told[input.URI]
			}
		}
		checkRewritten(t, job, byID)
	}
	tr.config.Sources["memory"] = source
	report := tr.build(context.Background(), t, p)
	tr.judge(t, p, report, stored(store, p))
	return report
}

// checkRewritten requires that a job is left as it was, and that its rewritten form is a sound job for the same outputs.
func checkRewritten(t fataler, job plan.Job, statistics map[string]rewrite.Statistics) {
	before, err := json.Marshal(job)
	must(t, err)
	result := rewrite.Job(job, statistics)
	after, err := json.Marshal(job)
	must(t, errors.Join(err, result.Job.Validate()))
	if !slices.Equal(before, after) {
		t.Fatalf("rewriting has changed the declared job:\n%s\n%s", before, after)
	}
	for _, step := range job.Steps {
		same := func(s plan.Step) bool {
			return s.ID == step.ID && s.Fingerprint == step.Fingerprint && s.Dataset == step.Dataset && (!s.IsSink() || slices.Equal(s.Schema, step.Schema))
		}
		names := func(s plan.Step) bool {
			return slices.Contains(slices.Concat([]string{s.ID}, s.Merged, s.For), step.ID)
		}
		if !slices.ContainsFunc(result.Job.Steps, names) || step.Dataset != nil && !slices.ContainsFunc(result.Job.Steps, same) {
			t.Fatalf("no step stands for %q in:\n%s", step.ID, result.Explain())
		}
	}
	if gaveUp := &result.Job.Steps[0] == &job.Steps[0]; gaveUp && rewrite.Wants(job) && !slices.ContainsFunc(job.Steps, mayHinder) {
		t.Fatalf("rewriting gave up on:\n%s", before)
	}
}

// mayHinder reports whether a step is one of those for which a job may be left as it is.
func mayHinder(s plan.Step) bool {
	aggregate, _ := s.Op.(graph.Aggregate)
	return aggregate.Phase == graph.Merge || s.Dataset != nil && s.Dataset.Source.Partitions > 0
}

func lies(schema graph.Schema) *rapid.Generator[rewrite.Statistics] {
	return rapid.Custom(func(t *rapid.T) rewrite.Statistics {
		s := rewrite.Statistics{
			Rows:  draw.From[int64](t, 1e6, 0, 1, 10, 1e3, 1e4, 1e5, 1e7, 1e9, 1<<63-1),
			Skips: !draw.OneIn(t, 4), Rereads: !draw.OneIn(t, 4), Columns: map[string]rewrite.Column{},
		}
		for _, c := range schema {
			texts := []string{"", "0", "5", "-1e308", "NaN", "9223372036854775807", "2026-03-29"}
			s.Columns[c.Name] = rewrite.Column{Min: draw.From(t, texts...), Max: draw.From(t, texts...), Distinct: draw.From[int64](t, 0, 0, 1, 1e3, 1e6, -1)}
		}
		return s
	})
}

// liar serves a trial's inputs from files, with statistics that have nothing to do with them. Other data comes from its Source.
type liar struct {
	connect.Source
	files  *file.Connector
	inputs map[string]sample.Table
	told   map[string]rewrite.Statistics // by URI
}

func partName(uri string, partition int) string {
	return fmt.Sprintf("%s/p%03d.parquet", name(uri), partition)
}

func (liar) Claims(feature string) bool { return feature == logic.WideFeature }

func (l liar) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	if _, isInput := l.inputs[req.URI]; !isInput {
		return l.Source.Open(ctx, req)
	}
	req.URI = name(req.URI) + "/*.parquet"
	return l.files.Open(ctx, req)
}

func (l liar) Statistics(_ context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	return l.told[req.URI], nil
}
