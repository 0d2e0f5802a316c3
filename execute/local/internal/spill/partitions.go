package spill

import (
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
)

// Fanout is how many partitions rows are divided among. One that is still too large is divided again, by another hash.
const Fanout = 64

// Partitions is rows in a file of their own, divided by their hashes.
type Partitions struct {
	Runs [Fanout]*Run

	file        *File
	memory      *budget.Account
	least, most [Fanout]uint64 // of the hashes in each
	shares      []uint32
	sels        [][]uint32
}

// NewPartitions returns empty ones, whose buffers are counted in memory.
func (d *Disk) NewPartitions(schema graph.Schema, size Blocks, memory *budget.Account) *Partitions {
	p := &Partitions{file: d.NewFile(), memory: memory}
	for i := range p.Runs {
		p.Runs[i], p.least[i] = p.file.NewRun(schema, size), math.MaxUint64
	}
	return p
}

// Add takes the rows of b that count, with a hash for each.
func (p *Partitions) Add(b *vec.Batch, hashes []uint64) error {
	p.shares = keys.Shares(p.shares, hashes, Fanout)
	for i, share := range p.shares {
		p.least[share], p.most[share] = min(p.least[share], hashes[i]), max(p.most[share], hashes[i])
	}
	p.sels = b.Split(p.sels, Fanout, p.shares)
	some, bytes := *b, 0
	for i, run := range p.Runs {
		some.Sel = p.sels[i]
		if len(some.Sel) > 0 {
			if err := run.Append(&some); err != nil {
				return err
			}
		}
		if run.buffer != nil {
			bytes += run.buffer.Size()
		}
	}
	return p.memory.Hold(bytes)
}

// Flush ends the adding, and frees the buffers.
func (p *Partitions) Flush() error {
	defer p.memory.Release()
	for _, run := range p.Runs {
		if err := run.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// Close frees the space on disk.
func (p *Partitions) Close() error { return p.file.Close() }

// OneKey reports whether partition i has a single hash in all of some sets, so that dividing it again would be in vain.
func OneKey(i int, sets ...*Partitions) bool {
	least, most := uint64(math.MaxUint64), uint64(0)
	for _, p := range sets {
		least, most = min(least, p.least[i]), max(most, p.most[i])
	}
	return least == most
}
