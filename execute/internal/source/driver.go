// Package source is the one driver of a job's sources, for the local runner and the engines alike. It lists
// partitions, reads their splits, checks keys and bad rows, and in a stream decides what is late, moves the
// watermarks, paces the sources against each other, and saves and acknowledges their positions.
//
// It starts no goroutine. Its caller has workers claim a partition, and then read a split of it.
package source

import (
	"context"
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// Config is what a [Driver] needs of its executor.
type Config struct {
	BatchRows int
	// CheckKey says whether the declared key of a source's task is to be checked, if its partitioner is a named one.
	CheckKey func(task partition.Task) bool
	// Redirect gets the rows with no key that belong on another shard than their partition's.
	// If it is nil, they stay with the rest, and the executor must place all rows by their keys itself.
	Redirect func(s *Source, shard int, rows *vec.Batch) error
	// Open opens the source of a step. Its request lacks only what the job as a whole decides.
	Open func(ctx context.Context, step plan.Step, req connect.ReadRequest) (connect.Input, error)
	// Filters, unless nil, returns those by which a step's source may skip rows. It is called as each partition is opened.
	Filters func(step int) []connect.Filter
	// Late and SetAside, unless nil, get the rows that are left out.
	Late     func(ctx context.Context, step plan.Step, partition string, ahead bool, rows *vec.Batch) error
	SetAside func(ctx context.Context, step plan.Step, bad *connect.RowError) error

	// Call runs a call of a step's connector, and makes its error or its panic the step's.
	Call func(step int, call func() error) error
	// Update runs a change under the executor's lock, which guards the driver and all but the claimed partitions.
	Update func(change func())
	// OnEnd is called once a source has no more rows, and OnWake when its partitions should be listed again. The lock is held.
	OnEnd, OnWake func(*Source)
}

// Driver has the sources of one attempt at a job.
type Driver struct {
	Config
	// Sources has one for each step with no parent, in the order of the stages.
	Sources []*Source
	// Changes counts the times that a stream has moved.
	Changes int

	job   plan.Job
	turns int
}

// New returns the driver of a valid job's sources, which are not yet open. A stream goes on from what was saved, by step.
func New(job plan.Job, c Config, saved map[int]Saved) *Driver {
	d := &Driver{Config: c, job: job}
	for _, stage := range job.Stages {
		for _, task := range stage.Tasks {
			if len(task.From) == 0 {
				d.Sources = append(d.Sources, newSource(d, task, stage.Shards))
			}
		}
	}
	d.findPeers()
	d.findSiblings()
	for _, s := range d.Streams() {
		if last, ok := saved[s.Task.Step]; ok {
			s.resume(last)
		}
	}
	return d
}

// Streams returns the sources that are read as streams.
func (d *Driver) Streams() []*Source { return d.where(func(s *Source) bool { return s.Streams }) }

// Tables returns those that are read to their ends.
func (d *Driver) Tables() []*Source { return d.where(func(s *Source) bool { return !s.Streams }) }

// Upstream returns a step and all those that it is computed from.
func (d *Driver) Upstream(step int) []int {
	return dag.Upstream(step, func(i int) []int { return d.job.Steps[i].From })
}

// Feeding returns the streams that a step is computed from.
func (d *Driver) Feeding(step int) []*Source {
	above := d.Upstream(step)
	return d.where(func(s *Source) bool { return s.Streams && slices.Contains(above, s.Task.Step) })
}

func (d *Driver) where(keep func(*Source) bool) []*Source {
	return slices.DeleteFunc(slices.Clone(d.Sources), func(s *Source) bool { return !keep(s) })
}

// Ended reports whether none of some sources has more rows. The lock is held.
func Ended(sources []*Source) bool {
	return !slices.ContainsFunc(sources, func(s *Source) bool { return !s.Ended })
}

// LeftOut counts, by node, the rows that were late and those that were set aside.
func (d *Driver) LeftOut() (late, setAside map[string]int64) {
	late, setAside = map[string]int64{}, map[string]int64{}
	for _, s := range d.Sources {
		for _, id := range append([]string{s.Step.ID}, s.Step.Merged...) {
			if s.Streams && s.Step.IsSource() {
				late[id] += s.late.Load()
			}
			if n := s.setAside.Load(); n > 0 {
				setAside[id] += n
			}
		}
	}
	return late, setAside
}

// Close closes the sources. No split is being read.
func (d *Driver) Close() error {
	var faults []error
	for _, s := range d.Sources {
		for _, p := range s.byName {
			faults = append(faults, s.call(p.closeReader))
		}
		if s.input != nil && !s.borrowed {
			faults = append(faults, s.call(s.input.Close))
		}
	}
	return errors.Join(faults...)
}
