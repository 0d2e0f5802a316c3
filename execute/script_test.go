package execute_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// jobs plans a job for each of "a" and "c<a,b", where c reads a and b.
func jobs(t *testing.T, mode graph.Mode, declared ...string) *plan.Plan {
	t.Helper()
	var b graph.Builder
	groups := map[string][]string{}
	b.Add("in", graph.Input{})
	for _, text := range declared {
		name, reads, _ := strings.Cut(text, "<")
		if groups[name] = []string{name}; reads == "" {
			reads = "in"
		}
		b.AddNode(graph.Node{ID: name + " logic", Op: graph.Custom{Kind: name, State: graph.Stateless}, From: strings.Split(reads, ",")})
		b.AddNode(graph.Node{ID: name, Op: graph.Output{}, From: []string{name + " logic"}})
	}
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g, Mode: mode, Groups: groups})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

type action func(context.Context, execute.Request) error

// script is an executor that notes when each attempt starts. A job with no action takes a second.
type script struct {
	actions map[string]action
	began   time.Time
	mu      sync.Mutex
	starts  []string
}

func newScript(actions map[string]action) *script {
	return &script{actions: actions, began: time.Now()}
}

func (s *script) Run(ctx context.Context, req execute.Request) (execute.Result, error) {
	s.mu.Lock()
	s.starts = append(s.starts, strings.TrimSpace(fmt.Sprintf("%s@%v %s", req.Job.Name, time.Since(s.began), req.Resume)))
	s.mu.Unlock()
	act := s.actions[req.Job.Name]
	if act == nil {
		act = after(time.Second, nil)
	}
	return execute.Result{Rows: map[string]int64{req.Job.Name: int64(req.Attempt)}}, act(ctx, req)
}

func (s *script) started(t *testing.T, want ...string) {
	t.Helper()
	equal(t, "starts", slices.Sorted(slices.Values(s.starts)), slices.Sorted(slices.Values(want)))
}

func after(d time.Duration, err error) action {
	return func(ctx context.Context, _ execute.Request) error {
		select {
		case <-time.After(d):
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// inTurn has an action for each attempt.
func inTurn(actions ...action) action {
	return func(ctx context.Context, req execute.Request) error { return actions[req.Attempt-1](ctx, req) }
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func says(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one that says %q", err, phrase)
	}
}

func ended(t *testing.T, report *execute.Report, want string) {
	t.Helper()
	var got []string
	for _, job := range report.Jobs {
		got = append(got, job.Name+" "+string(job.Status))
	}
	slices.Sort(got)
	equal(t, "statuses", strings.Join(got, ", "), want)
}
