package sqldb

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// dialect is what differs between the databases that can be written.
type dialect interface {
	catalogue
	columnRules

	// begin returns the statements that start a transaction. One that does not write sees a single snapshot.
	begin(writes bool) string
	// serialize waits for the other transactions that have called it with a key, and holds off later ones.
	serialize(ctx context.Context, s *session, key int64) error

	// newLoader returns what fills a staging table.
	newLoader(s *session, st *staging) loader
	// checkStaged fails if the table would change a staged value, or could not be matched with a staged key.
	checkStaged(ctx context.Context, s *session, st *staging) error
	// prepareJoin makes sure that joining the table to the staged rows by their key is not quadratic.
	prepareJoin(ctx context.Context, s *session, st *staging) error
	// sameKey returns the condition that a column of the table, as t, equals its staged value, as s. If nullable, NULLs are equal.
	sameKey(b binding, nullable bool) string
	// assigned returns a staged value, of s, as its column takes it.
	assigned(b binding) string
	// strictly returns the verb INSERT or UPDATE in the form that fails on any conflict.
	strictly(verb string) string
	// checkDeferred calls change, and fails if the transaction could not then be committed.
	checkDeferred(ctx context.Context, s *session, t table, change func() error) error
}

// catalogue tells what a database holds.
type catalogue interface {
	// locate finds the table that one of the host's names stands for, or else where it would be created.
	locate(ctx context.Context, s *session, name string) (table, error)
	// tablesIn lists those of a schema whose names start with a prefix.
	tablesIn(ctx context.Context, s *session, schema, prefix string) ([]string, error)
	// describe returns a table's columns. It fails if the sink could not rely on what it reads and writes there.
	describe(ctx context.Context, s *session, t table) ([]tableColumn, error)
	// cascades reports whether deleting a table's rows would change those of another.
	cascades(ctx context.Context, s *session, t table) (bool, error)
}

// columnRules say which columns take which of an output's.
type columnRules interface {
	// fold returns the same text for all the names that mean one column.
	fold(name string) string
	// nameBytes is the length of the longest name that is kept whole.
	nameBytes() int
	// typeFor returns the type of a new column, which holds every value that the database can.
	typeFor(t value.Type) string
	// stagingType returns the type in which values of t wait for a column, or false if that takes none.
	stagingType(t value.Type, target tableColumn) (string, bool)
}

// loader sends rows to a staging table, many to a statement.
type loader interface {
	// add takes a row of a batch. It returns a [*connect.RowError] for a value that cannot be stored exactly.
	add(ctx context.Context, ordinal int64, deleted bool, b *vec.Batch, row int) error
	flush(ctx context.Context) error
}
