package flow

import (
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// sender returns the output if it is a stream's contribution, and otherwise nil.
func (s *sink) sender() *contribution.Sender {
	if sender, ok := s.flow.Outputs[s.Step].(*contribution.Sender); ok && s.flow.stream {
		return sender
	}
	return nil
}

// progress returns how far a contribution has come on all its shards.
func (s *sink) progress() contribution.Progress {
	least := s.least()
	if least.End {
		return contribution.Progress{Watermark: op.NoWatermark, End: true}
	}
	return contribution.Progress{Watermark: least.Of(s.schema.Index(logic.Contribution(s.step.Op).Time))}
}

// advanceContributions tells each how far it has come by a commit, and whether it is idle. No row is in flight.
func (r *streamRun) advanceContributions() error {
	for _, s := range r.sinks {
		sender := s.sender()
		if sender == nil {
			continue
		}
		idle, err := r.goIdle(s.Step)
		if err != nil {
			return err
		}
		progress := s.progress()
		progress.Idle = idle
		s.toldIdle = idle
		if err := sender.Advance(r.ctx, 0, progress); err != nil {
			return fault.Blame(s.step, err)
		}
	}
	return nil
}

// sourcesIdle reports whether all the streams that feed an output are idle, but for some that have ended.
func (r *streamRun) sourcesIdle(output int) bool {
	feeding := r.driver.Feeding(output)
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	active := func(s *source.Source) bool { return !s.Ended && !s.Idle() }
	return !source.Ended(feeding) && !slices.ContainsFunc(feeding, active)
}

// woken reports whether the merge has been told to go on without a contribution that is idle no more.
func (r *streamRun) woken() bool {
	return slices.ContainsFunc(r.sinks, func(s *sink) bool { return s.toldIdle && !r.sourcesIdle(s.Step) })
}

// goIdle reports whether the merge can go on without an output: its sources are idle, and no step holds rows for it.
// To that end partial phases give their states early, which the merge can add to any later ones.
func (r *streamRun) goIdle(output int) (bool, error) {
	if !r.sourcesIdle(output) {
		return false, nil
	}
	above := r.driver.Upstream(output)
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
