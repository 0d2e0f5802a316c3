package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// admits reports whether an operator may take b into memory, given how much it may then need in all. It adds the rows
// to those that it has taken since it was empty. One that cannot spill always may. So may one that is empty,
// or else spilling might never end, and one that would need no more than a few batches.
func (e Env) admits(taken *int, b *vec.Batch, need int) bool {
	if e.Memory.Kind() != budget.Spillable {
		return true
	}
	small := *taken == 0 || *taken+b.Rows() <= e.BatchRows && need <= 2*e.BatchBytes
	*taken += b.Rows()
	return e.Memory.Reserve(need) || small
}

// another returns the environment of a further operator of the same step, with an account of its own.
func (e Env) another() Env {
	e.Memory = e.Memory.Another(e.Memory.Kind())
	return e
}

// blocks returns a size at which the buffers of a set of partitions fit an operator's share of the memory.
func (e Env) blocks() spill.Blocks {
	const least, most = 1 << 10, 256 << 10
	return spill.Blocks{Rows: e.BatchRows, Bytes: min(max(e.Memory.Budget.Share()/(2*spill.Fanout), least), most)}
}

// replay passes on the rows of a run.
func (e Env) replay(run *spill.Run, to func(*vec.Batch) error) error {
	for reader := run.Read(); !e.Halt.Raised(); {
		b, err := reader.Next()
		if b == nil {
			return err
		}
		if err := to(b); err != nil {
			return err
		}
	}
	return e.Halt.Err()
}

// partitioner divides rows among partitions on disk. Those with one hasher put equal keys in the same partition.
type partitioner struct {
	*spill.Partitions
	hasher  keys.Hasher
	hashes  []uint64
	keyCols []*vec.Vector
}

func (e Env) newPartitioner(schema graph.Schema, hasher keys.Hasher) *partitioner {
	return &partitioner{Partitions: e.Disk.NewPartitions(schema, e.blocks(), e.Memory.Another(budget.Buffer)), hasher: hasher}
}

// add takes the rows of b that count, with their keys, which are dense.
func (p *partitioner) add(b *vec.Batch, keyCols []*vec.Vector) error {
	p.keyCols = append(p.keyCols[:0], keyCols...)
	for c, col := range keyCols {
		if col.Type.Exact() && !col.Type.Wide() { // As decimals, 1.00 and 0.01 would have one hash, and could never be divided.
			p.keyCols[c] = &vec.Vector{Type: value.Of(value.Int64), Ints: col.Ints, Nulls: col.Nulls}
		}
	}
	p.hashes = p.hasher.Hash(p.hashes, p.keyCols, b.Rows())
	return p.Add(b, p.hashes)
}

// rowsOnly passes on rows and no watermark, for an operator that does only a part of its step's work.
func rowsOnly(push func(*vec.Batch) error) Receiver {
	return Funcs{OnPush: push, OnAdvance: func(Watermarks) error { return nil }}
}
