package flow

import (
	"sync"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/local/internal/cores"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
)

// pool is the only goroutines that compute for a job, so there are never more of
// them at work than its parallelism. Its lock also guards the state of the sources.
type pool struct {
	mu      sync.Mutex
	changed sync.Cond
	// pick, unless nil, returns a piece of reading for a worker, or nil. The lock is held.
	pick   func(worker int) func() error
	posted []func() error
	busy   int
	closed bool

	cores   *cores.Job // a worker has one while it is busy, but not while it waits for another
	halt    halt.Signal
	onFail  func()
	workers sync.WaitGroup
}

func (p *pool) start(workers int) {
	for worker := range workers {
		p.workers.Go(func() { p.work(worker) })
	}
}

func (p *pool) work(worker int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.closed && !p.halt.Raised() {
		var next func() error
		if len(p.posted) > 0 {
			next, p.posted = p.posted[0], p.posted[1:]
		} else if p.pick != nil {
			next = p.pick(worker)
		}
		if next == nil {
			p.changed.Wait()
			continue
		}
		p.busy++
		p.mu.Unlock()
		p.cores.Acquire()
		p.fail(fault.Guard(next))
		p.cores.Release()
		p.mu.Lock()
		p.busy--
		p.changed.Broadcast()
	}
}

// update changes what the lock guards, and has the workers look again.
func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.changed.Broadcast()
}

func (p *pool) post(work func() error) { p.update(func() { p.posted = append(p.posted, work) }) }

// fail stops the job, unless err is nil. The first error stands.
func (p *pool) fail(err error) {
	if err == nil {
		return
	}
	p.update(func() { p.halt.Raise(err) })
	p.onFail()
}

// failure returns the job's error, cheaply while there is none.
func (p *pool) failure() error { return p.halt.Err() }

func (p *pool) idle() bool { return p.busy == 0 && len(p.posted) == 0 }

// await returns once nothing is running or posted and done, which is called with the
// lock held, is true; or once the job has failed.
func (p *pool) await(done func() bool) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for !p.halt.Raised() && (!p.idle() || !done()) {
		p.changed.Wait()
	}
	return p.failure()
}

// stop waits for the workers to leave what they are doing.
func (p *pool) stop() {
	p.update(func() { p.closed = true })
	p.workers.Wait()
}

// parallel calls f for each number below n, with the help of any idle workers.
func (p *pool) parallel(n int, f func(i int)) {
	var taken atomic.Int64
	var left sync.WaitGroup
	help := func() error {
		for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
			p.fail(fault.Guard(func() error {
				f(i)
				return nil
			}))
			left.Done()
		}
		return nil
	}
	left.Add(n)
	for range n - 1 {
		p.post(help)
	}
	_ = help() // It reports its own failures.
	p.aside(left.Wait)
}

// aside lets another worker have the caller's core while that waits.
func (p *pool) aside(wait func()) {
	p.cores.Release()
	defer p.cores.Acquire()
	wait()
}
