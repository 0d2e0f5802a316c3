package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
)

// Fewer groups than leastClustered fit the processor's cache anyway. With more than mostClustered,
// the rows that wait for one region seldom share a line of it.
const (
	leastClustered     = 40_000
	mostClustered      = 1_000_000
	regionBits         = 5
	regionRows         = 4096
	mostClusteredBytes = 16 << 20
)

// clusters holds rows back by the region of a table that their keys are in, and gives on those of one region together.
// Groups are numbered as they come, so a region's keys and states lie together too, and stay in the cache for a batch.
// A nil one holds nothing.
type clusters struct {
	give    func(*vec.Batch) error
	waiting [1 << regionBits]*vec.Batch
	regions []uint32
	sels    [][]uint32
}

// add takes a batch that has no selection, with its keys.
func (c *clusters) add(b *vec.Batch, table *keys.Table, keyCols []*vec.Vector) error {
	c.regions = table.Regions(c.regions, keyCols, b.N, regionBits)
	c.sels = b.Split(c.sels, len(c.waiting), c.regions)
	for region, sel := range c.sels {
		if c.waiting[region] == nil {
			c.waiting[region] = vec.NewBatch(b.Schema)
		}
		rows := c.waiting[region]
		if rows.N+len(sel) > regionRows || rows.Used() > mostClusteredBytes/len(c.waiting)/2 {
			if err := c.send(rows); err != nil {
				return err
			}
		}
		rows.Append(b.Only(sel))
	}
	return nil
}

func (c *clusters) send(rows *vec.Batch) error {
	if rows == nil || rows.N == 0 {
		return nil
	}
	defer rows.Reset()
	return c.give(rows)
}

func (c *clusters) drain() error {
	for region := 0; c != nil && region < len(c.waiting); region++ {
		if err := c.send(c.waiting[region]); err != nil {
			return err
		}
	}
	return nil
}

func (c *clusters) size() (bytes int) {
	for region := 0; c != nil && region < len(c.waiting); region++ {
		if rows := c.waiting[region]; rows != nil {
			bytes += rows.Size()
		}
	}
	return bytes
}
