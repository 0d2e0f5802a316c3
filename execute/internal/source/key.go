package source

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/partition"
)

// scattering is an input whose writers may put a row in any partition if its key is NULL or empty, as Kafka's clients do.
// Such rows are strays. They are sent to the shard where the partitioner would have put them, so that their group stays whole.
type scattering interface{ ScattersEmptyKeys() bool }

// shardOf returns the shard that is assigned a partition, or -1.
func (s *Source) shardOf(index int) int {
	return slices.IndexFunc(s.Task.Assignment, func(r partition.Range) bool { return r.First <= index && index < r.End })
}

// emptyKeyPartition returns the one in which the key belongs whose text is empty.
func (s *Source) emptyKeyPartition() int {
	declared := s.Step.Dataset.Source
	return partitioner.Named(declared.Partitioner)(nil, declared.Partitions)
}

// verifyKey fails unless each row of a partition belongs there, or is a stray that this job can take. It lists those in buf.
func (s *Source) verifyKey(buf *buffer, p *Partition, b *vec.Batch) error {
	buf.strays = buf.strays[:0]
	if buf.placer == nil {
		return nil
	}
	for row, place := range buf.placer.Place(b) {
		if int(place) == p.index {
			continue
		}
		key := buf.placer.Key.View(b).Cols
		input, says := s.input.(scattering)
		switch {
		case !says || !input.ScattersEmptyKeys() || len(vec.KeyText(nil, key, row)) > 0:
			return s.misplaced(p, int(place), key, row)
		case s.shardOf(int(place)) < 0:
			const cause = "partition %d of %q has a row with a NULL or empty key, whose group another node reads, in partition %d"
			return &connect.RowError{
				Cause: fmt.Sprintf(cause, p.index, s.Step.ID, place),
				Fix:   "have the producer give each record a key, or remove the source's key and partitioner and federate again",
			}
		}
		buf.strays = append(buf.strays, uint32(row))
	}
	return nil
}

// redirect sends the strays among the rows that count to their shard, and returns the other rows.
func (s *Source) redirect(buf *buffer, b *vec.Batch) (*vec.Batch, error) {
	if len(buf.strays) == 0 || s.driver.Redirect == nil {
		return b, nil
	}
	var own, strays []uint32
	for _, row := range b.Listed() {
		if _, isStray := slices.BinarySearch(buf.strays, row); isStray {
			strays = append(strays, row)
		} else {
			own = append(own, row)
		}
	}
	if len(strays) == 0 {
		return b, nil
	}
	return b.Only(own), s.driver.Redirect(s, s.shardOf(s.emptyKeyPartition()), buf.keep.View(b.Only(strays)))
}

// misplaced returns the error for a row of a partition whose key belongs in another.
func (s *Source) misplaced(p *Partition, place int, key []*vec.Vector, row int) error {
	partitioner := s.Step.Dataset.Source.Partitioner
	where := fmt.Sprintf("partition %d (%s) has a key that %s puts in partition %d", p.index, p.Name, partitioner, place)
	return FalseKey([]string{s.Step.ID}, where, key, row)
}

// FalseKey returns the error for a row that is not where its declared key puts it.
func FalseKey(sources []string, where string, cols []*vec.Vector, row int) error {
	return &connect.RowError{
		Cause: fmt.Sprintf("the declared key of %s is false: %s", phrase.Names(sources), where),
		Value: string(vec.KeyText(nil, cols, row)),
		Fix:   "correct the source's key and partitioner, or remove them so that the planner moves the rows",
	}
}
