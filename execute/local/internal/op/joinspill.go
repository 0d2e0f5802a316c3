package op

import (
	"errors"
	"math/rand/v2"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/spill"
)

// This file is a join whose table does not fit. Both sides go to partitions by key, and each pair of those
// is a join of its own, which may spill again.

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
			err = j.joinHotKey(tableRun, probeRuns)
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
	return part.probeWith(probes)
}

// probeWith does the rest of a part whose table has all its rows.
func (j *HashJoin) probeWith(probes []*spill.Run) error {
	if err := j.seal(); err != nil {
		return err
	}
	if err := j.replayAll(probes, j.lookUp); err != nil {
		return err
	}
	return j.finish()
}
