package agg

import "github.com/pipeplan/pipeplan/execute/internal/ground/vec"

// Holistic is an Accumulator whose state is all its values. Those of a sole group can wait elsewhere.
type Holistic interface {
	// Evict passes on the values that it holds, at most so many at a time, and frees them.
	Evict(atOnce int, emit func(*vec.Vector) error) error
	// Reduce takes back, after the last Evict, the next of all those values in their order. It keeps only what Finish needs.
	Reduce(sorted *vec.Vector) error
}

// AsHolistic returns nil unless a function's result can be found so. That of a partial phase cannot, since it is the state.
func AsHolistic(a Accumulator) Holistic {
	if m, merges := a.(*merger); merges && m.inner != nil {
		a = m.inner.Accumulator
	}
	h, _ := a.(Holistic)
	return h
}
