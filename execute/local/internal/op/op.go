// Package op holds the operators of the local runner, each for one shard.
//
// An operator takes batches, takes bounds, and exports and imports its state by
// logical key. Batch and stream share them: a batch is a stream whose only bound is
// its end. No operator is safe for concurrent use, though some share a part that is.
package op

import (
	"fmt"
	"math"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Receiver takes the rows of one parent.
type Receiver interface {
	// Push takes a batch that has at least one row, and keeps nothing of it.
	Push(b *vec.Batch) error
	// Advance takes bounds, which never go back. After the end, nothing more comes.
	Advance(t Bounds) error
}

// Operator has a Receiver for each of its parents.
type Operator interface {
	Port(parent int) Receiver
}

// Stateful is an Operator with something to save in a snapshot. Its state is tables
// of rows. Table k holds the keys of parent k, under their own names.
type Stateful interface {
	Tables() int
	StateSchema(table int) graph.Schema
	Export(table int, emit func(*vec.Batch) error) error
	Import(table int, b *vec.Batch) error
}

// Flusher is the partial half of a roll-up. It saves nothing, but sends on all that it holds.
type Flusher interface {
	Flush() error
}

// NoBound is the bound of a column about which nothing is promised.
const NoBound = math.MinInt64

// Bounds promise that no later row has an older value in some columns. They are immutable.
type Bounds struct {
	End bool    // there is no later row
	At  []int64 // by column; if it is short, the rest have NoBound
}

// Of returns the bound of column i, or of none if i is negative.
func (t Bounds) Of(i int) int64 {
	switch {
	case t.End:
		return math.MaxInt64
	case i < 0 || i >= len(t.At):
		return NoBound
	}
	return t.At[i]
}

// Pick returns the bounds of some columns, in a new order.
func (t Bounds) Pick(columns []int) Bounds {
	if t.End {
		return t
	}
	at := make([]int64, len(columns))
	for i, c := range columns {
		at[i] = t.Of(c)
	}
	return Bounds{At: at}
}

// Least returns what holds of the rows of several senders, which have n columns.
func Least(senders []Bounds, n int) Bounds {
	least := Bounds{End: true, At: make([]int64, n)}
	for c := range least.At {
		least.At[c] = math.MaxInt64
	}
	for _, t := range senders {
		least.End = least.End && t.End
		for c := range least.At {
			least.At[c] = min(least.At[c], t.Of(c))
		}
	}
	return least
}

// Env is what an operator is made from, besides its declaration.
type Env struct {
	In   []graph.Schema // of the batches from each parent
	Out  graph.Schema
	Next Receiver

	Stream    bool
	BatchRows int
	Memory    *Account
	// Withhold, after a reset, is the latest time of the rows that the step has missed.
	// It gives nothing that would have needed them. Otherwise it is NoBound.
	Withhold int64
	// HadEnded tells a custom step that an earlier run has given what it gives at the end.
	HadEnded bool

	Declared   []graph.Function
	Functions  map[string]eval.Host
	Aggregates map[string]agg.Host
}

func (e Env) scope() expr.Scope { return logic.Scope(e.In[0], e.Declared) }

func (e Env) compiler() eval.Compiler { return eval.Compiler{Schema: e.In[0], Hosts: e.Functions} }

// condition compiles a condition on the rows of the first parent.
func (e Env) condition(text string) (eval.Func, error) {
	parsed, err := expr.Parse(text)
	if err == nil {
		parsed, err = e.scope().CheckCondition(parsed)
	}
	if err != nil {
		return nil, err
	}
	return e.compiler().Compile(parsed)
}

// inBatches calls f with the numbers of some rows, a batch's worth at a time.
func (e Env) inBatches(rows []uint32, f func([]uint32) error) error {
	for ; len(rows) > 0; rows = rows[min(len(rows), e.BatchRows):] {
		if err := f(rows[:min(len(rows), e.BatchRows)]); err != nil {
			return err
		}
	}
	return nil
}

// inSpans is inBatches for the numbers below n.
func (e Env) inSpans(n int, f func([]uint32) error) error {
	var rows []uint32
	for first := 0; first < n; first += e.BatchRows {
		rows = vec.Span(rows, first, min(first+e.BatchRows, n))
		if err := f(rows); err != nil {
			return err
		}
	}
	return nil
}

// Budget is the memory of a job.
type Budget struct {
	Limit   int64
	Profile string
	used    atomic.Int64
}

// Used returns the bytes that the job's operators hold.
func (b *Budget) Used() int64 { return b.used.Load() }

// Account is one holder's share of a Budget.
type Account struct {
	Budget *Budget
	held   int
}

// OverBudget is the error of an operator that holds more than its job has left.
type OverBudget struct{ *Budget }

func (o OverBudget) Error() string {
	return fmt.Sprintf("it needs more memory than the %s of profile %q; give the job a profile with more, "+
		"or have the step hold less: filter first, group by less, put a join's smaller side on the right, or keep its checkpoint on disk",
		phrase.Bytes(o.Limit), o.Profile)
}

// Hold notes how many bytes the holder has now, and fails if that takes the job past its limit.
func (a *Account) Hold(bytes int) error {
	grown := bytes - a.held
	a.held = bytes
	if grown != 0 && a.Budget.used.Add(int64(grown)) > a.Budget.Limit && grown > 0 {
		return OverBudget{a.Budget}
	}
	return nil
}

// Another returns a new Account in the same Budget.
func (a *Account) Another() *Account { return &Account{Budget: a.Budget} }

func typesOf(schema graph.Schema) []value.Type {
	types := make([]value.Type, len(schema))
	for i, c := range schema {
		types[i] = value.Type(c.Type)
	}
	return types
}
