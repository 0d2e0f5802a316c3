package op

import (
	"errors"
	"math/rand/v2"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
	"github.com/pipeplan/pipeplan/graph"
)

// This file is a join whose table does not fit. Both sides go to partitions by key, and each pair of those
// is a join of its own, which may spill again. The rows of one key that do not fit are taken a piece at a time.

// joinPartitioner divides one side of a join.
type joinPartitioner struct {
	*partitioner
	side *joinSide
}

func newJoinPartitioner(e Env, side *joinSide, hasher keys.Hasher) *joinPartitioner {
	return &joinPartitioner{partitioner: e.newPartitioner(side.Schema, hasher), side: side}
}

// add scatters the rows with a NULL in their key. They match nothing, and together might be a hot key.
func (p *joinPartitioner) add(b *vec.Batch) error {
	keyCols := p.side.keys(b)
	p.hashes = p.hasher.Hash(p.hashes, keyCols, b.Rows())
	for _, col := range keyCols {
		for i, null := range col.Nulls {
			if null {
				p.hashes[i] = rand.Uint64()
			}
		}
	}
	return p.Add(b, p.hashes)
}

// finishSpilled joins a shard's rows on that shard, since later steps may rely on where they are. But a row of
// the table that is given alone has no shard, and needs all its partners, so then the last shard does it all.
func (j *HashJoin) finishSpilled() error {
	table, own := j.Table, j.spilled
	if err := own.Flush(); err != nil {
		return err
	}
	if !j.givesTableRows() {
		if err := j.joinPartitions(table.spilled, []*joinPartitioner{own}); err != nil {
			return err
		}
		own = nil
	}
	if !table.leave(nil, own) {
		return nil
	}
	if own != nil {
		if err := j.joinPartitions(table.spilled, table.probes); err != nil {
			return err
		}
	}
	return table.release()
}

// joinPartitions closes the probing ones when it is done.
func (j *HashJoin) joinPartitions(table *joinPartitioner, probes []*joinPartitioner) error {
	for i, tableRun := range table.Runs {
		var probeRuns []*spill.Run
		for _, p := range probes {
			if p.Runs[i].Rows() > 0 {
				probeRuns = append(probeRuns, p.Runs[i])
			}
		}
		var err error
		switch {
		case tableRun.Rows() == 0 && !j.keepsUnmatched(j.probe), len(probeRuns) == 0 && !j.keepsUnmatched(1-j.probe):
		case spill.OneKey(i, table.Partitions):
			err = j.joinInPieces(tableRun, probeRuns)
		default:
			err = j.joinRuns(tableRun, probeRuns)
		}
		if err != nil {
			return err
		}
	}
	var faults []error
	for _, p := range probes {
		faults = append(faults, p.Close())
	}
	return errors.Join(faults...)
}

// part returns a join like j, with an empty table of its own.
func (j *HashJoin) part() *HashJoin { return newHashJoin(j.joinShape, j.another(), 1-j.probe) }

// seal readies a part for the rows that it is to look up.
func (j *HashJoin) seal() error {
	if err := j.Table.Seal(1, serially); err != nil {
		return err
	}
	j.prepare()
	return nil
}

func (j *HashJoin) replayAll(runs []*spill.Run, to func(*vec.Batch) error) error {
	for _, run := range runs {
		if err := j.replay(run, to); err != nil {
			return err
		}
	}
	return nil
}

func (j *HashJoin) joinRuns(table *spill.Run, probes []*spill.Run) error {
	part := j.part()
	if err := j.replay(table, part.Table.add); err != nil {
		return err
	}
	if err := part.seal(); err != nil {
		return err
	}
	if err := j.replayAll(probes, part.lookUp); err != nil {
		return err
	}
	return part.finish()
}

// joinInPieces looks all the probing rows up in each piece of the table. What depends on whether
// one has a partner in any of them waits until the end.
func (j *HashJoin) joinInPieces(table *spill.Run, probes []*spill.Run) error {
	var paired bitmap
	memory := j.Memory.Another(budget.Buffer)
	defer memory.Release()
	if j.givesProbeRows() {
		rows := 0
		for _, run := range probes {
			rows += run.Rows()
		}
		if err := memory.Hold(rows / 8); err != nil {
			return err
		}
		paired = make(bitmap, rows/64+1)
	}
	piece := j.part()
	err := j.replay(table, func(b *vec.Batch) error {
		if kept, err := piece.Table.keep(b); kept || err != nil {
			return err
		}
		if err := piece.joinPiece(probes, paired); err != nil {
			return err
		}
		piece = j.part()
		return piece.Table.add(b) // An empty table takes any batch.
	})
	if err == nil {
		err = piece.joinPiece(probes, paired)
	}
	if err != nil || paired == nil {
		return err
	}
	first := 0
	return j.replayAll(probes, func(b *vec.Batch) error {
		var due []uint32
		for row := range b.N {
			if paired.has(first+row) == (j.kind == graph.SemiJoin) {
				due = append(due, uint32(row))
			}
		}
		first += b.N
		return j.alone(j.probe, b, due)
	})
}

// joinPiece gives pairs, and the table's rows that are due alone.
// It notes in paired, unless that is nil, the probing rows that found a partner.
func (j *HashJoin) joinPiece(probes []*spill.Run, paired bitmap) error {
	if err := j.seal(); err != nil {
		return err
	}
	first := 0
	err := j.replayAll(probes, func(b *vec.Batch) error {
		if paired == nil {
			return j.lookUp(b)
		}
		for row, head := range j.heads(b) {
			found, err := j.match(b, row, head)
			if err != nil {
				return err
			}
			if found {
				paired.set(first + row)
			}
		}
		first += b.N
		return j.give(b)
	})
	if err != nil {
		return err
	}
	return j.finish()
}

type bitmap []uint64

func (b bitmap) set(i int)      { b[i/64] |= 1 << (i % 64) }
func (b bitmap) has(i int) bool { return b[i/64]&(1<<(i%64)) != 0 }
