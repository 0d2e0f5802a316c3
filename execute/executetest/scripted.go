package executetest

import (
	"context"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
)

// Scripted is an executor that touches no data, for testing what a host does around a
// build. Its zero value lets every job succeed. It is safe for concurrent use.
type Scripted struct {
	// Jobs gives, by a job's name, what each of its runs does. Those past the end succeed.
	Jobs map[string][]Attempt

	mu       sync.Mutex
	requests []execute.Request
}

// Attempt is one run of a job.
type Attempt struct {
	// Progress is reported first.
	Progress []execute.Progress
	// Wait, unless nil, holds the run until it is closed or the run is cancelled.
	Wait <-chan struct{}
	// Result and Err are returned.
	Result execute.Result
	Err    error
}

// Run implements [execute.Executor].
func (s *Scripted) Run(ctx context.Context, req execute.Request) (execute.Result, error) {
	a := s.next(req)
	for _, p := range a.Progress {
		if req.Progress != nil {
			req.Progress(p)
		}
	}
	if a.Wait != nil {
		select {
		case <-a.Wait:
		case <-ctx.Done():
			return execute.Result{}, ctx.Err()
		}
	}
	return a.Result, a.Err
}

func (s *Scripted) next(req execute.Request) Attempt {
	s.mu.Lock()
	defer s.mu.Unlock()
	script := s.Jobs[req.Job.Name]
	for _, earlier := range s.requests {
		if earlier.Job.Name == req.Job.Name && len(script) > 0 {
			script = script[1:]
		}
	}
	s.requests = append(s.requests, req)
	if len(script) == 0 {
		return Attempt{}
	}
	return script[0]
}

// Requests returns those that Run has been given, in order.
func (s *Scripted) Requests() []execute.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}
