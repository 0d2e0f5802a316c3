package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
)

// Fewer groups than leastClustered fit the processor's cache anyway. With more than mostClustered,
// the rows that wait for one region seldom share a line of it.
const (
	leastClustered = 40_000
	mostClustered  = 1_000_000
	regionCount    = 32
	// regionBytes is how much waits for one region. Text, whose room doubles, may take twice that.
	regionBytes        = 320 << 10
	mostClusteredBytes = 2 * regionCount * regionBytes
)

// clusters holds rows back by the region of a table that their keys are in, and adds those of one region together.
// Groups are numbered as they come, so a region's keys and states lie together too, and stay in the cache for a batch.
// A nil one holds nothing.
type clusters struct {
	table *keys.Table
	calls *calls
	keys  [regionCount]keys.Packed
	rows  [regionCount]*vec.Batch // with only the columns that the calls read

	regions []uint32
	sels    [][]uint32
}

func newClusters(table *keys.Table, calls *calls, schema graph.Schema) *clusters {
	const spareRows = 256 // for the batch that fills a region
	c := &clusters{table: table, calls: calls}
	room := regionBytes/(8*(table.KeyWords()+len(calls.reads))) + spareRows
	for region := range regionCount {
		c.keys[region], c.rows[region] = make(keys.Packed, 0, room*table.KeyWords()), vec.NewBatch(schema)
		for _, at := range calls.reads {
			c.rows[region].Cols[at].Reserve(room)
		}
	}
	return c
}

// add takes a batch that has no selection, with its keys.
func (c *clusters) add(b *vec.Batch, keyCols []*vec.Vector) error {
	c.regions = c.table.Deal(c.regions, c.keys[:], keyCols, b.N)
	c.sels = b.Split(c.sels, regionCount, c.regions)
	for region, sel := range c.sels {
		if len(sel) == 0 {
			continue
		}
		rows, bytes := c.rows[region], 8*len(c.keys[region])
		rows.N += len(sel)
		for _, at := range c.calls.reads {
			rows.Cols[at].Append(b.Cols[at], sel)
			bytes += 8*rows.N + len(rows.Cols[at].Bytes)
		}
		if bytes > regionBytes {
			if err := c.send(region); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *clusters) send(region int) error {
	rows := c.rows[region]
	if rows.N == 0 {
		return nil
	}
	groups := c.table.FindPacked(c.keys[region])
	err := c.calls.update(c.table.Len(), groups, rows, nil)
	rows.Reset()
	c.keys[region] = c.keys[region][:0]
	return err
}

func (c *clusters) drain() error {
	for region := 0; c != nil && region < regionCount; region++ {
		if err := c.send(region); err != nil {
			return err
		}
	}
	return nil
}

func (c *clusters) size() (bytes int) {
	for region := 0; c != nil && region < regionCount; region++ {
		bytes += c.rows[region].Size() + 8*cap(c.keys[region])
	}
	return bytes
}
