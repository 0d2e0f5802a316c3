package enginehost

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Run is one attempt at a job. It has sole charge of the job's outputs and work folders.
type Run struct {
	// Dir is the root, and Work the path in it of this attempt's own folder.
	Dir  *disk.Dir
	Work string
	// Outputs are in the order of their steps.
	Outputs []*Output

	host    Host
	job     plan.Job
	claimed *connections.Outputs
	lock    *disk.Lock

	mu      sync.Mutex
	changed sync.Cond
	driver  *source.Driver
	rows    map[string]int64 // by node
}

// Attempt takes the job's outputs, finishes earlier commits, discards what earlier writers
// staged, and calls do. It then discards what is not committed, and gives the outputs up.
func (h Host) Attempt(ctx context.Context, req execute.Request, do func(*Run) (execute.Result, error)) (result execute.Result, err error) {
	r := &Run{host: h, job: req.Job, claimed: h.places.Outputs(req.Job, key(req.Job), req.Build)}
	r.changed.L, r.rows = &r.mu, map[string]int64{}
	if r.host.root, err = filepath.Abs(h.root); err != nil {
		return result, err
	}
	if r.Dir, err = (disk.Root{Path: h.root}).Open(); err != nil {
		return result, fmt.Errorf("opening the root folder: %w", err)
	}
	defer r.close(ctx)
	err = fault.Guard(func() (err error) {
		if err = r.begin(ctx); err == nil {
			result, err = do(r)
		}
		return err
	})
	if r.driver != nil {
		_ = r.driver.Close() // Their rows are published or discarded by now.
	}
	r.claimed.Report(ctx, &result)
	err = r.conclude(err)
	if r.withholds() {
		fault.RedactNotes(result.Notes)
		err = fault.WithoutFolderValues(err)
	}
	return result, err
}

func (r *Run) begin(ctx context.Context) (err error) {
	if err := r.claimed.Claim(ctx, writers); err != nil {
		return err
	}
	for _, s := range slices.Sorted(maps.Keys(r.claimed.ByStep)) {
		out, err := r.output(s)
		if err != nil {
			return err
		}
		r.Outputs = append(r.Outputs, out)
	}
	folder := fmt.Sprintf(".pipeplan/engines/%.16x", sha256.Sum256([]byte(key(r.job))))
	r.Work = path.Join(folder, disk.NewID())
	if err := r.Dir.MkdirAll(folder); err != nil {
		return err
	}
	if r.lock, err = r.Dir.TryLock(folder + "/lock"); err != nil {
		return fmt.Errorf("taking the work folder of job %q; pipelines that share a root need different names: %w", r.job.Name, err)
	}
	return r.claimed.Sweep(ctx)
}

// key leaves out a stream's outputs, since its state must be found whatever they become.
func key(job plan.Job) string {
	if job.Mode == graph.Stream {
		job.Steps = nil
	}
	return connections.Key(job)
}

// Path returns the engine's name for a path under the root.
func (r *Run) Path(name string) string { return path.Join(filepath.ToSlash(r.host.root), name) }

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
	return r.claimed.Committed(tag)
}

// Built returns the result of a batch job's commit under its build's ID, if it has made one.
func (r *Run) Built() (execute.Result, bool, error) { return r.claimed.Built() }

// Admit fails if one of the job's approvals does not cover the stored rows that it would read.
func (r *Run) Admit(ctx context.Context) error { return r.claimed.Admit(ctx) }

// Rewrite rewrites the job by what is known of its sources. From then on, positions are those of the rewritten job's steps.
func (r *Run) Rewrite(ctx context.Context) rewrite.Result {
	rewritten := r.host.places.Rewrite(ctx, r.job)
	r.job = rewritten.Job
	for _, out := range r.Outputs {
		out.Step = connections.RunningSink(r.job, out.step)
	}
	return rewritten
}

// Commit publishes what all the outputs have been given, and stores a note with it.
// Once an error has come back, the attempt must end.
func (r *Run) Commit(ctx context.Context, req connect.PrepareRequest, tag string, note []byte) error {
	for _, out := range r.Outputs {
		if err := out.verifyCount(); err != nil {
			return fault.Blame(out.step, execute.Permanent(err))
		}
	}
	entries, err := r.claimed.Prepare(ctx, req)
	if err != nil {
		return err
	}
	return r.claimed.Commit(ctx, entries, tag, note)
}

func (r *Run) close(ctx context.Context) {
	_ = r.claimed.Close(ctx) // What was published stands, and the next writer clears the rest.
	if r.lock != nil {
		r.lock.Release()
	}
	r.Dir.Close()
}

// Result returns the counts of the inputs and outputs. It shares the run's maps.
func (r *Run) Result() execute.Result {
	result := execute.Result{Rows: r.rows}
	if r.driver != nil {
		result.Late, result.SetAside = r.driver.LeftOut()
	}
	return result
}

// Count adds to the rows of a step, and returns their total.
func (r *Run) Count(step plan.Step, n int64) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, id := range append([]string{step.ID}, step.Merged...) {
		r.rows[id] += n
	}
	return r.rows[step.ID]
}
