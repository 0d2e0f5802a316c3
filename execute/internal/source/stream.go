package source

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// progress is how far a stream's partition has come.
type progress struct {
	watermark int64
	position  []byte    // once its reader is closed
	begun     bool      // it has given a split
	number    int       // among its source's, in the order in which they were found
	cohort    int       // if it is finite, those of an earlier one go first
	active    time.Time // when it last had something
	turn      int       // when it was last claimed
	wakes     int       // its source's count of them then
	ahead     []extent  // splits whose rows the slowest peer has not yet reached
	aheadRows int
	freedAt   int64 // while it is held, the floor at which it is paused no more

	inReady, inHeld, inHolding int // its places in the queues of the schedule
}

// extent is what one split came to.
type extent struct {
	watermark, newest int64
	rows              int
}

// errSpent refuses rows that would open windows which have been given already.
var errSpent = execute.Permanent(errors.New("it has more rows, but an earlier run reached its end and closed every window; " +
	"replay the job, or reset it to go on without the windows that began before (an input that is followed never ends)"))

// start opens a stream's partition where it was saved.
func (s *Source) start(ctx context.Context, p *Partition) error {
	saved, known := s.saved[p.Name]
	if !known {
		saved.Watermark = NoWatermark
	}
	p.number = len(s.byName)
	if p.Shard < 0 {
		p.Shard = p.number % s.shards
	}
	p.watermark, p.active = saved.Watermark, time.Now()
	if err := p.open(ctx, s.input, saved.Position); err != nil {
		return err
	}
	reader, says := p.reader.(finite)
	if says && reader.Finite() {
		p.cohort = p.number / cohortSize
	}
	return nil
}

// ReadStream passes on the rows of a claimed partition's next split that are on time, and then frees
// the partition. It reports whether the source's watermark has risen.
func (s *Source) ReadStream(ctx context.Context, worker int, p *Partition, emit func(*vec.Batch) error) (raised bool, err error) {
	split, finished, err := s.next(ctx, p)
	if err != nil {
		return false, err
	}
	read := extent{newest: NoWatermark}
	if split != nil {
		s.driver.Update(func() {
			p.watermark = max(p.watermark, s.Watermark)
			s.holding.fix(p) // It is idle no more.
			read.watermark = p.watermark
		})
	}
	sift := func(buf *buffer, b *vec.Batch) error {
		read.rows += b.N
		switch {
		case s.spent:
			return errSpent
		case s.Timed():
			return s.sift(ctx, buf, b, p.Name, &read)
		}
		return nil
	}
	err = s.drain(ctx, worker, p, split, sift, emit)
	if _, acknowledges := p.reader.(connect.Acknowledger); err == nil && finished && !acknowledges {
		err = s.call(func() error {
			p.position = slices.Clone(p.reader.Position())
			return p.closeReader()
		})
	}
	if err != nil {
		return false, err
	}
	err = s.update(func() {
		p.claimed, p.finished = false, finished
		if split != nil {
			p.watermark, p.active, p.begun = read.watermark, time.Now(), true
			p.ahead, p.aheadRows = append(p.ahead, read), p.aheadRows+read.rows
			s.newest = max(s.newest, read.newest)
			s.driver.Changes++
			s.holding.fix(p)
		}
		switch {
		case finished:
			s.holding.remove(p)
		case split == nil && p.wakes == s.wakes:
			s.quiet = append(s.quiet, p)
		default:
			s.ready.fix(p)
		}
		if s.receiver != nil && s.receiver.Progress().End { // Its other partitions will now end too.
			s.askAgain()
			s.driver.OnWake(s)
		}
		s.retire(p)
		raised = s.raise()
	})
	return raised && err == nil, err
}

func (s *Source) wake() {
	s.driver.Update(func() {
		s.wakes++
		s.askAgain()
		if s.growing && s.unfinished == 0 {
			s.driver.OnWake(s)
		}
	})
}

// Poll has the quiet partitions asked again, and notes those that have been quiet for too long.
// It returns the sources whose watermarks have so risen. The lock is held.
func (d *Driver) Poll() (raised []*Source) {
	for _, s := range d.Sources {
		wasIdle := s.Idle()
		for _, p := range s.quiet {
			if s.Time.Idle > 0 && time.Since(p.active) >= s.Time.Idle {
				s.holding.remove(p)
			}
		}
		if s.Idle() && !wasIdle {
			d.Changes++
		}
		s.askAgain()
		if s.raise() {
			raised = append(raised, s)
		}
	}
	return raised
}

// Discover looks for new partitions in the streams that can gain some. One goroutine at a time may call it.
func (d *Driver) Discover(ctx context.Context) error {
	for _, s := range d.Sources {
		if !s.growing {
			continue
		}
		if err := s.discover(ctx); err != nil {
			return err
		}
	}
	return nil
}
