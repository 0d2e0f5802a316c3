package source

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// pausedAfter is how many batches a partition may be ahead of the slowest of its peers'.
const pausedAfter = 32

// finite is a reader that can say that its partition will end without waiting for rows, as a file does.
type finite interface{ Finite() bool }

// cohortSize is how many finite partitions take turns where time does not choose among them. If all of
// a backlog did, each would be open from the start to the end, or be opened again for each split.
const cohortSize = 16

// schedule is a stream's unfinished partitions, by what they wait for. One that
// is not claimed is in just one of ready, held and quiet. The lock guards it.
type schedule struct {
	ready queue        // the next to be read is first, unless that turns out to be paused
	held  queue        // paused ones, by the floor that frees them
	quiet []*Partition // those that had nothing when last asked
	// holding has those that are not idle, claimed or not, by their watermarks.
	holding queue
}

func newSchedule() schedule {
	byTurn := func(a, b *Partition) int {
		return cmp.Or(cmp.Compare(a.watermark, b.watermark), a.cohort-b.cohort, a.turn-b.turn, a.number-b.number)
	}
	byFloor := func(a, b *Partition) int { return cmp.Compare(a.freedAt, b.freedAt) }
	byWatermark := func(a, b *Partition) int { return cmp.Or(cmp.Compare(a.watermark, b.watermark), a.number-b.number) }
	return schedule{
		ready:   queue{compare: byTurn, place: func(p *Partition) *int { return &p.inReady }},
		held:    queue{compare: byFloor, place: func(p *Partition) *int { return &p.inHeld }},
		holding: queue{compare: byWatermark, place: func(p *Partition) *int { return &p.inHolding }},
	}
}

// askAgain makes the quiet partitions ready.
func (s *schedule) askAgain() {
	for _, p := range s.quiet {
		s.ready.fix(p)
	}
	s.quiet = s.quiet[:0]
}

func (d *Driver) findPeers() {
	for _, state := range d.job.State {
		sent := logic.Contribution(d.job.Steps[state.Step].Op)
		heldByMerge := sent != nil && sent.Time != ""
		if state.Kind != plan.StepState && !heldByMerge {
			continue
		}
		feeding := d.Feeding(state.Step)
		timed := slices.DeleteFunc(slices.Clone(feeding), func(s *Source) bool { return !s.Timed() })
		for _, s := range feeding {
			if s.Timed() {
				s.peers = append(s.peers, timed...)
			} else {
				s.peers = []*Source{s}
			}
		}
	}
}

// floor returns the watermark of the slowest peer that is still expected to move.
func (s *Source) floor() int64 {
	floor := int64(math.MaxInt64)
	for _, peer := range s.peers {
		contributed := peer.receiver != nil // Its partitions have no watermarks of their own.
		if p := peer.holder(); p != nil && !contributed {
			floor = min(floor, p.watermark)
		} else if !peer.Ended && (peer.Time.Idle == 0 || contributed) && peer != s {
			floor = min(floor, peer.Watermark)
		}
	}
	return floor
}

// paused reports whether reading a partition would only add to the state that waits for slower ones.
func (s *Source) paused(p *Partition, floor int64) bool {
	for len(p.ahead) > 0 && p.ahead[0].watermark <= floor {
		p.aheadRows -= p.ahead[0].rows
		p.ahead = p.ahead[1:]
	}
	return p.aheadRows > s.mostAhead()
}

func (s *Source) mostAhead() int { return pausedAfter * max(s.driver.BatchRows, 1024) }

// hold moves a paused partition from those that are ready, until the floor has passed enough of its rows.
func (s *Source) hold(p *Partition) {
	rows := p.aheadRows
	for i := 0; rows > s.mostAhead(); i++ {
		rows -= p.ahead[i].rows
		p.freedAt = p.ahead[i].watermark
	}
	s.ready.remove(p)
	s.held.fix(p)
}

// slowest returns the partition to read next, if any: that with the least watermark, and of those the one that has waited longest.
func (s *Source) slowest() *Partition {
	floor := s.floor()
	for p := s.held.first(); p != nil && p.freedAt <= floor; p = s.held.first() {
		s.held.remove(p)
		s.ready.fix(p)
	}
	for {
		p := s.ready.first()
		if p == nil || !s.paused(p, floor) {
			return p
		}
		s.hold(p)
	}
}

// ClaimStream claims the partition of some streams that is to be read next, if one is. The lock is held.
func (d *Driver) ClaimStream(streams []*Source) (from *Source, best *Partition) {
	for _, s := range streams {
		least := s.slowest()
		if least == nil {
			continue
		}
		order := 0
		if best != nil && slices.Contains(s.peers, from) {
			order = cmp.Compare(least.watermark, best.watermark)
		}
		if best == nil || cmp.Or(order, s.turn-from.turn) < 0 {
			from, best = s, least
		}
	}
	if best != nil {
		d.turns++
		from.ready.remove(best)
		best.claimed, best.wakes = true, from.wakes
		best.turn, from.turn = d.turns, d.turns
	}
	return from, best
}
