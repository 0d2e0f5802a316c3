package connecttest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/graph"
)

func sourceCases() []testCase {
	plain := plainSchema()
	return []testCase{
		{"source/types", typesSchema(), func(b *bench) error { return b.givesBack(typesRows()) }},
		{"source/some_columns", plain, func(b *bench) error { return b.projects(plain[1:]) }},
		{"source/no_columns", plain, func(b *bench) error { return b.projects(graph.Schema{}) }},
		{"source/batch_rows", plain, (*bench).keepsToBatchRows},
		{"source/partitions", plain, (*bench).namesPartitionsAlike},
		{"source/parallel_splits", plain, (*bench).readsSplitsInParallel},
		{"source/resume", plain, (*bench).resumes},
	}
}

// load gives the source some rows, in three parts so that it is likely to have several splits.
func (b *bench) load(rows []row) error {
	if b.source == nil {
		return skip("there is no source")
	}
	for some := range slices.Chunk(rows, len(rows)/3+1) {
		if err := b.add(some); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) givesBack(rows []row) error {
	if err := b.load(rows); err != nil {
		return err
	}
	return b.gives("as they are read", b.source, b.readRequest(), b.lines(rows))
}

func (b *bench) projects(columns graph.Schema) error {
	rows := numbered(1, 5)
	if err := b.load(rows); err != nil {
		return err
	}
	var want []row
	for _, r := range rows {
		want = append(want, r[len(r)-len(columns):])
	}
	req := b.readRequest()
	req.Columns = columns
	return b.gives(fmt.Sprintf("with the columns (%s)", columns), b.source, req, linesOf(batchOf(columns, want)))
}

func (b *bench) keepsToBatchRows() error {
	if err := b.load(numbered(1, 20)); err != nil {
		return err
	}
	req := b.readRequest()
	req.BatchRows = 2
	return b.gives("in batches of two", b.source, req, b.lines(b.added))
}

func (b *bench) namesPartitionsAlike() error {
	var first, second []string
	list := func(names *[]string, declared int) error {
		req := b.readRequest()
		req.Partitions = declared
		return b.withInput(b.source, req, func(_ connect.Input, listed []string) error {
			*names = slices.Clone(listed)
			return nil
		})
	}
	if err := all(func() error { return b.load(numbered(1, 6)) }, func() error { return list(&first, 0) }); err != nil {
		return err
	}
	b.restart()
	if err := list(&second, 0); err != nil {
		return err
	}
	if !slices.Equal(first, second) {
		return fmt.Errorf("the partitions were %q, and in another process %q", first, second)
	}
	if declared := len(first) + 1; list(&second, declared) == nil && len(second) != declared {
		return fmt.Errorf("%d partitions were listed with no error, where %d are declared", len(second), declared)
	}
	return nil
}

func (b *bench) readsSplitsInParallel() error {
	req := b.readRequest()
	req.Stream = false
	if err := all(func() error { return b.checkRead(req) }, func() error { return b.load(numbered(1, 3000)) }); err != nil {
		return err
	}
	var mu sync.Mutex
	var got []string
	readAll := func(r connect.Reader) error {
		var splits errgroup.Group
		for {
			split, err := r.Next(b.ctx)
			if datafile.IsEnd(err) {
				return splits.Wait()
			} else if split == nil || err != nil {
				return cmp.Or(splits.Wait(), failed("Next", err), errors.New("in a batch, Next gave no split and no error"))
			}
			splits.Go(func() error {
				lines, err := b.readSplit(req, split)
				mu.Lock()
				defer mu.Unlock()
				got = append(got, lines...)
				return err
			})
		}
	}
	err := b.withInput(b.source, req, func(in connect.Input, names []string) error {
		var partitions errgroup.Group
		for _, name := range names {
			partitions.Go(func() error {
				r, err := in.Read(b.ctx, name, nil)
				if err != nil {
					return failed("Read", err)
				}
				return cmp.Or(readAll(r), failed("Reader.Close", r.Close()))
			})
		}
		return partitions.Wait()
	})
	return cmp.Or(err, sameRows("with the splits read at once", got, b.lines(b.added)))
}

// resumes reads a stream, and then again from where it stood after each split, each time in a new process.
func (b *bench) resumes() error {
	req := b.readRequest()
	req.Stream = true
	if b.ReadOnce {
		return skip("the source cannot be rewound")
	}
	if err := all(func() error { return b.checkRead(req) }, func() error { return b.load(numbered(1, 9)) }); err != nil {
		return err
	}
	type snapshot struct {
		positions map[string][]byte
		read      []string
	}
	var snapshots []snapshot
	now := snapshot{positions: map[string][]byte{}}
	err := b.withInput(b.source, req, func(in connect.Input, names []string) error {
		open := func(name string) (connect.Reader, error) { return in.Read(b.ctx, name, nil) }
		return b.drain(req, names, open, len(b.added), func(partition int, lines []string, r connect.Reader) {
			now = snapshot{positions: maps.Clone(now.positions), read: slices.Concat(now.read, lines)}
			now.positions[names[partition]] = slices.Clone(r.Position())
			if len(now.positions) == len(names) {
				snapshots = append(snapshots, now)
			}
		})
	})
	if err := cmp.Or(err, sameRows("as a stream", now.read, b.lines(b.added))); err != nil {
		return err
	}
	for _, s := range snapshots {
		for name, position := range s.positions {
			if position == nil {
				return fmt.Errorf("the position in partition %q is nil, which stands for no position", name)
			}
		}
		b.restart()
		req.Resumed, req.Saved = true, s.positions
		rest, err := b.read(b.source, req, len(b.added)-len(s.read))
		when := fmt.Sprintf("resuming after %d rows", len(s.read))
		if err := cmp.Or(err, sameRows(when, slices.Concat(append(rest, s.read)...), b.lines(b.added))); err != nil {
			return err
		}
	}
	return nil
}
