package connect

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

// Source is a place that inputs are read from. It is used by many jobs at once.
type Source interface {
	// Open starts reading one input. It fails if the data is known to carry a
	// label that req.Label does not cover.
	Open(ctx context.Context, req ReadRequest) (Input, error)
}

// ReadRequest describes an input to a [Source].
type ReadRequest struct {
	URI     string
	Options map[string]string

	// Schema is every declared column, which the data must have. Columns is those
	// of them that the job needs, in the same order, and is the schema of the
	// batches to fill. It may be empty.
	Schema, Columns graph.Schema

	// Partitions is the declared count, or 0. If the data has another count,
	// listing its partitions fails.
	Partitions int

	// ReadOnce means that the pipeline declares that the source cannot be rewound.
	ReadOnce bool

	// Label is what the plan assumed of the data.
	Label markings.Label
	// Labelled names the columns that have a further label. What a source guesses of how
	// the others are written must not depend on their values.
	Labelled []string

	// Stored means that the data is an output of an earlier job, and that Options
	// are that output's. It must come back exactly as it was written.
	Stored bool

	// Stream means that the input is read as a stream: each partition in order,
	// and resumably. A stored stream ends when its writer has committed a final
	// token in the same Build.
	Stream bool
	Build  string

	// Resumed means that the job has saved positions in this input, so a partition
	// that it opens without one has appeared since the job first started.
	Resumed bool
	// Saved has those positions, by partition.
	Saved map[string][]byte

	// BatchRows is the most rows to put in one batch. It is at least 1.
	BatchRows int

	// Reject is called, from any goroutine, for each row that cannot be read. If
	// it returns nil the row has been set aside and reading goes on; otherwise
	// reading fails with what it returned. If Reject is nil, the first bad row fails.
	Reject func(*RowError) error

	// Note, unless nil, puts in the job's report something that the source has guessed or found odd about a place,
	// such as a file. The report joins the places that have the same text. It may be called from any goroutine until the
	// Input is closed, and neither argument may quote data.
	Note func(place, text string)

	// Witness, unless nil, is called by a [Historian], from any goroutine, with the history
	// of the rows that it is about to give. They may have been stored since the job last asked.
	// The place tells the stored output that they are of from any other that the input reads.
	Witness func(place string, h History)
	// Wake, unless nil, may be called from any goroutine when a stream that had
	// nothing to give has more. The runner also asks again from time to time.
	Wake func()
}

// Input is an open input. Its methods may be called concurrently.
type Input interface {
	// Partitions lists the partitions that exist now.
	Partitions(ctx context.Context) (Listing, error)
	// Read opens a listed partition: at its start if position is nil, and
	// otherwise at what a [Reader] of it once gave as its position.
	Read(ctx context.Context, partition string, position []byte) (Reader, error)
	Close() error
}

// Listing is the partitions of an [Input].
type Listing struct {
	// Names identify partitions, from one run to the next too. If a count was
	// declared, Names[i] is partition i.
	Names []string
	// Growing means that a later listing may hold more. Only a stream's may.
	Growing bool
}

// Reader cuts one partition into splits. It is used by one goroutine at a time.
type Reader interface {
	// Next returns the next split, or io.EOF at the partition's end. It should
	// leave decoding to the split, since that is what runs in parallel. In a
	// stream it does not wait for data: it returns nil, nil if there is none now.
	Next(ctx context.Context) (Split, error)
	// Position returns where the last split that Next returned ends. It is stored
	// in snapshots, so later versions of the source must understand it. In a stream that
	// can be rewound it is never nil, which stands for the start.
	Position() []byte
	// Close is called once no split is being read.
	Close() error
}

// Split is a run of rows. Splits of one batch partition may be read at the same
// time, and while their Reader looks for the next.
type Split interface {
	// Read fills b, which is empty, with the next rows. It returns io.EOF when there are
	// no more, either with the last of them or after. Any other error, even one that wraps io.EOF, is a failure.
	Read(ctx context.Context, b *column.Batch) error
}

// Versioner is a [Source] that can say which version of some data it holds, so
// that a job whose inputs and outputs are unchanged can be skipped.
type Versioner interface {
	// Version returns text that changes whenever the data or its stored label
	// does, or "" if it cannot tell. Only the request's URI, Options and Stored are set.
	Version(ctx context.Context, req ReadRequest) (string, error)
}

// ReadChecker is a [Source] that can refuse an input before any job starts,
// without looking at the data: for an unknown option, say.
type ReadChecker interface {
	CheckRead(req ReadRequest) error
}

// Acknowledger is a stream's [Reader] that wants to know when its rows are safe.
type Acknowledger interface {
	// Acknowledge is given a position of this reader once all the rows before it are
	// in a committed snapshot, or, for a runner that keeps none, in committed output.
	// It may be called while a split is being read, but never during Next or after Close.
	Acknowledge(position []byte)
}
