package op

import (
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/jsontext"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

type explode struct {
	Env
	array  int   // the parent's column
	copied []int // by column: the parent's that it is, or -1 for the element

	rows     []uint32 // of the parent's batch, one for each of the elements so far
	elements *vec.Vector
	out      *vec.Batch
}

// NewExplode returns an operator that gives a row for each element of a JSON array.
func NewExplode(e Env, declared graph.Explode) Operator {
	x := &explode{Env: e, array: e.In[0].Index(declared.Column), elements: vec.New(value.Of(value.String)), out: vec.NewBatch(e.Out)}
	for _, c := range e.Out {
		x.copied = append(x.copied, e.In[0].Index(c.Name))
	}
	return x
}

func (x *explode) Port(int) Receiver          { return x }
func (x *explode) Advance(t Watermarks) error { return x.Next.Advance(t.Pick(x.copied)) }

func (x *explode) Push(b *vec.Batch) error {
	texts := b.Cols[x.array]
	for i := range b.Rows() {
		row := b.Row(i)
		if texts.IsNull(row) {
			continue
		}
		array, valid := jsontext.Parse(texts.Text(row))
		if !valid || !array.IsArray() {
			const cause = "it was given text that is not a JSON array"
			return &connect.RowError{Cause: cause, Value: string(texts.Text(row)), Fix: "filter such rows out first"}
		}
		for element := range array.Members() {
			if err := x.add(b, row, element); err != nil {
				return err
			}
		}
	}
	return x.give(b)
}

// add notes an element, and gives those so far once they fill a batch.
func (x *explode) add(b *vec.Batch, row int, element jsontext.Value) error {
	x.rows = append(x.rows, uint32(row))
	if element.IsNull() {
		x.elements.AppendNull()
	} else {
		x.elements.Bytes = element.AppendText(x.elements.Bytes)
		x.elements.EndText()
	}
	if len(x.rows) < x.BatchRows && len(x.elements.Bytes) < x.BatchBytes {
		return nil
	}
	return x.give(b)
}

// give copies a row for each of its elements, so a long one takes several batches.
func (x *explode) give(b *vec.Batch) error {
	var copied vec.Batch
	for _, from := range x.copied {
		if from >= 0 {
			copied.Cols = append(copied.Cols, b.Cols[from])
		}
	}
	done := 0
	err := x.inBatchesOf(&copied, x.rows, func(some []uint32) error {
		for c, from := range x.copied {
			if from >= 0 {
				x.out.Cols[c].Gather(b.Cols[from], some)
			} else {
				x.out.Cols[c].Gather(x.elements, vec.Span(nil, done, done+len(some)))
			}
		}
		done, x.out.N = done+len(some), len(some)
		return x.Next.Push(x.out)
	})
	x.rows = x.rows[:0]
	x.elements.Reset()
	return err
}
