package source

import (
	"context"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// buffer is what one worker needs to read one source.
type buffer struct {
	batch               *column.Batch
	keep                *vec.Projection
	placer              *keys.Placer // if the key is checked
	onTime, late, ahead []uint32
}

func (s *Source) buffer(worker int) (_ *buffer, err error) {
	if s.buffers[worker] != nil {
		return s.buffers[worker], nil
	}
	b := &buffer{batch: column.NewBatch(s.columns)}
	if b.keep, err = vec.Project(s.columns, s.Step.Schema); err == nil && s.checkKey {
		b.placer, err = keys.NewPlacer(s.columns, s.Step.Dataset.Source)
	}
	s.buffers[worker] = b
	return b, err
}

// Claim returns a partition of a table for a worker, or nil: the first of its own shard's, if there is one. The lock is held.
func (s *Source) Claim(worker int) (found *Partition) {
	for _, p := range s.active {
		if p.claimed || p.finished {
			continue
		}
		own := p.Shard < 0 || p.Shard == worker%s.shards
		if own || found == nil {
			found = p
		}
		if own {
			break
		}
	}
	if found != nil {
		found.claimed = true
	}
	return found
}

// ReadTable takes the next split of a claimed partition, frees that for other workers, and passes on the split's rows.
func (s *Source) ReadTable(ctx context.Context, worker int, p *Partition, emit func(*vec.Batch) error) error {
	split, finished, err := s.next(ctx, p)
	if err != nil {
		return err
	}
	s.driver.Update(func() {
		p.claimed, p.finished = false, finished
		p.reading++
	})
	if err := s.drain(ctx, worker, p, split, nil, emit); err != nil {
		return err
	}
	retired := false
	err = s.update(func() {
		p.reading--
		retired = s.retire(p)
	})
	if err != nil || !retired {
		return err
	}
	return s.call(p.closeReader)
}

// next opens a claimed partition if need be, and takes its next split. There is none at its end, or if a stream has nothing now.
func (s *Source) next(ctx context.Context, p *Partition) (split connect.Split, finished bool, err error) {
	err = s.call(func() (err error) {
		if p.reader == nil {
			if err := s.openTable(ctx, p); err != nil {
				return err
			}
		}
		split, finished, err = connections.NextSplit(ctx, p.reader, s.Streams)
		return err
	})
	return split, finished, err
}

// drain passes on the rows of a split, if there is one. Sift, unless nil, first sets a batch's selection.
func (s *Source) drain(ctx context.Context, worker int, p *Partition, split connect.Split,
	sift func(*buffer, *vec.Batch) error, emit func(*vec.Batch) error,
) error {
	buf, err := s.buffer(worker)
	for last := split == nil; err == nil && !last; {
		b := (*vec.Sealed)(buf.batch).Open()
		err = s.call(func() (err error) {
			if last, err = connections.ReadSplit(ctx, split, buf.batch); err != nil || b.N == 0 {
				return err
			}
			if err := s.verifyKey(buf.placer, p, b); err != nil || sift == nil {
				return err
			}
			return sift(buf, b)
		})
		if err == nil && b.Rows() > 0 {
			err = emit(buf.keep.View(b))
		}
	}
	return err
}

func (s *Source) verifyKey(placer *keys.Placer, p *Partition, b *vec.Batch) error {
	if placer == nil {
		return nil
	}
	for row, place := range placer.Place(b) {
		if int(place) != p.index {
			return s.misplaced(p, int(place), placer.Key.View(b).Cols, row)
		}
	}
	return nil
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
