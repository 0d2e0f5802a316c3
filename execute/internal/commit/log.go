// Package commit keeps the durable decision to publish a job's outputs, finishes
// decisions whose owner died, and remembers which builds each job has committed.
//
// A runner creates each output, calls Recover, asks Done, aborts each output to
// clear litter, writes, prepares each, calls Commit, and closes them.
package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Entry is one prepared output.
type Entry struct {
	URI   string        `json:"uri"`
	Token connect.Token `json:"token"`
}

// Sinks finds the sink of a URI.
type Sinks func(uri string) (connect.Sink, error)

// Log is safe for concurrent use, and many may share a root. It holds nothing
// open between calls.
type Log struct {
	// Root is where it is kept. It has no path if that is in memory.
	Root disk.Root

	decisions, builds shelf
}

// New returns the log under root/.pipeplan, or one in memory if root is "".
func New(root string) *Log {
	if root == "" {
		return &Log{decisions: new(memoryShelf), builds: new(memoryShelf)}
	}
	return On(disk.Root{Path: root})
}

// On returns the log under a root.
func On(root disk.Root) *Log {
	return &Log{Root: root, decisions: diskShelf{root, ownFolder + "commits"}, builds: diskShelf{root, ownFolder + "builds"}}
}

// Hold keeps something from the other runs that share the log, until it is released or the process dies.
// If one has it, it fails with [disk.ErrHeld].
func (l *Log) Hold(ctx context.Context, what string) (release func(), err error) {
	return l.builds.hold(ctx, digest("hold "+what), false)
}

// Commit makes the decision durable, commits each token, and then remembers the
// receipt under the build ID, unless that is "". Once it has decided, ctx no
// longer stops it.
//
// The caller may abort its outputs only if decided is false. If it is true and
// there is an error, [Log.Recover] finishes whatever was decided.
func (l *Log) Commit(ctx context.Context, sinks Sinks, job, build string, entries []Entry, receipt Receipt) (decided bool, err error) {
	d := decision{Entries: entries}
	if build != "" {
		d.Job, d.Build, d.Receipt = digest(job), digest(build), receipt
	}
	targets, err := l.targets(d, sinks)
	if err != nil {
		return false, err
	}
	record, err := d.encode()
	if err != nil {
		return false, err
	}
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	id := disk.NewID()
	release, err := l.decisions.hold(ctx, id, true)
	if err != nil {
		return false, fmt.Errorf("recording the commit: %w", err)
	}
	defer release()
	if err := l.decisions.write(id, record); err != nil {
		// Nobody acts on a held record, so it can still be taken back.
		return l.decisions.remove(id) != nil, fmt.Errorf("recording the commit: %w", err)
	}
	if err := l.finish(context.WithoutCancel(ctx), id, d, targets); err != nil {
		return true, fmt.Errorf("the commit is decided, and the next run will finish it: %w", err)
	}
	return true, nil
}

// finish carries out a decision that the caller holds.
func (l *Log) finish(ctx context.Context, id string, d decision, targets []committer) error {
	var faults []error
	for i, e := range d.Entries {
		if err := targets[i].Commit(ctx, e.Token); err != nil {
			faults = append(faults, fmt.Errorf("publishing %q: %w", e.URI, err))
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	if d.Build != "" {
		if err := l.remember(ctx, d.Job, build{d.Build, d.Receipt}); err != nil {
			return err
		}
	}
	return l.decisions.remove(id)
}
