package datafile

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
)

// MostOpen is how many files of an input a stream keeps open between their splits, each with its buffers.
const MostOpen = 32

// openFiles is the readers of a stream's input that have a file open. A stream has a reader for every
// partition at once, so the others are suspended: they keep only a position, and open the file again there.
type openFiles struct {
	mu      sync.Mutex
	readers []*reader
}

func (o *openFiles) full() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.readers) >= MostOpen
}

// add counts a reader, and suspends others to make room. Those that are in use stay, so each worker may add one to the limit.
func (o *openFiles) add(ctx context.Context, r *reader) {
	for other := o.takeIdle(); other != nil; other = o.takeIdle() {
		other.suspend(ctx)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.readers = append(o.readers, r)
}

// takeIdle removes a reader that is not in use, if room is needed, and returns it with its turn locked. It chooses at
// random: files that overlap in time are read in turn, so the one that has waited longest is the next to be needed.
func (o *openFiles) takeIdle() *reader {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := len(o.readers)
	if n < MostOpen {
		return nil
	}
	first := rand.IntN(n)
	for i := range n {
		at := (first + i) % n
		r := o.readers[at]
		if !r.turn.TryLock() {
			continue
		}
		if r.idle() {
			o.readers = slices.Delete(o.readers, at, at+1)
			return r
		}
		r.turn.Unlock()
	}
	return nil
}

func (o *openFiles) remove(r *reader) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.readers = slices.DeleteFunc(o.readers, func(other *reader) bool { return other == r })
}
