// Package execute builds a plan: it runs the jobs, in order, on an [Executor].
//
// [Build] owns the order, the concurrency, the retries, cancellation, events and
// the report. An Executor runs one job. Package local has the in-process one, and a
// host can write its own.
package execute

import (
	"context"
	"errors"
	"time"

	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Executor runs jobs, several at once. One step of a job may stand for several nodes
// with the same logic, so an executor that refers to nodes by name must give the step's
// result the names in [plan.Step.Merged] too.
type Executor interface {
	// Run publishes all of a job's outputs, or none. A job commits once for a build
	// ID, so a retry after a lost reply appends nothing twice. A stream job runs
	// until its inputs end or ctx does. Run may return counts with an error.
	Run(ctx context.Context, req Request) (Result, error)
}

// Checker is an [Executor] that can say, before a build starts, that it cannot run a job.
type Checker interface {
	Check(job plan.Job) error
}

// Claimer is an [Executor], or a connector, that knows of things which the first release lacked. One that
// does not might pass over them in silence, so a job with [plan.Job.Features] is given only to one that claims them all.
type Claimer interface {
	Claims(feature string) bool
}

// Request is one attempt at one job. It survives encoding/json, less its function.
type Request struct {
	Job plan.Job `json:"job"`
	// Build identifies the build, and is the same for each of its jobs and attempts.
	Build string `json:"build"`
	// Attempt counts from 1.
	Attempt int `json:"attempt"`
	// Force runs a batch job even if nothing has changed since it last succeeded, and builds its replaced outputs in full.
	Force bool `json:"force,omitempty"`
	// Resume says how a stream job, or an incremental one, treats what it has saved.
	Resume Resume `json:"resume,omitempty"`
	// Progress, unless nil, may be called from time to time, by one goroutine at a
	// time, until Run returns. A stream job must call it to report [Progress.Resumed].
	Progress func(Progress) `json:"-"`
}

// Resume says how a stream job treats its saved state. With the zero value it goes
// on from there, and refuses if the job has changed so that some state is lost.
type Resume string

// The ways out of lost state.
const (
	// Reset keeps the sources' positions, drops the state that is lost, and withholds
	// the windows that began before.
	Reset Resume = "reset"
	// Replay starts again from the beginning, and clears the outputs where the sink can. A job does so once for a build ID.
	// Of a batch job it clears the outputs that are upserted, or appended to incrementally.
	Replay Resume = "replay"
)

// Result is what an attempt did. Its maps are by node ID, and hold what the executor can tell.
type Result struct {
	// Unchanged means that the job was skipped, since its outputs are up to date.
	Unchanged bool `json:"unchanged,omitempty"`
	// Rows counts what each step really gave. After a rewrite that may be fewer rows than the node was declared to give.
	Rows map[string]int64 `json:"rows,omitempty"`
	// Late and SetAside count the rows of each input that were left out.
	Late     map[string]int64 `json:"late,omitempty"`
	SetAside map[string]int64 `json:"set_aside,omitempty"`
	// Crossed counts the rows, or partial states, that crossed between shards to reach each node.
	Crossed map[string]int64 `json:"crossed,omitempty"`
	// Seconds is the time spent computing each node, over all shards.
	Seconds map[string]float64 `json:"seconds,omitempty"`
	// PeakBytes is the most memory that the job held at once, by the executor's count.
	// SpilledBytes is all that it wrote to disk to keep to its profile.
	PeakBytes    int64 `json:"peak_bytes,omitempty"`
	SpilledBytes int64 `json:"spilled_bytes,omitempty"`
	// Labels gives the label that each output is really stored with, where its connector can tell.
	// Rows that were there before an append can make it stricter than the plan's.
	Labels map[string]markings.Label `json:"labels,omitempty"`
	// Rewrites lists the ways in which the job ran otherwise than it was declared.
	Rewrites []rewrite.Change `json:"rewrites,omitempty"`
	// Notes tell people of anything else that they should know.
	Notes []string `json:"notes,omitempty"`
}

// Progress is the live status of a job.
type Progress struct {
	// Resumed means that a stream job has durably done what its request's Resume asks. Until
	// it says so, each attempt is asked again, and the jobs downstream of a replay wait.
	Resumed bool `json:"resumed,omitempty"`
	// Rows counts what each node has produced so far.
	Rows map[string]int64 `json:"rows,omitempty"`
	// StateBytes is the memory that its steps hold.
	StateBytes int64 `json:"state_bytes"`
	// Bounds has the watermark of each of a stream's sources that has a time and has not ended.
	Bounds []Bound `json:"bounds,omitempty"`
}

// Bound is a source's watermark: how far its time has come.
type Bound struct {
	Node string `json:"node"`
	// Time is the watermark: no later row is older. It is zero until every partition has given a row.
	Time time.Time `json:"time,omitzero"`
	// Lag is how far Time is behind the clock.
	Lag time.Duration `json:"lag_ns,omitempty"`
	// HeldBy names the partition that keeps Time from advancing, and Paused those
	// that are so far ahead of it that they are not being read.
	HeldBy string   `json:"held_by,omitempty"`
	Paused []string `json:"paused,omitempty"`
	// Trouble says that the source is a contribution which is missing, stale, incomplete or repeated. HeldBy names its node.
	Trouble string `json:"trouble,omitempty"`
}

// Permanent marks an executor's error as one that another attempt cannot mend,
// such as bad data. It returns nil for nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanent{err}
}

// IsPermanent reports whether err has been marked by [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[permanent](err)
	return ok
}

type permanent struct{ error }

func (p permanent) Unwrap() error { return p.error }
