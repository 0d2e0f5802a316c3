package source

import (
	"context"
	"math"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// NoWatermark is the watermark of a column about which nothing is promised.
const NoWatermark = math.MinInt64

// streamState is what only a stream's source has. Its times are in microseconds.
type streamState struct {
	Time graph.EventTime
	// Watermark promises that no later row is older. The lock guards it.
	Watermark int64

	timeAt int   // among the columns that are read, or -1
	newest int64 // the latest time that has been read
	// peers are itself, if it feeds some state, and the timed sources that feed it too. None runs far ahead of the others.
	peers []*Source
	// siblings are, if it is a contribution, those of all the nodes.
	siblings []*Source
	// spent means that an earlier run ended it, and so closed all the windows that it feeds.
	spent       bool
	saved       map[string]SavedPartition
	wakes, turn int
	schedule
}

// Timed reports whether the source has a watermark.
func (s *Source) Timed() bool { return s.timeAt >= 0 }

// sift leaves out the rows that are older than the partition's watermark, which it moves
// row by row, so that what is late does not depend on how rows are cut into batches.
func (s *Source) sift(ctx context.Context, buf *buffer, b *vec.Batch, partition string, read *extent) error {
	times, delay, limit := b.Cols[s.timeAt], s.Time.Delay.Microseconds(), int64(math.MaxInt64)
	moves := s.receiver == nil // A contribution's rows come in any order, and only its node can move its watermark.
	if s.Time.MaxAhead > 0 {
		limit = time.Now().Add(s.Time.MaxAhead).UnixMicro()
	}
	buf.onTime, buf.late, buf.ahead = vec.Resize(buf.onTime, b.N)[:0], buf.late[:0], buf.ahead[:0]
	watermark, newest := read.watermark, read.newest
	for i, t := range times.Ints[:b.N] {
		switch {
		case times.IsNull(i):
			buf.onTime = append(buf.onTime, uint32(i))
		case t < watermark:
			buf.late = append(buf.late, uint32(i))
		case t > limit:
			buf.ahead = append(buf.ahead, uint32(i))
		default:
			buf.onTime = append(buf.onTime, uint32(i))
			newest = max(newest, t)
			if moves {
				watermark = max(watermark, t-delay)
			}
		}
	}
	read.watermark, read.newest = watermark, newest
	if len(buf.onTime) == b.N {
		return nil
	}
	s.late.Add(int64(len(buf.late)))
	s.setAside.Add(int64(len(buf.ahead)))
	hand := func(rows []uint32, ahead bool) error {
		if len(rows) == 0 || s.driver.Late == nil {
			return nil
		}
		left := vec.NewBatch(s.columns)
		left.Append(b.Only(rows))
		return s.driver.Late(ctx, s.Step, partition, ahead, left)
	}
	if err := hand(buf.late, false); err != nil {
		return err
	}
	if err := hand(buf.ahead, true); err != nil {
		return err
	}
	b.Sel = buf.onTime
	return nil
}

// holder returns the partition with the least watermark of those that can hold the source's back, or nil.
func (s *Source) holder() *Partition { return s.holding.first() }

// Idle reports whether all of a source's partitions are idle, and so is its node if it is a contribution. The lock is held.
func (s *Source) Idle() bool {
	return s.Time.Idle > 0 && s.holder() == nil && (s.receiver == nil || s.receiver.Progress().Idle)
}

// reached returns the watermark that the source could have now.
func (s *Source) reached() int64 {
	switch {
	case s.receiver != nil:
		return s.contributedWatermark()
	case s.newest == NoWatermark:
		return NoWatermark
	case s.holder() != nil:
		return s.holder().watermark
	}
	return s.newest - s.Time.Delay.Microseconds()
}

// raise raises the source's watermark, and reports whether it could. The lock is held.
func (s *Source) raise() bool {
	if !s.Timed() || s.Ended {
		return false
	}
	watermark := s.reached()
	if watermark <= s.Watermark {
		return false
	}
	s.Watermark = watermark
	s.driver.Changes++
	return true
}

// Status returns how far the time of each source has come. The lock is held.
func (d *Driver) Status() (all []execute.Bound) {
	for _, s := range d.Sources {
		contributed := s.Streams && s.receiver != nil
		if !s.Timed() && !contributed || s.Ended {
			continue
		}
		b := execute.Bound{Node: s.Step.ID}
		if s.Watermark != NoWatermark && s.Watermark != math.MaxInt64 {
			b.Time = time.UnixMicro(s.Watermark).UTC()
			b.Lag = time.Since(b.Time)
		}
		if contributed {
			b.HeldBy, b.Trouble = s.receiver.Sender(), s.receiver.Trouble()
		} else if p := s.holder(); p != nil {
			b.HeldBy = p.Name
		}
		floor := s.floor()
		for _, p := range s.active {
			if !p.retired && s.paused(p, floor) {
				b.Paused = append(b.Paused, p.Name)
			}
		}
		all = append(all, b)
	}
	return all
}
