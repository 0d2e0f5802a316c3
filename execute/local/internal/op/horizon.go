package op

import "sync/atomic"

// Horizon is the latest time of the rows that a step has missed because of a reset. The step gives
// nothing that would have needed them. All its shards share one, and a nil one has missed nothing.
type Horizon struct {
	time atomic.Int64
	span int64 // how much later a row's time can be when it leaves the step
	next []*Horizon
}

// NewHorizon returns that of a step which follows some others. The time may be NoWatermark.
func NewHorizon(time, span int64, parents []*Horizon) *Horizon {
	h := &Horizon{span: span}
	h.time.Store(time)
	for _, p := range parents {
		p.next = append(p.next, h)
	}
	return h
}

// Time returns NoWatermark if no row was missed.
func (h *Horizon) Time() int64 {
	if h == nil {
		return NoWatermark
	}
	return h.time.Load()
}

// withhold tells the later steps that they miss a row of some time, before the watermark passes it.
// A group that ends only at a gap can last for any time after a reset, so they cannot know it beforehand.
func (h *Horizon) withhold(time int64) {
	for _, next := range h.next {
		if next.Time() < time {
			next.withhold(time + next.span) // This comes first, since another shard skips it once the time is raised.
			next.raise(time)
		}
	}
}

func (h *Horizon) raise(time int64) {
	old := h.time.Load()
	for old < time && !h.time.CompareAndSwap(old, time) {
		old = h.time.Load()
	}
}
