// Package operator is the questions that the passes and the executors put to an operator.
//
// Each operator answers them all in its own file in package graph, so one that forgets an answer does
// not compile. The types take graph's as parameters, since graph imports this package.
package operator

import (
	"context"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// Operator is a declared operator, with its expressions parsed.
type Operator[Schema any] interface {
	// Parsed returns its expressions.
	Parsed() Expressions
	// Parents says how many nodes it may read.
	Parents() (least, most int)
	// Features names what it uses that the first release lacked, and that an executor might so pass over in silence.
	Features() []string

	// GivesAll reports whether it gives all its columns, needed or not.
	GivesAll() bool
	// Reads returns the columns of its k'th parent that it needs to give some of its own, or that it needs all.
	Reads(k int, parent, gives Schema) (names []string, all bool)
	// Origins returns the columns of its k'th parent that some of its own are computed from, and those
	// that pick, group or order their rows. They are among those that it Reads, and may include names that the parent lacks.
	Origins(k int, parent, gives Schema) (direct, indirect []string)
	// Copies returns the names under which it gives a column of its first parent unchanged. Keys are followed by these.
	Copies(column string) []string
	// Before returns one of its columns in the terms of its k'th parent, if dropping the parent's rows by
	// that value only drops the rows that it gives with that value. Otherwise it returns nil.
	Before(k int, parent Schema, column string) *expr.Expr
	// Sorts returns the order, if any, that all its rows come in.
	Sorts() []expr.Order

	// Stateful reports whether it needs some rows together.
	Stateful() bool
	// Key returns the columns of its k'th parent in which those rows are equal. With none, it needs all rows.
	Key(k int) []string
	// Strategies says how else those rows can meet than by being sent to one shard.
	Strategies(s Step[Schema]) Strategies[Schema]

	// Watermarks says which watermarks it waits for in a stream, and which it gives.
	Watermarks(t Timeline)
	// Retention says what it holds in a stream.
	Retention(s Step[Schema]) Retention
	// Digest returns hashes of what it gives, and of the columns of each parent that it holds. They are stored.
	Digest(s Step[Schema], t Tracer, in []Digest) (out Digest, held []Columns)
}

// Table is how other packages reach the operators.
type Table[Graph, Op, Function, Schema any] struct {
	// All returns the zero value of each.
	All func() []Op
	// Of returns that of a graph's node, and Parse that of a job's step.
	Of    func(g Graph, node int) Operator[Schema]
	Parse func(op Op) (Operator[Schema], error)
	// Canonical returns an operator as its fingerprint has it, and Text the text that a node's logic hashes before its parents'.
	Canonical func(op Op, x Expressions) Op
	Text      func(g Graph, node int) string
	// Identify returns such a text for a job's step. The id is empty unless nothing else tells the step from another.
	Identify func(codec *docjson.Codec, op Op, x Expressions, id string, functions []Function) ([]byte, error)
	// Scope returns that of expressions over a schema.
	Scope func(columns Schema, functions []Function) expr.Scope
	// Paired returns the columns that a join's condition may name: the left's, and then the right's.
	Paired func(join Op, left, right Schema) Schema

	// NewMeter returns a meter whose refusals are diagnostics.
	NewMeter func(ctx context.Context, limits meter.Limits) *meter.Meter
	// Bind is the graph's own Bind, within a meter's limits. Its result carries a fresh meter for
	// the passes, and so is for one goroutine. Meter returns that, or nil for any other graph.
	Bind  func(g Graph, values map[string]string, m *meter.Meter) (Graph, error)
	Meter func(g Graph) *meter.Meter
	// Metered returns a copy of a graph that carries a meter, with its parameters unbound.
	Metered func(g Graph, m *meter.Meter) Graph
	// Cost returns that of a node as a step.
	Cost func(g Graph, node int) Cost
	// SchemaBytes returns the Bytes of some columns.
	SchemaBytes func(columns Schema) int
}

// Step is an operator's place in a job.
type Step[Schema any] struct {
	// In has each parent's columns, and Out those that the step gives. Unknown means that it has no schema.
	In      []Schema
	Out     Schema
	Unknown bool
	// Ends says, for each parent, whether it is a table and not a stream.
	Ends []bool
	// Scope is that of expressions over the first parent.
	Scope expr.Scope
}

// Strategies is what a stateful step allows. The zero value allows only what is always safe.
type Strategies[Schema any] struct {
	// Rollup has each shard do its part. What then crosses is States, or the step's own rows if that is nil.
	Rollup Choice
	States *Schema
	// Broadcast copies the last parent to every shard.
	Broadcast Choice
	// FirstIsTable means that it is also right on any part of its last parent's rows, given all of its first's.
	FirstIsTable bool
	// Whole says why a step with no key needs all rows.
	Whole string
	// Mixes means that it may give rows that come from a later parent alone.
	Mixes bool
	// Partial means that it is right on any part of the rows, since another pipeline finishes it.
	Partial bool
}

// Choice says whether a strategy is safe. If it would be but for something about this step, Why says what.
type Choice struct {
	Safe bool
	Why  string
}

// Timeline follows watermarks through one step of a stream. Parents are given by their positions.
type Timeline interface {
	// Ends reports whether a parent is a static table, and Has whether a column of one has a watermark.
	Ends(k int) bool
	Has(k int, column string) bool
	// Require notes that the step waits for a watermark, and refuses it if there is none.
	Require(k int, column string)
	// Pass gives the step the watermarks that all its streaming parents have, under new names.
	Pass(rename func(column string) []string)
	// Give gives it one of its own.
	Give(column string)
	// Endless refuses a step that could never emit, or whose state could grow for ever.
	Endless(fix, why string)
}

// Retention is what a step of a stream holds.
type Retention struct {
	// Saved means that it has state for a snapshot.
	Saved bool
	// Until has, for each parent, the column whose watermark lets a row go. It is empty if none does.
	Until []string
	// Span is how long after that time it may still hold the row.
	Span time.Duration
}
