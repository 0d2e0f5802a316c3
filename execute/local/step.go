package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Step implements the custom nodes of one kind.
type Step struct {
	// Version must equal the one that a node declares.
	Version string
	// New starts the step on one shard. The context ends with the job.
	New func(context.Context, StepRequest) (Processor, error)
}

// StepRequest describes a custom node to its implementation.
type StepRequest struct {
	Node   string
	Config json.RawMessage
	// Parents are the schemas of the batches that it gets, and Schema is that of those it must emit.
	Parents []graph.Schema
	Schema  graph.Schema
	Shard   int
}

// Processor is a custom step on one shard, and is used by one goroutine at a time. It
// sees all the rows of a key if the node is keyed, and all rows if it is global, in no
// promised order. If it is also an io.Closer, it is closed when the job ends, however that is.
//
// Emit sends a batch on, and keeps nothing of it. Return its error.
type Processor interface {
	// Process takes some rows of one of the node's parents.
	Process(ctx context.Context, parent int, rows *column.Batch, emit func(*column.Batch) error) error
	// Finish is called once all its parents have ended. It is all that a node with no parent does.
	Finish(ctx context.Context, emit func(*column.Batch) error) error
}

// Saver is a [Processor] whose state can be put in a snapshot, which a keyed or global
// step in a stream must be. A key is the values of the node's key columns, as
// [column.Batch.Row] gives them; a global step's is empty.
type Saver interface {
	// Export calls save for each key that has state.
	Export(save func(key []any, state []byte) error) error
	// Import is given each saved state of this shard's keys, before any rows. The shards may be others than at Export.
	Import(key []any, state []byte) error
}

// customStep is the operator of a Processor.
type customStep struct {
	op.Env
	ctx        context.Context
	declared   graph.Custom
	processor  Processor
	parents    []*vec.Projection
	preserved  [][]int // by parent and column: where that parent has it, or -1
	watermarks []op.Watermarks
	rows       []uint32
	emitErr    error // kept, in case the Processor drops it
}

func (r *Executor) newCustom(ctx context.Context, e op.Env, step plan.Step, shard int) (op.Operator, error) {
	declared := step.Op.(graph.Custom)
	ports := max(len(e.In), 1)
	c := &customStep{Env: e, ctx: ctx, declared: declared, watermarks: make([]op.Watermarks, ports), preserved: make([][]int, ports)}
	for k, in := range e.In {
		all, err := vec.Project(in, in)
		if err != nil {
			return nil, err
		}
		c.parents = append(c.parents, all)
		for _, out := range e.Out {
			at := -1
			if declared.State == graph.Stateless && slices.Contains(declared.Preserves, out.Name) {
				at = in.Index(out.Name)
			}
			c.preserved[k] = append(c.preserved[k], at)
		}
	}
	var err error
	c.processor, err = r.config.Steps[declared.Kind].New(ctx, StepRequest{step.ID, declared.Config, e.In, e.Out, shard})
	if err != nil || c.processor == nil {
		return nil, errors.Join(errors.New("its implementation did not start"), err)
	}
	if _, saves := c.processor.(Saver); e.Stream && len(e.In) > 0 && declared.State != graph.Stateless && !saves {
		return nil, errors.Join(errors.New("it keeps state in a stream, and its Processor is not a Saver; add Export and Import, or declare it stateless"), c.Close())
	}
	return c, nil
}

func (c *customStep) Port(k int) op.Receiver {
	return op.Funcs{
		OnPush: func(b *vec.Batch) error {
			c.HadEnded = false
			return c.outcome(c.processor.Process(c.ctx, k, (*column.Batch)(vec.Seal(c.parents[k].Dense(b))), c.emit))
		},
		OnAdvance: func(t op.Watermarks) error {
			c.watermarks[k] = t.Pick(c.preserved[k])
			t = op.Least(c.watermarks, len(c.Out))
			if t.End && !c.HadEnded {
				if err := c.outcome(c.processor.Finish(c.ctx, c.emit)); err != nil {
					return err
				}
			}
			return c.Next.Advance(t)
		},
	}
}

func (c *customStep) outcome(err error) error {
	if c.emitErr != nil {
		return c.emitErr
	}
	return fromHost(err)
}

func (c *customStep) emit(rows *column.Batch) error {
	if rows == nil || c.emitErr != nil {
		return c.emitErr
	}
	b := (*vec.Sealed)(rows).Open()
	if !slices.Equal(b.Schema, c.Out) {
		c.emitErr = fmt.Errorf("it emitted (%s) where it declares (%s); make them agree", b.Schema, c.Out)
	}
	for first := 0; first < b.N && c.emitErr == nil; first += c.BatchRows {
		some := b
		if b.N > c.BatchRows {
			c.rows = vec.Span(c.rows, first, min(first+c.BatchRows, b.N))
			some = b.Only(c.rows)
		}
		c.emitErr = c.Next.Push(some)
	}
	return c.emitErr
}

func (c *customStep) Close() error {
	if closer, ok := c.processor.(io.Closer); ok {
		return fromHost(closer.Close())
	}
	return nil
}

func (c *customStep) Tables() int { return 1 }

// StateSchema is the key, and then the state. No real column has no name.
func (c *customStep) StateSchema(int) graph.Schema {
	return append(logic.Pick(c.In[0], c.declared.Key), graph.Column{Type: graph.String()})
}

func (c *customStep) Export(_ int, emit func(*vec.Batch) error) error {
	if op.Least(c.watermarks, 0).End { // Finish has given its state as rows, and a restart must not give them again.
		return nil
	}
	rows := column.NewBatch(c.StateSchema(0))
	err := c.processor.(Saver).Export(func(key []any, state []byte) error {
		if err := rows.AppendRow(append(slices.Clip(key), state)...); err != nil {
			return fmt.Errorf("its Export gave a key that is not one of (%s): %w", logic.Pick(c.In[0], c.declared.Key), err)
		}
		return nil
	})
	if err != nil || rows.Len() == 0 {
		return fromHost(err)
	}
	return emit((*vec.Sealed)(rows).Open())
}

func (c *customStep) Import(_ int, b *vec.Batch) error {
	rows, last := (*column.Batch)(vec.Seal(b)), len(b.Cols)-1
	for i := range b.Rows() {
		if err := c.processor.(Saver).Import(rows.Row(b.Row(i))[:last], slices.Clone(b.Cols[last].Text(b.Row(i)))); err != nil {
			return fromHost(err)
		}
	}
	return nil
}
