package flow

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
)

func (f *Flow) callCoordinator() {
	select {
	case f.nudge <- struct{}{}:
	default:
	}
}

func (s *source) wake() {
	s.flow.pool.update(func() {
		s.wakes++
		for _, p := range s.parts {
			p.quiet = false
		}
		if s.growing && len(s.parts) == 0 {
			s.flow.callCoordinator()
		}
	})
}

// discover opens the new partitions. They all start to count at once, so that none is late for coming second.
func (s *source) discover() error {
	var fresh []*part
	var growing bool
	err := s.timed(func() (err error) {
		fresh, growing, err = s.list()
		for i := 0; err == nil && i < len(fresh); i++ {
			p, saved := fresh[i], s.saved(fresh[i].name)
			if p.shard < 0 {
				p.shard = len(s.byName) % len(s.inlets)
			}
			var reader connect.Reader
			if reader, err = s.input.Read(s.flow.ctx, p.name, saved.Position); err == nil {
				p.reader, p.bound, p.active, s.byName[p.name] = reader, saved.Bound, time.Now(), p
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	s.flow.pool.update(func() {
		for _, p := range fresh {
			p.bound = max(p.bound, s.published)
		}
		s.parts, s.growing, s.flow.changes = append(s.parts, fresh...), growing, s.flow.changes+len(fresh)
		s.finish()
	})
	return nil
}

// pick takes, of each source, the partition with the least bound, and of those the one that has waited longest.
func (r *streamRun) pick(worker int) func() error {
	var from *source
	var best *part
	for _, s := range r.streams {
		var least *part
		floor := s.floor()
		for _, p := range s.parts {
			if !p.claimed && !p.quiet && !s.paused(p, floor) && (least == nil || cmp.Or(cmp.Compare(p.bound, least.bound), p.turn-least.turn) < 0) {
				least = p
			}
		}
		if least == nil {
			continue
		}
		order := 0
		if best != nil && slices.Contains(s.peers, from) {
			order = cmp.Compare(least.bound, best.bound)
		}
		if best == nil || cmp.Or(order, s.turn-from.turn) < 0 {
			from, best = s, least
		}
	}
	if best == nil {
		return nil
	}
	r.turns++
	best.claimed, best.turn, from.turn = true, r.turns, r.turns
	wakes := from.wakes
	return func() error { return from.readOn(worker, best, wakes) }
}

// errSpent refuses rows that would open windows which have been given already.
var errSpent = execute.Permanent(errors.New("it has more rows, but an earlier run reached its end and closed every window; " +
	"replay the job, or reset it to go on without the windows that began before (an input that is followed never ends)"))

// readOn reads the next split of a stream's partition, which stays claimed meanwhile.
func (s *source) readOn(worker int, p *part, wakes int) error {
	split, finished, err := s.next(p)
	if err != nil {
		return err
	}
	bound, newest, rows := int64(op.NoBound), int64(op.NoBound), 0
	if split != nil {
		s.flow.pool.update(func() {
			p.idle, p.bound = false, max(p.bound, s.published)
			bound = p.bound
		})
		err = s.pump(worker, p, split, func(l *lane, b *vec.Batch) error {
			rows += b.N
			if s.spent && rows > 0 {
				return errSpent
			} else if s.timeAt < 0 {
				return nil
			}
			return s.sift(l, b, p.name, &bound, &newest)
		})
	}
	if _, acknowledges := p.reader.(connect.Acknowledger); err == nil && finished && !acknowledges {
		err = s.timed(func() error {
			p.position = slices.Clone(p.reader.Position())
			return p.closeReader()
		})
	}
	if err != nil {
		return err
	}
	var announce func() error
	s.flow.pool.update(func() {
		p.claimed, p.finished, p.quiet = false, finished, split == nil && wakes == s.wakes
		if split != nil {
			p.bound, p.active, s.newest, s.flow.changes = bound, time.Now(), max(s.newest, newest), s.flow.changes+1
			p.ahead, p.aheadRows, p.begun = append(p.ahead, mark{bound, rows}), p.aheadRows+rows, true
		}
		s.retire(p)
		s.finish()
		if s.ended {
			s.flow.callCoordinator()
		}
		announce = s.publish()
	})
	if announce != nil {
		return announce()
	}
	return nil
}
