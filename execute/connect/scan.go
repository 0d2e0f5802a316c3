package connect

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Estimator is a [Source] that can quickly say how much data it holds, so that a batch job can be rewritten to suit.
type Estimator interface {
	// Statistics takes no row from the data, and refuses what Open would for its label. After an error the job runs without.
	Statistics(ctx context.Context, req ReadRequest) (rewrite.Statistics, error)
}

// Scanner is an [Input] of a batch that can leave out what its job does not need. Its source
// says so with [rewrite.Statistics.Skips].
type Scanner interface {
	// Scan is Read from the start, with any of the request's declared columns as the schema of the batches. It may be called
	// again for a partition, and then gives the same data. The reader may leave out any row that one of the filters drops.
	Scan(ctx context.Context, partition string, columns graph.Schema, filters []Filter) (Reader, error)
}

// Filter tells which rows a job may need. It cannot fail, and is safe for concurrent use.
type Filter interface {
	// Columns returns those that it reads, which are among the scan's. They are the schema of the batches that it is given.
	Columns() graph.Schema
	// Keep lists, in order and in the memory of rows, those of b that may be needed.
	Keep(rows []uint32, b *column.Batch) []uint32
	// Excludes reports whether no row within some bounds is needed. Bounds has two rows: for each column, a value that none
	// is below, and one that none is above, NULLs aside. A bound that is not known is NULL. NaN is above every other float.
	Excludes(bounds *column.Batch) bool
}
