// Package op holds the operators of the local runner, each for one shard.
//
// An operator takes batches, takes watermarks, and exports and imports its state by
// logical key. Batch and stream share them: a batch is a stream whose only watermark is
// its end. No operator is safe for concurrent use, though some share a part that is.
//
// In a batch job, each that holds rows is wrapped in one that goes to disk when its reservation of memory is refused.
package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Receiver takes the rows of one parent.
type Receiver interface {
	// Push takes a batch that has at least one row, and keeps nothing of it.
	Push(b *vec.Batch) error
	// Advance takes watermarks, which never go back. After the end, nothing more comes.
	Advance(t Watermarks) error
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

// Flusher can send on all that it holds. The partial half of a roll-up does that in place of saving it.
type Flusher interface {
	Flush() error
}

// Env is what an operator is made from, besides its declaration.
type Env struct {
	Op   logic.Operator
	In   []graph.Schema // of the batches from each parent
	Out  graph.Schema
	Next Receiver

	Stream bool
	// A batch has at most BatchRows. Unless that is one, it should have at most BatchBytes when it is flat.
	BatchRows, BatchBytes int
	// Memory is resident in a stream, and otherwise spillable.
	Memory *budget.Account
	Disk   *spill.Disk
	Halt   *halt.Signal
	// Missed says what a reset has left it without.
	Missed *Horizon
	// HadEnded tells a custom step that its Finish already ran before the restart.
	HadEnded bool

	Declared   []graph.Function
	Functions  map[string]eval.Host
	Aggregates map[string]agg.Host
}

func (e Env) scope() expr.Scope { return logic.Scope(e.In[0], e.Declared) }

func (e Env) compiler() eval.Compiler {
	return eval.Compiler{Schema: e.In[0], Hosts: e.Functions, Limits: eval.Limits{BatchBytes: e.BatchBytes, Memory: e.Memory, Halt: e.Halt}}
}

// conditions checks the operator's, on the rows of its first parent.
func (e Env) conditions() (checked []*expr.Expr, err error) {
	for _, condition := range e.Op.Parsed().Conditions {
		x, err := e.scope().CheckCondition(condition.Expr)
		if err != nil {
			return nil, err
		}
		checked = append(checked, x)
	}
	return checked, nil
}

// inBatches calls f with the numbers of some rows, a batch's worth at a time.
func (e Env) inBatches(rows []uint32, f func([]uint32) error) error {
	return e.inBatchesOf(&vec.Batch{}, rows, f)
}

// inBatchesOf is inBatches for rows that are to be copied from b, and so minds their bytes too.
func (e Env) inBatchesOf(b *vec.Batch, rows []uint32, f func([]uint32) error) error {
	for len(rows) > 0 && !e.Halt.Raised() {
		n := b.Fitting(rows[:min(len(rows), e.BatchRows)], e.BatchBytes)
		if err := f(rows[:n]); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return e.Halt.Err()
}

// inSpans is inBatches for the numbers below n.
func (e Env) inSpans(n int, f func([]uint32) error) error {
	var rows []uint32
	for first := 0; first < n && !e.Halt.Raised(); first += e.BatchRows {
		rows = vec.Span(rows, first, min(first+e.BatchRows, n))
		if err := f(rows); err != nil {
			return err
		}
	}
	return e.Halt.Err()
}
