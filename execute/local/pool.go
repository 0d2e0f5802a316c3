package local

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/local/internal/cores"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

// Pool is cores and memory that jobs share, in any number of builds and executors. It is safe for concurrent use.
//
// Jobs that run take turns at the cores. A job waits to start until its profile's memory is free. Those that ask for
// more than a quarter of the pool together get three quarters, so they keep no small one waiting. A batch job that
// asks for more than that runs in that, and spills sooner. A stream cannot, and gets what it asks for.
type Pool struct {
	cores  *cores.Pool
	memory profiles.Size

	mu                  sync.Mutex
	used, large, passed profiles.Size // by all the jobs that run, by the large ones, and by those that have passed one
	queue               []*admission
}

// admission is a job's place in the queue.
type admission struct {
	memory   profiles.Size
	large    bool
	passed   bool // it is small, and went before a large one that waited
	admitted chan struct{}
}

// NewPool returns a Pool of at least one core and some memory.
func NewPool(coreCount int, memory profiles.Size) (*Pool, error) {
	if coreCount < 1 || memory < 1 {
		return nil, errors.New("a pool needs at least one core and some memory")
	}
	return &Pool{cores: cores.New(coreCount), memory: memory}, nil
}

func (p *Pool) forSmall() profiles.Size { return p.memory / 4 }
func (p *Pool) forLarge() profiles.Size { return p.memory - p.forSmall() }

// check refuses a job that would wait for ever.
func (p *Pool) check(job plan.Job) error {
	if p == nil || job.Mode != graph.Stream || job.Profile.Memory <= p.memory {
		return nil
	}
	return fmt.Errorf("its profile %q has %s of memory, and the whole pool has %s; a stream cannot spill, so give it a smaller profile",
		job.Profile.Name, job.Profile.Memory, p.memory)
}

// enqueue gives a job its place, which may be among those that run. Call leave when the job is over, or waits no longer.
func (p *Pool) enqueue(memory profiles.Size, stream bool) *admission {
	if !stream {
		memory = min(memory, p.forLarge())
	}
	a := &admission{memory: memory, large: memory > p.forSmall(), admitted: make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.queue = append(p.queue, a)
	p.dispatch()
	return a
}

// leave gives back a job's memory, or its place in the queue.
func (p *Pool) leave(a *admission) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if at := slices.Index(p.queue, a); at >= 0 {
		p.queue = slices.Delete(p.queue, at, at+1)
	} else {
		p.take(a, -a.memory)
	}
	p.dispatch()
}

func (p *Pool) take(a *admission, memory profiles.Size) {
	p.used += memory
	if a.large {
		p.large += memory
	}
	if a.passed {
		p.passed += memory
	}
}

// dispatch admits jobs in the order in which they came. Small ones may pass a large one that waits,
// but together take no more than their quarter so, which it does not need.
func (p *Pool) dispatch() {
	var smallWaits, largeWaits bool
	p.queue = slices.DeleteFunc(p.queue, func(a *admission) bool {
		fits := p.used+a.memory <= p.memory
		if a.large {
			fits = fits && !largeWaits && (p.large == 0 || p.large+a.memory <= p.forLarge())
			largeWaits = !fits
		} else {
			fits = fits && !smallWaits && (!largeWaits || p.passed+a.memory <= p.forSmall())
			smallWaits, a.passed = !fits, largeWaits
		}
		if fits {
			p.take(a, a.memory)
			close(a.admitted)
		}
		return fits
	})
}
