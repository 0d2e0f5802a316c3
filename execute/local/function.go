package local

import (
	"encoding"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/graph"
)

// Function implements a declared scalar function.
type Function struct {
	// Version must equal the declared one.
	Version string
	// Call computes it for one row of a batch that has a column for each argument,
	// NULLs included. It returns what [column.Batch.AppendRow] takes for the declared
	// type, or nil for NULL. It is called from several goroutines at once.
	Call func(args *column.Batch, row int) (any, error)
}

// Aggregate implements a declared aggregate function.
type Aggregate struct {
	// Version must equal the declared one. Partial states of another version are refused.
	Version string
	// New returns the state of a group that has no rows.
	New func() Accumulator
}

// Accumulator is the state of one group. It is marshalled to cross between shards and
// to be saved, and is unmarshalled only when new. Rows come in no promised order.
type Accumulator interface {
	// Update takes one row of a batch that has a column for each argument, NULLs included.
	Update(args *column.Batch, row int) error
	// Finish returns the result, as a [Function] does.
	Finish() (any, error)
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

// Merger is an [Accumulator] of an aggregate that is declared mergeable. However
// rows are divided among states, and in whatever order those are merged, the result
// must be the same. [CheckAggregate] tests that.
type Merger interface {
	// Merge takes the rows of another state from the same New.
	Merge(other Accumulator) error
}

// flowConfig returns the settings and the host's code, as the flow takes them.
func (r *Executor) flowConfig() flow.Config {
	c := flow.Config{
		BatchRows: r.config.BatchRows, QueueSize: r.config.QueueSize, TrustKeys: r.config.TrustKeys,
		Functions: map[string]eval.Host{}, Aggregates: map[string]agg.Host{}, Custom: r.newCustom,
	}
	for name, f := range r.config.Functions {
		c.Functions[name] = func(args []*vec.Vector, n int, out *vec.Vector) error {
			in, results := batchOf(args, n), batchOf([]*vec.Vector{out}, 0)
			for row := range n {
				result, err := f.Call(in, row)
				if err == nil {
					err = results.AppendRow(result)
				}
				if err != nil {
					return fmt.Errorf("function %s: %w", name, fromHost(err))
				}
			}
			return nil
		}
	}
	for name, a := range r.config.Aggregates {
		c.Aggregates[name] = agg.Host{Version: a.Version, New: func() agg.Accumulator {
			shared := &arguments{}
			return agg.NewObjects(func() agg.Object { return &hostState{create: a.New, state: a.New(), arguments: shared} })
		}}
	}
	return c
}

// batchOf shows vectors to the host.
func batchOf(cols []*vec.Vector, n int) *column.Batch {
	schema := make(graph.Schema, len(cols))
	for i, c := range cols {
		schema[i] = graph.Column{Name: fmt.Sprint(i + 1), Type: graph.Type(c.Type)}
	}
	return (*column.Batch)(vec.Seal(&vec.Batch{Schema: schema, Cols: cols, N: n}))
}

// arguments is the batch that all the groups of an aggregate are shown.
type arguments struct{ batch *column.Batch }

// hostState is an Accumulator as an [agg.Object].
type hostState struct {
	*arguments
	create func() Accumulator
	state  Accumulator
	used   bool
}

func (h *hostState) Update(args []*vec.Vector, row int) (int, error) {
	if row == 0 { // Rows come in order, so this is a new batch.
		n := 1
		if len(args) > 0 {
			n = args[0].Len()
		}
		h.batch = batchOf(args, n)
	}
	h.used = true
	return 0, fromHost(h.state.Update(h.batch, row))
}

func (h *hostState) Export(dst []byte) ([]byte, error) {
	state, err := h.state.MarshalBinary()
	return append(dst, state...), fromHost(err)
}

// Merge of an aggregate that is not mergeable only ever restores a group that is new.
func (h *hostState) Merge(state []byte) error {
	other := h.create()
	if err := other.UnmarshalBinary(append([]byte{}, state...)); err != nil {
		return fromHost(err)
	}
	if h.used {
		return fromHost(h.state.(Merger).Merge(other))
	}
	h.state, h.used = other, true
	return nil
}

func (h *hostState) Finish(out *vec.Vector) error {
	result, err := h.state.Finish()
	if err != nil {
		return fromHost(err)
	}
	if err := batchOf([]*vec.Vector{out}, out.Len()).AppendRow(result); err != nil {
		return fromHost(fmt.Errorf("the Finish of its aggregate gave what is not the declared %s: %w", out.Type, err))
	}
	return nil
}
