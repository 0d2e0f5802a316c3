package keys

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/partition"
)

// Placer applies a named partitioner to keys, remembering the latest ones.
type Placer struct {
	Key    *vec.Projection
	place  partitioner.Func
	count  int
	seen   *Table
	places []uint32 // by number in seen
	result []uint32
	text   []byte
}

// NewPlacer returns a Placer for batches of a schema, by the key of a source with a named partitioner.
func NewPlacer(schema graph.Schema, source partition.Source) (*Placer, error) {
	key, err := vec.Pick(schema, source.Key)
	if err != nil {
		return nil, err
	}
	return &Placer{Key: key, place: partitioner.Named(source.Partitioner), count: source.Partitions, seen: NewTable(Types(key.Schema))}, nil
}

// Place returns the partition of each row that counts. The result lasts until the next call.
func (p *Placer) Place(b *vec.Batch) []uint32 {
	cols, n := p.Key.Dense(b).Cols, b.Rows()
	if p.seen.Len() > 1<<17 {
		p.seen.Reset()
		p.places = p.places[:0]
	}
	p.result = vec.Resize(p.result, n)
	for i, g := range p.seen.Find(cols, n) {
		if int(g) == len(p.places) {
			p.text = vec.KeyText(p.text[:0], cols, i)
			p.places = append(p.places, uint32(p.place(p.text, p.count)))
		}
		p.result[i] = p.places[g]
	}
	return p.result
}
