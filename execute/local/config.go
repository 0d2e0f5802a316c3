package local

import (
	"context"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/markings"
)

// Config says what an [Executor] may reach, and holds the host's own code.
type Config struct {
	// Root is the folder under which URIs without a scheme lie. Nothing outside it
	// is read or written. With no Root, such URIs are refused.
	Root string
	// Sources and Sinks are the other places, by a scheme ("memory") or by a scheme
	// and a connection's name ("kafka://main").
	Sources map[string]connect.Source
	Sinks   map[string]connect.Sink

	// State, unless empty, is a folder in which the runner remembers things between
	// runs. With one, a stream job resumes from its snapshot, and a batch job is
	// skipped if nothing has changed since it last succeeded. Pipelines that share
	// the folder need different names. With no Root, decisions to commit are kept there too.
	State string
	// SnapshotEvery is how often a stream job commits its outputs. Zero means 10 s.
	SnapshotEvery time.Duration

	// Steps implement custom nodes, by kind. Aggregates and Functions implement the
	// graph's declared functions, by name.
	Steps      map[string]Step
	Aggregates map[string]Aggregate
	Functions  map[string]Function

	// Late, unless nil, gets the rows of a stream that are left out for their time, with
	// all the input's declared columns. SetAside gets those that could not be read;
	// without it, they are kept in a file under the root that the report names. Both may
	// be called from several goroutines, and again for the same rows after a restart. An
	// error from either fails the job.
	Late     func(context.Context, LateRows) error
	SetAside func(context.Context, BadRow) error

	// ShowMarkedValues lets the errors of marked jobs quote data.
	ShowMarkedValues bool
	// TrustKeys turns off the check of declared partition keys. A false one then
	// gives wrong rows, in silence.
	TrustKeys bool

	// Pool, unless nil, has the cores and the memory that the jobs share with all others that use it.
	Pool *Pool

	// BatchRows is the most rows in a batch; zero means 2,048. QueueSize is the most
	// batches that wait for a busy shard; zero means 4. Neither changes a result.
	BatchRows, QueueSize int
}

// LateRows are rows of a stream that are left out for their time.
type LateRows struct {
	Job, Node string
	// Label is the job's [plan.Job.ErrorLabel], and must guard the data wherever it is put.
	Label     markings.Label
	Partition string
	// Ahead means that they are dated past the input's max_ahead, and not late.
	Ahead bool
	Rows  *column.Batch
}

// BadRow is a row that was set aside, since it could not be read.
type BadRow struct {
	Job, Node string
	// Label is the job's [plan.Job.ErrorLabel], and must guard the data wherever it is put.
	Label markings.Label
	Fault *connect.RowError
}
