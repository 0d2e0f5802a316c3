// Package cores shares a number of cores among jobs. A worker computes only while it has one, and gives it
// up after a slice of time if others wait. A free core goes to the waiting job that has fewest.
package cores

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	slice = 10 * time.Millisecond
	// stall is how long no core may change hands before one more is lent. Those who have them may be
	// waiting in a connector, perhaps for the very job that waits for a core.
	stall = 100 * time.Millisecond
)

// Pool is some cores. It is safe for concurrent use.
type Pool struct {
	mu      sync.Mutex
	free    int // negative while some are lent
	waiters []*waiter
	waiting atomic.Bool // there are some
	granted time.Time   // when a core last changed hands
}

type waiter struct {
	job     *Job
	granted chan struct{}
}

// New returns a Pool of n cores.
func New(n int) *Pool { return &Pool{free: n} }

// Job is the workers of one job. A nil one never waits.
type Job struct {
	pool    *Pool
	ctx     context.Context
	held    int // guarded by the pool's lock
	yielded atomic.Pointer[time.Time]
}

// Join returns a Job, or nil if the Pool is. Once ctx ends its workers no longer wait, so that they can stop.
func (p *Pool) Join(ctx context.Context) *Job {
	if p == nil {
		return nil
	}
	j := &Job{pool: p, ctx: ctx}
	j.yielded.Store(new(time.Now()))
	return j
}

// Acquire waits for a core.
func (j *Job) Acquire() {
	if j == nil {
		return
	}
	j.pool.mu.Lock()
	w := j.enqueue()
	j.pool.dispatch()
	j.pool.mu.Unlock()
	j.wait(w)
}

// Release gives one back.
func (j *Job) Release() {
	if j == nil {
		return
	}
	p := j.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	j.held--
	p.free++
	p.dispatch()
}

// Yield lets a worker that waits have the caller's core, if the job has not done so for a slice of time.
func (j *Job) Yield() {
	if j == nil || !j.pool.waiting.Load() || time.Since(*j.yielded.Load()) < slice {
		return
	}
	p := j.pool
	p.mu.Lock()
	j.held--
	p.free++
	w := j.enqueue()
	p.grant(p.next()) // Even a core that was lent is passed on, or all would stall again.
	p.mu.Unlock()
	j.wait(w)
	j.yielded.Store(new(time.Now()))
}

func (j *Job) enqueue() *waiter {
	w := &waiter{job: j, granted: make(chan struct{})}
	j.pool.waiters = append(j.pool.waiters, w)
	j.pool.waiting.Store(true)
	return w
}

func (j *Job) wait(w *waiter) {
	for p := j.pool; ; {
		select {
		case <-w.granted:
			return
		case <-j.ctx.Done():
		case <-time.After(stall):
		}
		p.mu.Lock()
		switch {
		case !slices.Contains(p.waiters, w):
		case j.ctx.Err() != nil:
			p.grant(w)
		case time.Since(p.granted) >= stall:
			p.grant(p.next())
		}
		p.mu.Unlock()
	}
}

func (p *Pool) dispatch() {
	for p.free > 0 && len(p.waiters) > 0 {
		p.grant(p.next())
	}
}

// next returns the first waiter of those whose jobs have fewest cores.
func (p *Pool) next() *waiter {
	return slices.MinFunc(p.waiters, func(a, b *waiter) int { return a.job.held - b.job.held })
}

func (p *Pool) grant(w *waiter) {
	p.waiters = slices.DeleteFunc(p.waiters, func(other *waiter) bool { return other == w })
	p.waiting.Store(len(p.waiters) > 0)
	p.free--
	p.granted = time.Now()
	w.job.held++
	close(w.granted)
}
