package feed

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// queue holds what has been taken until a snapshot does, so that a job that
// restarts within the process gets it again.
type queue struct {
	id      string // tells this queue's positions from those of an earlier process
	backlog int

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever a waiter may go on
	parcels []parcel
	safe    int64 // how many parcels came before those that are held
	lines   int64 // how many lines have been taken
	size    int
	reader  *reader
	ended   bool
	closed  bool
}

// parcel is lines that are taken together, or not at all.
type parcel struct {
	text    []byte
	first   int64 // the number of its first line
	arrival int64 // in microseconds
}

// size counts the parcel itself too, lest tiny ones fill the memory.
func (p parcel) size() int { return len(p.text) + 64 }

var errEnded = errors.New("the feed has ended")

func newQueue(backlog int) *queue {
	return &queue{id: disk.NewID(), backlog: backlog, changed: make(chan struct{})}
}

// await calls ready, under the lock, until it is true or the feed or ctx is done.
func (q *queue) await(ctx context.Context, ready func() bool) error {
	for {
		q.mu.Lock()
		done, closed, changed := ready(), q.closed, q.changed
		q.mu.Unlock()
		if done {
			return nil
		} else if closed {
			return errClosed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// update changes the queue, and tells the senders that wait.
func (q *queue) update(change func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	change()
	close(q.changed)
	q.changed = make(chan struct{})
}

func (q *queue) end() {
	q.update(func() { q.ended = true })
	q.wake()
}

func (q *queue) close() {
	q.update(func() { q.closed, q.parcels = true, nil })
	q.wake()
}

func (q *queue) wake() {
	q.mu.Lock()
	r := q.reader
	q.mu.Unlock()
	if r != nil && r.wake != nil {
		r.wake()
	}
}

// awaitReader returns the reader, once there is one.
func (q *queue) awaitReader(ctx context.Context) (r *reader, err error) {
	err = q.await(ctx, func() bool {
		r = q.reader
		return r != nil || q.ended
	})
	if err == nil && r == nil {
		err = errEnded
	}
	return r, err
}

// put takes text, and keeps it, once there is room. It returns how many parcels
// must be safe for this one to be.
func (q *queue) put(ctx context.Context, text []byte) (count int64, err error) {
	p := parcel{text: text}
	var lines int64
	for range bytes.Lines(text) {
		lines++
	}
	err = q.await(ctx, func() bool {
		if q.ended || q.closed || q.size > 0 && q.size+p.size() > q.backlog {
			return q.ended
		}
		p.first, p.arrival = q.lines+1, time.Now().UnixMicro()
		q.parcels, q.lines, q.size = append(q.parcels, p), q.lines+lines, q.size+p.size()
		count = q.safe + int64(len(q.parcels))
		return true
	})
	if err == nil && count == 0 {
		err = errEnded
	}
	if err == nil {
		q.wake()
	}
	return count, err
}

func (q *queue) awaitSafe(ctx context.Context, count int64) error {
	return q.await(ctx, func() bool { return q.safe >= count })
}

// release forgets the first count parcels that were ever taken. The caller is in update.
func (q *queue) release(count int64) {
	for ; q.safe < count && len(q.parcels) > 0; q.safe++ {
		q.size -= q.parcels[0].size()
		q.parcels[0], q.parcels = parcel{}, q.parcels[1:]
	}
}
