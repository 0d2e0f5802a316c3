package enginehost

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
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
		text = vec.KeyText(text[:0], columns, row)
		places[row] = place(text, source.Partitions)
	}
	return places
}

// taken reports whether a job reads a partition of the source at step s, which a duplicate may not.
func taken(job plan.Job, s, p int) bool {
	for _, stage := range job.Stages {
		for _, task := range stage.Tasks {
			if task.Step == s && job.Steps[s].Dataset.Source.Take != nil {
				return slices.ContainsFunc(task.Assignment, func(r partition.Range) bool { return r.First <= p && p < r.End })
			}
		}
	}
	return true
}
