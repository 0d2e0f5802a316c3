package flow

import (
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// advanceContributions tells the outputs that are contributions how far the job has come. No row is in flight.
func (r *streamRun) advanceContributions() error {
	for _, s := range r.sinks {
		sender, ok := r.Outputs[s.Step].(*contribution.Sender)
		if !ok {
			continue
		}
		idle, err := r.goIdle(s.Step)
		if err != nil {
			return err
		}
		least := op.Least(s.watermarks, len(s.schema))
		progress := contribution.Progress{Watermark: op.NoWatermark, Idle: idle, End: least.End}
		if !least.End {
			progress.Watermark = least.Of(s.schema.Index(logic.Contribution(s.step.Op).Time))
		}
		sender.Advance(progress)
	}
	return nil
}

// goIdle reports whether the merge can go on without an output: its sources are idle, and no step holds rows for it.
// To that end partial phases give their states early, which the merge can add to any later ones.
func (r *streamRun) goIdle(output int) (bool, error) {
	feeding := r.driver.Feeding(output)
	r.pool.mu.Lock()
	active := slices.ContainsFunc(feeding, func(s *source.Source) bool { return !s.Ended && !s.Idle() })
	ended := source.Ended(feeding)
	r.pool.mu.Unlock()
	if active || ended {
		return false, nil
	}
	above := dag.Upstream(output, func(i int) []int { return r.job.Steps[i].From })
	for _, t := range r.holders() {
		if !slices.Contains(above, t.Step) {
			continue
		}
		declared, isAggregate := t.step.Op.(graph.Aggregate)
		for shard, operator := range t.operators {
			if !isAggregate || declared.Phase != graph.Partial {
				if holdsRows(operator.(op.Stateful)) {
					return false, nil
				}
				continue
			}
			if err := t.shards[shard].do(func() error { return t.timed(operator.(op.Flusher).Flush) }); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}

var errHolds = errors.New("it holds rows")

func holdsRows(operator op.Stateful) bool {
	for table := range operator.Tables() {
		if operator.Export(table, func(*vec.Batch) error { return errHolds }) != nil {
			return true
		}
	}
	return false
}
