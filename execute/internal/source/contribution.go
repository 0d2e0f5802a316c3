package source

import (
	"math"
	"slices"
)

// findSiblings gives each contribution those of the other nodes to the same step.
func (d *Driver) findSiblings() {
	byStep := map[int]*Source{}
	for _, s := range d.Streams() {
		if s.receiver != nil {
			byStep[s.Task.Step] = s
		}
	}
	for _, step := range d.job.Steps {
		var siblings []*Source
		for _, p := range step.From {
			if s := byStep[p]; s != nil {
				siblings = append(siblings, s)
			}
		}
		for _, s := range siblings {
			s.siblings = siblings
		}
	}
}

// contributedWatermark returns the one that a contribution's node has sent. That of an idle node
// follows the other nodes', as an idle partition's does. The lock is held.
func (s *Source) contributedWatermark() int64 {
	watermark := s.receiver.Progress().Watermark
	if !s.Idle() {
		return watermark
	}
	slowest := int64(math.MaxInt64)
	for _, sibling := range s.siblings {
		sent := sibling.receiver.Progress().Watermark
		watermark = max(watermark, sent)
		if !sibling.Ended && !sibling.Idle() {
			slowest = min(slowest, sent)
		}
	}
	return min(watermark, slowest)
}

// checkWhole fails if a contribution has no more to read, and has not been taken to its end. The lock is held.
func (s *Source) checkWhole() error {
	if s.receiver == nil || s.unfinished > 0 || s.growing {
		return nil
	}
	return s.receiver.Whole()
}

// Troubles says what is wrong with the contributions to a stream.
func (d *Driver) Troubles() (all []string) {
	for _, s := range d.Streams() {
		if s.receiver == nil {
			continue
		}
		if trouble := s.receiver.Trouble(); trouble != "" && !slices.Contains(all, trouble) {
			all = append(all, trouble)
		}
	}
	return all
}
