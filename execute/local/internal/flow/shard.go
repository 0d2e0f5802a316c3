package flow

import (
	"sync"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
)

// shard is one copy of a stage's operators, which one worker at a time may enter.
//
// It has no goroutine. A worker with rows for it runs it, with no copying. If
// another is inside, the rows wait in a bounded queue, which that one drains before
// it leaves. Workers only ever wait for a later stage than those they are in, so
// someone can always go on, and when no worker is busy no row is in flight.
type shard struct {
	pool  *pool
	limit int

	mu    sync.Mutex
	room  sync.Cond
	busy  bool
	queue []message
}

type message struct {
	run   func() error
	to    *inlet
	batch *vec.Batch
}

// inlet is a way into a shard.
type inlet struct {
	*shard
	receiver op.Receiver
	spare    []*vec.Batch // guarded by the shard's lock
	over     bool         // it has been ended; guarded by being in the shard
}

func newShard(p *pool, limit int) *shard {
	s := &shard{pool: p, limit: limit}
	s.room.L = &s.mu
	return s
}

// do runs f inside the shard, now or after all that was sent to it before.
func (s *shard) do(f func() error) error {
	s.mu.Lock()
	return s.deliver(message{run: f})
}

// send pushes b, now or after all that was sent to the shard before. It keeps nothing of b.
func (in *inlet) send(b *vec.Batch) error {
	in.mu.Lock()
	if !in.busy {
		return in.enter(message{to: in, batch: b}, false)
	}
	var kept *vec.Batch
	if n := len(in.spare); n > 0 {
		kept, in.spare = in.spare[n-1], in.spare[:n-1]
	}
	in.mu.Unlock()
	if kept == nil {
		kept = vec.NewBatch(b.Schema)
	}
	kept.Gather(b)
	in.mu.Lock()
	return in.deliver(message{to: in, batch: kept})
}

// deliver queues or runs a message that owns its batch. It is called with the lock held, and releases it.
func (s *shard) deliver(m message) error {
	for s.full() {
		s.pool.aside(func() {
			s.room.Wait()
			s.mu.Unlock()
		})
		s.mu.Lock()
	}
	if !s.busy {
		return s.enter(m, true)
	}
	s.queue = append(s.queue, m)
	s.mu.Unlock()
	return s.pool.failure()
}

func (s *shard) full() bool { return s.busy && len(s.queue) >= s.limit }

// enter runs a message and then the queue. It is called with the lock held, and releases it.
func (s *shard) enter(m message, owned bool) error {
	s.busy = true
	for {
		s.mu.Unlock()
		if s.pool.failure() == nil {
			s.pool.fail(fault.Guard(m.handle))
		}
		s.mu.Lock()
		if owned && m.batch != nil {
			m.to.spare = append(m.to.spare, m.batch)
		}
		s.room.Broadcast()
		if len(s.queue) == 0 {
			s.busy = false
			s.mu.Unlock()
			return s.pool.failure()
		}
		m, owned = s.queue[0], true
		s.queue = s.queue[:copy(s.queue, s.queue[1:])]
	}
}

func (m message) handle() error {
	if m.run != nil {
		return m.run()
	}
	return m.to.receiver.Push(m.batch)
}
