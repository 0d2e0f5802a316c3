package memory

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// StreamConfig describes a [Stream]. With neither Partitions nor Writers, one
// output writes it.
type StreamConfig struct {
	// Partitions is how many partitions the host feeds. Such a stream ends when it is closed.
	Partitions int

	// Writers names the outputs that append to the stream, which may be of different
	// pipelines. Each gives its name as its option "writer", and has partitions of its
	// own. Jobs start reading once all have committed, and the stream ends when all have ended.
	Writers []string

	// Backlog is how many rows of a partition may be unread before whoever writes it
	// waits. An output with several partitions waits only while all have unread rows.
	// Zero means no limit.
	Backlog int

	// Retain is how many rows of a partition are kept, at least, behind its slowest
	// open reader. A job that restarts needs all that it read since its last snapshot,
	// and fails if they are gone. Zero keeps every row.
	Retain int

	// Epoch lets a job resume from a snapshot that was taken in another process.
	// Host-fed streams of one name and Epoch must be sent the same rows, from the
	// first on. With no Epoch, a position in an earlier stream is an error.
	Epoch string
}

// Stream is rows that are read while more arrive. Its columns are those of its
// first rows. It is safe for concurrent use.
type Stream struct {
	store *Store
	table *table
}

// NewStream declares a stream, under a name that is not in use.
func (s *Store) NewStream(name string, config StreamConfig) (*Stream, error) {
	config.Writers = slices.Clone(config.Writers)
	switch {
	case config.Partitions < 0 || config.Backlog < 0 || config.Retain < 0:
		return nil, fmt.Errorf("stream %q: Partitions, Backlog and Retain cannot be negative", name)
	case config.Partitions > 0 && len(config.Writers) > 0:
		return nil, fmt.Errorf("stream %q: give Partitions for the host to feed, or Writers, but not both", name)
	case config.Partitions == 0 && config.Epoch != "":
		return nil, fmt.Errorf("stream %q: only a stream that the host feeds can have an Epoch", name)
	case len(slices.Compact(slices.Sorted(slices.Values(config.Writers)))) < len(config.Writers):
		return nil, fmt.Errorf("stream %q: two writers have one name", name)
	}
	s.lock()
	t := s.table(name)
	defer s.announce(t)
	if t.exists() || t.feeds[0].busy {
		return nil, fmt.Errorf("the name %q is in use: choose another, or delete it first", name)
	}
	s.discard(func(p *prepared) bool { return p.table == t })
	t.stream = &config
	if len(config.Writers) > 0 {
		t.feeds = nil
		for _, writer := range config.Writers {
			t.feeds = append(t.feeds, &feed{writer: writer})
		}
	}
	if config.Partitions > 0 {
		t.feeds[0].epoch = disk.NewID()
		if config.Epoch != "" {
			t.feeds[0].epoch = fmt.Sprintf("%x", config.Epoch)
		}
		t.feeds[0].use(config.Partitions)
		t.feeds[0].history.Unrecorded = true
	}
	return &Stream{s, t}, nil
}

// SendBatch adds a copy of some rows to a partition, after waiting until its
// backlog is under the limit. A job may stop reading a partition that is far ahead
// in time, so with a Backlog, feed each from a goroutine of its own.
func (s *Stream) SendBatch(ctx context.Context, partition int, b *column.Batch) error {
	t := s.table
	if b == nil {
		return errors.New("the batch to send is nil")
	}
	if partition < 0 || partition >= t.stream.Partitions {
		return fmt.Errorf("the host feeds %d partitions of stream %q, so there is no partition %d", t.stream.Partitions, t.name, partition)
	}
	if err := checkSchema(b.Schema()); err != nil {
		return fmt.Errorf("stream %q: %w", t.name, err)
	}
	var rows pile
	rows.add(inner(b))
	s.store.lock()
	defer s.store.announce(t)
	p := t.feeds[0].parts[partition]
	for !t.closed && t.stream.Backlog > 0 && p.unread() >= int64(t.stream.Backlog) {
		if err := s.store.await(ctx, t); err != nil {
			return err
		}
	}
	switch {
	case t.closed:
		return fmt.Errorf("stream %q is closed", t.name)
	case t.version == 0:
		t.schema = slices.Clone(b.Schema())
	case !sameColumns(t.schema, b.Schema()):
		return fmt.Errorf("rows of (%s) cannot be added to %q, which has (%s)", b.Schema(), t.name, t.schema)
	}
	t.version = s.store.tick()
	p.add(rows, t.version)
	p.settle(t.stream)
	return nil
}

// Close ends the stream. Its readers get what it holds, and then their input ends,
// which closes their open windows.
func (s *Stream) Close() {
	s.store.lock()
	s.table.closed = true
	s.store.announce(s.table)
}

// Follow yields the stream's rows in the order of their commits, from the oldest
// that it retains, until it ends. It counts as a reader for Backlog and Retain.
// Each batch is the caller's to keep. If ctx ends first, it yields that error.
func (s *Stream) Follow(ctx context.Context) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		f := follower{s, map[*partition]*int64{}}
		defer f.leave()
		for {
			b, err := f.next(ctx)
			if b == nil && err == nil || !yield(b, err) || err != nil {
				return
			}
		}
	}
}

type follower struct {
	*Stream
	cursors map[*partition]*int64
}

// next waits for the oldest chunk that f has not seen, and returns nil at the end.
func (f follower) next(ctx context.Context) (*column.Batch, error) {
	t := f.table
	f.store.lock()
	defer f.store.mu.Unlock()
	for ctx.Err() == nil {
		var oldest chunk
		var from *partition
		for _, p := range t.partitions() {
			if f.cursors[p] == nil {
				f.cursors[p] = new(p.first)
				p.track(f.cursors[p], t.stream)
			}
			if at := *f.cursors[p]; at < p.end && (from == nil || p.at(at).commit < oldest.commit) {
				oldest, from = p.at(at), p
			}
		}
		if from != nil {
			*f.cursors[from] = oldest.end()
			from.settle(t.stream)
			t.signal()
			b := column.NewBatch(slices.Clone(t.schema))
			return b, history.Conform(inner(b), oldest.rows, nil, t.name)
		}
		if t.closed || !slices.ContainsFunc(t.feeds, func(f *feed) bool { return !f.ended }) {
			return nil, nil
		}
		if err := f.store.await(ctx, t); err != nil {
			return nil, err
		}
	}
	return nil, context.Cause(ctx)
}

func (f follower) leave() {
	f.store.lock()
	defer f.store.mu.Unlock()
	for p, cursor := range f.cursors {
		p.forget(cursor, f.table.stream)
	}
	f.table.signal()
}
