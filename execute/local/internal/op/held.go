package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// heldBatches is copies of some batches. They keep codes as codes, and so keep alive dictionaries that may be far larger.
type heldBatches struct {
	batches    []*vec.Batch
	rows       int
	bytes      int // of the copies
	dicts      map[*vec.Vector]bool
	extraBytes int // of the dictionaries, and of the vectors themselves
}

func copyOf(b *vec.Batch, schema graph.Schema) *vec.Batch {
	kept := vec.NewBatch(schema)
	kept.Gather(b)
	return kept
}

// add takes charge of a copy.
func (h *heldBatches) add(kept *vec.Batch) {
	const vectorBytes = 192 // besides its rows
	h.batches = append(h.batches, kept)
	h.rows += kept.N
	h.bytes += kept.Size()
	h.extraBytes += vectorBytes * len(kept.Cols)
	for _, col := range kept.Cols {
		if col.Dict == nil || h.dicts[col.Dict] {
			continue
		}
		if h.dicts == nil {
			h.dicts = map[*vec.Vector]bool{}
		}
		h.dicts[col.Dict] = true
		h.extraBytes += col.Dict.Size()
	}
}

// drain passes on the batches, and frees each as it goes.
func (h *heldBatches) drain(to func(*vec.Batch) error) error {
	batches := h.batches
	*h = heldBatches{}
	for i, b := range batches {
		batches[i] = nil
		if err := to(b); err != nil {
			return err
		}
	}
	return nil
}
