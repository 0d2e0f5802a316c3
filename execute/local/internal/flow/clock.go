package flow

import (
	"math"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
)

// clock is the event time of a stream's source.
type clock struct {
	graph.EventTime
	timeAt int // among the columns that are read, or -1 if it has no time

	// published is the bound that its shards have been given, and newest the latest time that it has read.
	published, newest int64
	told              []int64 // by shard, and guarded by it: the bound that it has
	growing           bool
	wakes, turn       int
	// spent means that an earlier run ended it, and so closed all the windows that it feeds.
	spent bool
	// peers are itself, if it feeds some state, and the timed sources that feed it too. None runs far ahead of the others.
	peers []*source
}

// pace is the progress of a stream's partition.
type pace struct {
	bound    int64
	position []byte // once its reader is closed
	begun    bool   // it has given a split
	quiet    bool   // it had nothing when last asked
	idle     bool
	active   time.Time // when it last had something
	turn     int       // when it was last read

	ahead     []mark // splits whose rows the slowest peer has not yet reached
	aheadRows int
}

type mark struct {
	bound int64
	rows  int
}

func (s *source) setClock() {
	s.published, s.newest, s.told = op.NoBound, op.NoBound, slices.Repeat([]int64{op.NoBound}, len(s.shards))
	if declared, ok := s.step.Op.(graph.Input); ok && declared.Time != nil {
		s.EventTime = *declared.Time
		if s.flow.Late != nil {
			s.columns = declared.Schema
		}
	} else if s.step.IsSource() {
		s.Column = s.step.Dataset.OrderedBy
	}
	s.timeAt = s.columns.Index(s.Column)
}

// sift leaves out the rows that are older than the partition's bound, which it moves
// row by row, so that what is late does not depend on how rows are cut into batches.
func (s *source) sift(l *lane, b *vec.Batch, name string, bound, newest *int64) error {
	times, delay, limit := b.Cols[s.timeAt], s.Delay.Microseconds(), int64(math.MaxInt64)
	if s.MaxAhead > 0 {
		limit = time.Now().Add(s.MaxAhead).UnixMicro()
	}
	l.onTime, l.late, l.ahead = vec.Resize(l.onTime, b.N)[:0], l.late[:0], l.ahead[:0]
	least, most := *bound, *newest
	for i, t := range times.Ints[:b.N] {
		switch {
		case times.IsNull(i):
			l.onTime = append(l.onTime, uint32(i))
		case t < least:
			l.late = append(l.late, uint32(i))
		case t > limit:
			l.ahead = append(l.ahead, uint32(i))
		default:
			l.onTime, least, most = append(l.onTime, uint32(i)), max(least, t-delay), max(most, t)
		}
	}
	*bound, *newest = least, most
	if len(l.onTime) == b.N {
		return nil
	}
	s.late.Add(int64(len(l.late)))
	s.setAside.Add(int64(len(l.ahead)))
	for ahead, rows := range [2][]uint32{l.late, l.ahead} {
		if len(rows) > 0 && s.flow.Late != nil {
			left := vec.NewBatch(s.columns)
			left.Append(b.Only(rows))
			if err := s.flow.Late(s.flow.ctx, s.step, name, ahead == 1, left); err != nil {
				return err
			}
		}
	}
	b.Sel = l.onTime
	return nil
}

// holder returns the partition with the least bound of those that can hold it back, or nil.
func (s *source) holder() (least *part) {
	for _, p := range s.parts {
		if !p.idle && (least == nil || p.bound < least.bound) {
			least = p
		}
	}
	return least
}

// publish raises the source's bound if it can. The pool's lock is held. It returns what
// gives the shards the bound, to be called without the lock, or nil.
func (s *source) publish() func() error {
	if s.timeAt < 0 || s.ended || s.newest == op.NoBound {
		return nil
	}
	bound := s.newest - s.Delay.Microseconds()
	if p := s.holder(); p != nil {
		bound = p.bound
	}
	if bound <= s.published {
		return nil
	}
	s.published, s.flow.changes = bound, s.flow.changes+1
	return s.announce
}

// announce gives each shard the published bound. Every row that came before it is in the shard or its queue by then.
func (s *source) announce() error {
	s.flow.pool.mu.Lock()
	bound := s.published
	s.flow.pool.mu.Unlock()
	at := make([]int64, len(s.schema))
	for i, c := range s.schema {
		at[i] = op.NoBound
		if c.Name == s.Column {
			at[i] = bound
		}
	}
	for i, in := range s.inlets {
		err := in.do(func() error {
			if bound <= s.told[i] || in.over { // Another worker has been quicker, or the source has ended.
				return nil
			}
			s.told[i] = bound
			return in.receiver.Advance(op.Bounds{At: at})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pausedAfter is how many batches a partition may be ahead of the slowest of its peers'.
const pausedAfter = 32

// floor returns the bound of the slowest peer that is still expected to move.
func (s *source) floor() int64 {
	floor := int64(math.MaxInt64)
	for _, peer := range s.peers {
		if p := peer.holder(); p != nil {
			floor = min(floor, p.bound)
		} else if !peer.ended && peer.Idle == 0 && peer != s {
			floor = min(floor, peer.published)
		}
	}
	return floor
}

// paused reports whether reading a partition would only add to the state that waits for slower ones.
func (s *source) paused(p *part, floor int64) bool {
	for len(p.ahead) > 0 && p.ahead[0].bound <= floor {
		p.ahead, p.aheadRows = p.ahead[1:], p.aheadRows-p.ahead[0].rows
	}
	return p.aheadRows > pausedAfter*max(s.flow.BatchRows, 1024)
}
