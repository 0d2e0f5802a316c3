package source

import (
	"cmp"
	"math"
	"slices"

	"github.com/pipeplan/pipeplan/plan"
)

// pausedAfter is how many batches a partition may be ahead of the slowest of its peers'.
const pausedAfter = 32

func (d *Driver) findPeers() {
	for _, state := range d.job.State {
		if state.Kind != plan.StepState {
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
		if p := peer.holder(); p != nil {
			floor = min(floor, p.watermark)
		} else if !peer.Ended && peer.Time.Idle == 0 && peer != s {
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
	return p.aheadRows > pausedAfter*max(s.driver.BatchRows, 1024)
}

// slowest returns the partition to read next, if any: that with the least watermark, and of those the one that has waited longest.
func (s *Source) slowest() (least *Partition) {
	floor := s.floor()
	for _, p := range s.active {
		if p.claimed || p.quiet || s.paused(p, floor) {
			continue
		}
		if least == nil || cmp.Or(cmp.Compare(p.watermark, least.watermark), p.turn-least.turn) < 0 {
			least = p
		}
	}
	return least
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
		best.claimed, best.wakes = true, from.wakes
		best.turn, from.turn = d.turns, d.turns
	}
	return from, best
}
