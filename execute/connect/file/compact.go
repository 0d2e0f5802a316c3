package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
)

// CompactOptions say how [Connector.Compact] merges parts. The zero value suits most outputs.
type CompactOptions struct {
	// PartBytes is about the most that a merged part has. Zero means 128 MiB.
	PartBytes int64
	// Keep is how long the parts that were merged stay, out of sight, for the readers that had taken some of them. Zero means a week,
	// and a negative time none. They are removed by the first compaction after that.
	Keep time.Duration
}

// Compacted counts an output's parts, before a compaction and after it.
type Compacted struct {
	Before, After int
}

// Compact merges the small parts of a folder output that has been added to. The rows stay the same, in the same order, and so do the
// label and the history. The output's job and its readers may run meanwhile, and none takes a row twice or runs again because of it.
// If it is interrupted, the output is whole, and the next compaction goes on.
func (c *Connector) Compact(ctx context.Context, folder string, opts CompactOptions) (done Compacted, err error) {
	dir, err := c.open()
	if err != nil {
		return done, err
	}
	defer dir.Close()
	name, err := dataset.Clean(folder)
	if err == nil {
		name, _, err = dataset.Resolve(dir, ".", name)
	}
	if err != nil {
		return done, err
	}
	s, err := dataset.Load(dir, dataset.Place{Folder: name})
	if err != nil {
		return done, err
	}
	if !s.Exists() || s.Last.Leaf {
		return done, fmt.Errorf("%q is not the folder of an output: name the one that a pipeline writes", folder)
	}
	if done, err = compact(ctx, dir, name, opts); err == nil {
		return done, nil
	}
	if !s.Label.IsZero() {
		err = withoutData(err)
	}
	return done, fmt.Errorf("compacting %q: %w", folder, err)
}

// withoutData returns the error of a marked output without its rows' values, or its folders'.
func withoutData(err error) error {
	if bad, ok := errors.AsType[*connect.RowError](err); ok {
		err = &connect.RowError{Place: bad.Place, Column: bad.Column, Cause: bad.Cause, Fix: bad.Fix}
	}
	if text := uri.Redact(err.Error()); text != err.Error() {
		return errors.New(text)
	}
	return err
}

func compact(ctx context.Context, dir *disk.Dir, output string, opts CompactOptions) (Compacted, error) {
	compaction, err := dataset.BeginCompaction(dir, output)
	if err != nil {
		return Compacted{}, err
	}
	defer compaction.End()
	l, err := list(ctx, dir, output+"/")
	if err != nil {
		return Compacted{}, err
	}
	done := Compacted{Before: len(l.Files), After: len(l.Files)}
	runs := l.smallRuns(cmp.Or(opts.PartBytes, 128<<20))
	expired := time.Now().Add(-cmp.Or(opts.Keep, 7*24*time.Hour))
	for _, folder := range slices.Sorted(maps.Keys(l.outputs)) {
		if l.outputs[folder].OutputFolder(folder) != output { // It is another output's, behind a link.
			continue
		}
		fewer := 0
		for _, run := range runs[folder] {
			write := func(w io.Writer) error { return l.concatenate(ctx, w, run) }
			if err := compaction.Stage(l.merged(run), newest(run), write); err != nil {
				return done, err
			}
			fewer += len(run) - 1
		}
		if err := compaction.Publish(ctx, folder, expired); err != nil {
			return done, err
		}
		done.After -= fewer
	}
	return done, nil
}

// smallRuns returns, by folder, the parts that are worth merging.
// It leaves each writer's last part, which a stream that keeps up may be in.
func (l listing) smallRuns(partBytes int64) map[string][][]datafile.Entry {
	runs := map[string][][]datafile.Entry{}
	for files := l.Files; len(files) > 0; {
		folder, alike := path.Dir(files[0].Real), l.mergeable(files)
		files = files[max(len(alike), 1):]
		var run []datafile.Entry
		var size int64
		endRun := func() {
			if len(run) > 1 {
				runs[folder] = append(runs[folder], run)
			}
			run, size = nil, 0
		}
		for _, e := range alike {
			p, _ := l.part(e)
			isLast := p.Last == l.outputs[folder].Count(p.Writer)-1
			stays := isLast || e.Info.Size() > partBytes/2
			if stays || size+e.Info.Size() > partBytes {
				endRun()
			}
			if !stays {
				run = append(run, e)
				size += e.Info.Size()
			}
		}
		endRun()
	}
	return runs
}

// concatenate writes the rows of some parts as one, in the layout that they share.
func (l listing) concatenate(ctx context.Context, w io.Writer, run []datafile.Entry) error {
	first, _ := l.part(run[0])
	layout, _ := l.outputs[path.Dir(run[0].Real)].Layout(first)
	k, err := datafile.KindOf(run[0].Real, layout.Options)
	if err != nil {
		return err
	}
	if err := k.Format.CheckWrite(k.Options, true); err != nil {
		return fmt.Errorf("its rows might not be read back as they were written: %w", err)
	}
	encoder, err := k.Format.Write(w, k.Compression, layout.Schema, k.Options, 1)
	if err != nil {
		return err
	}
	req := connect.ReadRequest{Schema: layout.Schema, Columns: layout.Schema, Options: k.Options, Stored: true, BatchRows: 2048}
	for i := 0; err == nil && i < len(run); i++ {
		err = l.copyPart(ctx, encoder, k, run[i], req)
	}
	return cmp.Or(err, encoder.Close())
}

func (l listing) copyPart(ctx context.Context, to format.Writer, k datafile.Kind, e datafile.Entry, req connect.ReadRequest) error {
	f, err := l.guard.Open(e.Real)
	if err != nil {
		return err
	}
	defer f.Close()
	if !unchanged(e.Info, f.Info) {
		return dataset.Changed(e.Name)
	}
	r, err := k.Format.Read(dataOf(e.Name, f, k, fmt.Errorf("the file %w", dataset.ErrChanged)), req, nil)
	if err != nil {
		return err
	}
	defer r.Close()
	b := column.NewBatch(req.Columns)
	for ctx.Err() == nil {
		split, err := r.Next(ctx)
		if datafile.IsEnd(err) {
			return nil
		}
		for err == nil {
			b.Reset()
			err = split.Read(ctx, b)
			if b.Len() > 0 && (err == nil || datafile.IsEnd(err)) {
				err = cmp.Or(to.Write(ctx, 0, (*vec.Sealed)(b).Open()), err)
			}
		}
		if !datafile.IsEnd(err) {
			return err
		}
	}
	return context.Cause(ctx)
}
