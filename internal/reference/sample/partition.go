package sample

import (
	"crypto/sha256"
	"strings"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// Table is the data at one URI.
type Table struct {
	Schema     graph.Schema
	Partitions [][]reference.Row
}

// Tables generates ways to put the inputs' rows in partitions, by URI, that are
// true to the spec's sources. Rows keep their order, and a partition may be empty.
func Tables(spec plan.Spec, inputs map[string][]reference.Row) *rapid.Generator[map[string]Table] {
	return rapid.Custom(func(t *rapid.T) map[string]Table {
		var ops []graph.Input
		declared := map[string]partition.Source{}
		for i := range spec.Graph.Len() {
			n := spec.Graph.Node(i)
			if op, ok := n.Op.(graph.Input); ok {
				ops = append(ops, op)
				if spec.Sources[n.ID].Partitions > 0 {
					declared[op.URI] = spec.Sources[n.ID]
				}
			}
		}
		tables := map[string]Table{}
		for _, op := range ops {
			source, count := declared[op.URI], 1+draw.Below(t, 4)
			if source.Partitions > 0 {
				count = source.Partitions
			}
			table, used := Table{op.Schema, make([][]reference.Row, count)}, make([]int, count)
			for p := range used {
				used[p] = draw.From(t, p, p, p, draw.Below(t, count))
			}
			for _, row := range inputs[op.URI] {
				p := Place(source, op.Schema, row)
				if len(source.Key) == 0 {
					p = draw.From(t, used...)
				}
				table.Partitions[p] = append(table.Partitions[p], row)
			}
			tables[op.URI] = table
		}
		return tables
	})
}

// Place returns the partition of a row by a source's key, or 0 if it has none.
func Place(source partition.Source, schema graph.Schema, row reference.Row) int {
	if len(source.Key) == 0 {
		return 0
	}
	var texts []string
	for _, name := range source.Key {
		i := schema.Index(name)
		v := row[i]
		v.Float = value.KeyFloat(v.Float)
		texts = append(texts, value.Format(v, value.Type(schema[i].Type)))
	}
	key := strings.Join(texts, string(rune(partitioner.Separator)))
	if known := partitioner.Named(source.Partitioner); known != nil {
		return known([]byte(key), source.Partitions)
	}
	return int(sha256.Sum256([]byte(source.Partitioner + key))[0]) % source.Partitions
}
