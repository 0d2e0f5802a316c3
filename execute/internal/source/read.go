package source

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
)

// buffer is what one worker needs to read one source.
type buffer struct {
	batch               *column.Batch
	keep                *vec.Projection
	placer              *keys.Placer // if the key is checked
	onTime, late, ahead []uint32
	strays              []uint32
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
			if err := s.verifyKey(buf, p, b); err != nil || sift == nil {
				return err
			}
			return sift(buf, b)
		})
		if err == nil && b.Rows() > 0 {
			b, err = s.redirect(buf, b)
		}
		if err == nil && b.Rows() > 0 {
			err = emit(buf.keep.View(b))
		}
	}
	return err
}
