package relay

import (
	"github.com/pipeplan/pipeplan/execute/internal/vec"
	"github.com/pipeplan/pipeplan/internal/partitioner"
	"github.com/pipeplan/pipeplan/internal/value"
	"github.com/pipeplan/pipeplan/partition"
)

// partitions returns the partition of each row, or nil if the source has no known key.
func partitions(b *vec.Batch, source partition.Source) []int {
	place := partitioner.Named(source.Partitioner)
	if place == nil {
		return nil
	}
	columns := make([]*vec.Vector, len(source.Key))
	for i, name := range source.Key {
		columns[i] = b.Cols[b.Schema.Index(name)]
	}
	var text []byte
	places := make([]int, b.N)
	for row := range places {
		text = text[:0]
		for i, c := range columns {
			if i > 0 {
				text = append(text, partitioner.Separator)
			}
			if c.Type.Kind() == value.Float64 && !c.IsNull(row) {
				text = value.AppendFloat(text, value.KeyFloat(c.Floats[row]))
			} else {
				text = c.Format(text, row)
			}
		}
		places[row] = place(text, source.Partitions)
	}
	return places
}

// taken reports whether this duplicate of a pipeline reads a partition.
func taken(source partition.Source, p int) bool {
	if source.Take == nil {
		return true
	}
	size, extra := source.Partitions/source.Take.Of, source.Partitions%source.Take.Of
	first := func(shard int) int { return shard*size + min(shard, extra) }
	return first(source.Take.Shard) <= p && p < first(source.Take.Shard+1)
}
