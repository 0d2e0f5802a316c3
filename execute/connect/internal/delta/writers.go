package delta

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
)

// streamsByWriter reports whether a stream is to have a partition for each of the table's writers, whose rows are in order.
func (v *view) streamsByWriter() bool {
	for name := range v.req.Saved {
		_, byWriter := datafile.WriterOf(name)
		return byWriter
	}
	inOrder := v.record.Streamed && len(v.metadata.PartitionBy) == 0 || v.record.Last.Partitioned && v.req.Partitions > 0
	awaited := v.in.Follow && (v.req.Stored || v.req.Partitions > 0 && !v.exists())
	return awaited || inOrder && !v.hasStrangers()
}

// writers is such a stream. Each writer's parts are numbered, so a position is a number.
type writers struct {
	mu    sync.Mutex
	view  *view
	parts map[part]*added // of the view; nil until it has been checked
	first map[int]int     // by writer: the least number among them
	timer datafile.Timer
}

// refresh looks at the log again, if the table is followed and that is due. The lock is held.
func (w *writers) refresh(ctx context.Context) error {
	if w.parts != nil && w.view.in.Follow {
		err := w.timer.Do(followPause, func() error {
			now, err := w.view.refreshed(ctx)
			if err == nil && now != w.view {
				w.view, w.parts = now, nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	if w.parts != nil {
		return nil
	}
	return w.index()
}

func (w *writers) index() error {
	if err := w.view.checkDeclared(); err != nil {
		return err
	}
	parts, first := map[part]*added{}, map[int]int{}
	for _, file := range w.view.files {
		p, ours := partOf(file)
		if !ours || p.writer >= w.view.record.MostWriters || parts[p] != nil {
			return w.view.errStranger()
		}
		parts[p] = file
		if least, known := first[p.writer]; !known || p.number < least {
			first[p.writer] = p.number
		}
	}
	w.parts, w.first = parts, first
	return nil
}

func (v *view) errStranger() error {
	fix := "replay this job, which then reads it file by file"
	if v.req.Stored {
		fix = "read it as an input of another pipeline, or replay the job that writes it, which clears it"
	}
	return v.blame(refusal("it is read in the order of a stream's writers, but another program has written or compacted it: %s", fix))
}

// current reports whether our latest commit is by the job that a stored stream waits for.
func (v *view) current() bool {
	return v.req.Stored && v.record.Generation != "" && v.record.Last.Build == v.req.Build
}

func (v *view) ended() bool { return !v.in.Follow || v.current() && v.record.Last.Final }

func (w *writers) Partitions(ctx context.Context) (connect.Listing, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.refresh(ctx)
	if n := w.view.req.Partitions; n > 0 {
		return connect.Listing{Names: datafile.WriterNames(n)}, err
	}
	return connect.Listing{Names: datafile.WriterNames(w.view.record.MostWriters), Growing: !w.view.ended()}, err
}

func (w *writers) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	w.mu.Lock()
	in := w.view.in
	w.mu.Unlock()
	writer, ok := datafile.WriterOf(partition)
	if !ok {
		return nil, fmt.Errorf("%q has no partition %q", in.Req.URI, partition)
	}
	return in.Read(ctx, writerParts{writers: w, writer: writer}, datafile.Scan{Columns: in.Req.Columns}, position)
}

func (w *writers) Close() error { return w.view.Close() }

// writerParts is the sequence of one writer's.
type writerParts struct {
	*writers
	writer int
}

// Check leaves it to Open, since a part never changes.
func (writerParts) Check(context.Context, datafile.Position) error { return nil }

func (w writerParts) Open(ctx context.Context, at *datafile.Position) (*datafile.File, error) {
	v, file, err := w.find(ctx, at)
	if file == nil {
		return nil, err
	}
	return v.openFile(ctx, file)
}

func (w writerParts) find(ctx context.Context, at *datafile.Position) (*view, *added, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.refresh(ctx); err != nil {
		return nil, nil, err
	}
	v := w.view
	if first, has := w.first[w.writer]; has && at.Generation == "" {
		at.Generation, at.File = v.record.Generation, first
	}
	file, count := w.parts[part{writer: w.writer, number: at.File}], int(v.progress(partsApp(w.writer)))
	switch {
	case at.Generation != "" && (at.Generation != v.record.Generation || file == nil && at.File != count):
		return nil, nil, v.errRewritten()
	case file != nil:
		return v, file, nil
	case v.ended() || v.current() && w.writer >= v.record.Last.Writers: // A restarted job may use fewer writers.
		return nil, nil, io.EOF
	}
	return nil, nil, nil
}
