package connect

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

// Sink is a place that outputs are written to. It is used by many jobs at once.
//
// A job publishes in two steps. Each of its outputs prepares and gives a token;
// the runner makes the decision to commit durable; and each token is committed.
// After a crash, the tokens of a decided commit are committed again, and what
// was never decided is aborted.
type Sink interface {
	// Create takes sole charge of a place, and fails at once if another writer
	// has it. It leaves alone whatever an earlier writer staged there. A place that
	// has no locks may fence the older writer instead, or let both commit whole.
	Create(ctx context.Context, req WriteRequest) (Output, error)
	// Commit publishes what a token stands for. It may be called again for the
	// place's latest token, which does nothing more, and from a process that has
	// no Output open, or that has a newer one that has staged nothing yet.
	Commit(ctx context.Context, token Token) error
}

// Token stands for prepared rows. It is stored in commit records and snapshots,
// so later versions of the sink must understand it.
type Token []byte

// WriteRequest describes an output to a [Sink].
type WriteRequest struct {
	URI     string
	Options map[string]string
	Schema  graph.Schema

	// Append adds the rows to what the place holds. Otherwise they replace it.
	Append bool
	// PartitionBy lists the columns by whose values the place is divided, as a folder is into subfolders. With
	// ReplacePartitions, only the divisions that get rows are replaced, and label and history add up as for an append.
	// A sink gets them only if it claims "write partition_by", and "write replace_partitions" or "write upsert".
	PartitionBy       []string
	ReplacePartitions bool
	// UpsertKey, unless empty, is the key of an upsert. The runner has merged the rows with those that they replace, and will read them
	// back to do so again, perhaps with other columns. The label to store is then that of [PrepareRequest.History] too.
	// An [Upserter] is given only what has changed.
	UpsertKey []string

	// Writers is how many writers the runner will use; at least 1. If Partitioned,
	// writer i has the rows of partition i, and a later read that declares as many
	// partitions must find them there.
	Writers     int
	Partitioned bool
	// Key lists the columns by which the runner chose each row's partition, if any.
	Key []string

	// Label is the label of the rows. What is visible never has a looser one, and
	// appending combines it with the label that is there.
	Label markings.Label

	// ReadBack means that another job of the plan reads the rows, which must come back as they were written.
	ReadBack bool

	// Replay means that a batch job will ask Prepare to Clear the place, so its rows need not suit those that are there.
	Replay bool
	// Stream means that Prepare will be called many times.
	Stream bool
	Build  string
}

// Output is a place that is being written.
type Output interface {
	// Write stages rows, and keeps nothing of b. Different writers may write at
	// the same time. The rows of one writer keep their order.
	Write(ctx context.Context, writer int, b *column.Batch) error
	// Prepare makes the rows written since the last Prepare durable but not
	// visible. No Write is running. After it succeeds, Commit must be able to.
	Prepare(ctx context.Context, req PrepareRequest) (Token, error)
	// Abort discards all that is staged for the place and not committed, whether by
	// this writer or by one that is known to have died. The runner calls it before the first Write,
	// once decided commits are finished, and after a failure that precedes the decision.
	Abort(ctx context.Context) error
	// Close gives up the place. It leaves what is prepared.
	Close() error
}

// Upserter is an [Output] that changes its place's rows by [WriteRequest.UpsertKey], and leaves all the others as they are, unless
// it is asked to Clear. A row that it is given takes the place of those with its key.
// NULLs in keys are equal, and no key comes twice in a commit.
type Upserter interface {
	// Delete stages the removal of the rows with some keys, which are the batch's columns, in the key's order.
	// It keeps nothing of the batch, and may be called from several goroutines, beside Write.
	Delete(ctx context.Context, keys *column.Batch) error
}

// PrepareRequest says what kind of commit is being prepared.
type PrepareRequest struct {
	// Final means that no more rows will come: always in a batch job, and in a
	// stream whose inputs have ended.
	Final bool
	// Clear makes an appending output drop what the place held, as a replacing
	// one does. A stream that is replayed from its start sets it once.
	Clear bool
	// Keep makes a replacing output add to what the place holds, as an appending one does. A sink
	// gets it only if it claims "write incremental".
	Keep bool
	// Emptied, unless nil, has a row of PartitionBy's values for each division that an upsert replaces even if it gets no rows.
	Emptied *column.Batch
	// History is that of these rows, for a [Historian] to store with them. It is nil if the executor keeps none.
	History *History
}

// WriteChecker is a [Sink] that can refuse an output before any job starts.
type WriteChecker interface {
	CheckWrite(req WriteRequest) error
}
