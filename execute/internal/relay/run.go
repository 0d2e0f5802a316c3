package relay

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Run is one attempt at a job. It has sole charge of the job's outputs and work folders.
type Run struct {
	// Dir is the root, and Work the path in it of this attempt's own folder.
	Dir  *disk.Dir
	Work string
	// Outputs are in the order of their steps.
	Outputs []*Output

	host      Host
	job       plan.Job
	build     string
	log       *commit.Log
	lock      *disk.Lock
	undecided bool // what is staged belongs to no commit

	mu     sync.Mutex
	result execute.Result
}

// Begin takes the job's outputs, finishes earlier commits, and discards what
// earlier writers staged. The caller must Close the run.
func (h Host) Begin(ctx context.Context, req execute.Request) (_ *Run, err error) {
	r := &Run{host: h, job: req.Job, build: req.Build, log: commit.New(h.Root)}
	if r.host.Root, err = filepath.Abs(h.Root); err != nil {
		return nil, err
	}
	if r.Dir, err = (disk.Root{Path: h.Root}).Open(); err != nil {
		return nil, fmt.Errorf("opening the root folder: %w", err)
	}
	if err := r.begin(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Run) begin(ctx context.Context) (err error) {
	var touched []string
	for s, step := range r.job.Steps {
		if step.Dataset != nil {
			touched = append(touched, logic.URI(step.Op))
		}
		if !step.IsSink() {
			continue
		}
		out, err := r.create(ctx, s)
		if err != nil {
			return at(step, err)
		}
		r.Outputs = append(r.Outputs, out)
	}
	folder := fmt.Sprintf(".pipeplan/engines/%.16x", sha256.Sum256([]byte(r.key())))
	r.Work = path.Join(folder, disk.NewID())
	if err := r.Dir.MkdirAll(folder); err != nil {
		return err
	}
	if r.lock, err = r.Dir.TryLock(folder + "/lock"); err != nil {
		return fmt.Errorf("taking the work folder of job %q; pipelines that share a root need different names: %w", r.job.Name, err)
	}
	if err := r.log.Recover(ctx, r.host.sink, touched); err != nil {
		return err
	}
	r.undecided = true
	return r.abort(ctx)
}

// key identifies a batch job as the local runner does, so that a build commits once whoever
// retries it. A stream's state must be found whatever its outputs become.
func (r *Run) key() string {
	var uris []string
	for _, out := range r.Outputs {
		if r.job.Mode != graph.Stream {
			uris = append(uris, logic.URI(out.step.Op))
		}
	}
	return fmt.Sprintf("%q %q %q", r.job.Pipeline, r.job.Name, uris)
}

// Path returns the engine's name for a path under the root.
func (r *Run) Path(name string) string { return path.Join(filepath.ToSlash(r.host.Root), name) }

// Sweep removes the job's work folders, but for some that are named as Work is.
func (r *Run) Sweep(keep ...string) error {
	folder := path.Dir(r.Work)
	names, err := r.Dir.List(folder)
	kept := map[string]bool{"lock": true}
	for _, work := range keep {
		kept[path.Base(work)] = true
	}
	for _, name := range names {
		if !kept[name] {
			err = errors.Join(err, r.Dir.RemoveAll(path.Join(folder, name)))
		}
	}
	return err
}

// Committed returns the note of the job's latest commit under a tag, if there is one.
func (r *Run) Committed(tag string) (note []byte, ok bool, err error) {
	return r.log.Done(r.key(), tag)
}

// Commit publishes what all the outputs have been given, and stores a note with it.
// Once an error has come back, the run can only be closed.
func (r *Run) Commit(ctx context.Context, req connect.PrepareRequest, tag string, note []byte) error {
	entries := make([]commit.Entry, len(r.Outputs))
	for i, out := range r.Outputs {
		token, err := out.prepare(ctx, req)
		if err != nil {
			return at(out.step, err)
		}
		entries[i] = commit.Entry{URI: logic.URI(out.step.Op), Token: token}
	}
	decided, err := r.log.Commit(ctx, r.host.sink, r.key(), tag, entries, note)
	r.undecided = !decided || err == nil
	return err
}

func (r *Run) abort(ctx context.Context) (err error) {
	for _, out := range r.Outputs {
		err = errors.Join(err, at(out.step, out.sink.Abort(ctx)))
	}
	return err
}

// Close discards what is not committed, and gives up the outputs.
func (r *Run) Close() {
	if r.undecided {
		_ = r.abort(context.Background()) // or else the next writer does
	}
	for _, out := range r.Outputs {
		out.sink.Close()
	}
	if r.lock != nil {
		r.lock.Release()
	}
	r.Dir.Close()
}

// Result returns the counts of the inputs and outputs. It shares the run's maps.
func (r *Run) Result() execute.Result { return r.result }

// count adds to a step's entries in one of the result's maps, and returns the total.
func (r *Run) count(counts *map[string]int64, step plan.Step, n int) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	if *counts == nil {
		*counts = map[string]int64{}
	}
	for _, id := range append([]string{step.ID}, step.Merged...) {
		(*counts)[id] += int64(n)
	}
	return (*counts)[step.ID]
}
