package keys

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Placer applies a named partitioner to keys, remembering the latest ones.
type Placer struct {
	place  partitioner.Func
	count  int
	seen   *Table
	places []uint32 // by number in seen
	result []uint32
	text   []byte
}

// NewPlacer returns a Placer for keys of these types among count partitions.
func NewPlacer(types []value.Type, place partitioner.Func, count int) *Placer {
	return &Placer{place: place, count: count, seen: NewTable(types)}
}

// Place returns the partition of each of n rows. The result lasts until the next call.
func (p *Placer) Place(cols []*vec.Vector, n int) []uint32 {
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
