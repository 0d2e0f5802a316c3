package file

import (
	"context"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// writers is a folder output that is read as a stream, with a partition for each
// of its writers. Parts are numbered, so its state alone says which come next.
type writers struct {
	in    *input
	place dataset.Place
	first dataset.State // at the start, where reading ends unless the folder is followed
	watch watch         // for strangers
}

func newWriters(in *input, s dataset.State) (*writers, error) {
	folder, _, err := dataset.Resolve(in.dir, ".", path.Clean(in.Req.URI))
	return &writers{in: in, place: dataset.Place{Folder: folder}, first: s}, err
}

func (w *writers) state() (dataset.State, error) {
	s := w.first
	var err error
	if w.in.Follow {
		s, err = dataset.Load(w.in.dir, w.place)
	}
	if n := w.in.Req.Partitions; err == nil && n > 0 && s.Generation != "" && s.Settled() && len(s.Parts) != n {
		err = fmt.Errorf("%q was written with %d partitions, but %d are declared", w.in.Req.URI, len(s.Parts), n)
	}
	return s, err
}

// current reports whether the latest commit is by the job that a stored stream waits for.
func (w *writers) current(s dataset.State) bool {
	return w.in.Req.Stored && s.Generation != "" && s.Last.Build == w.in.Req.Build
}

func (w *writers) ended(s dataset.State) bool { return !w.in.Follow || w.current(s) && s.Last.Final }

func (w *writers) list() (list connect.Listing, err error) {
	s, err := w.state()
	if w.ended(s) || w.in.Req.Partitions > 0 { // No later listing will be asked for.
		w.watch = watch{}
	}
	if err == nil {
		err = w.watch.refresh(w.in.dir, func() (effort, error) { return w.checkStrangers(s) })
	}
	if n := w.in.Req.Partitions; n > 0 {
		return connect.Listing{Names: datafile.WriterNames(n)}, err
	}
	return connect.Listing{Names: datafile.WriterNames(len(s.Parts)), Growing: !w.ended(s)}, err
}

// checkStrangers fails if the folder has a file that no writer's partition would give.
func (w *writers) checkStrangers(s dataset.State) (effort, error) {
	names, err := w.in.dir.List(w.place.Folder)
	took := effort{folders: []string{w.place.Folder}, names: len(names)}
	if err != nil && !disk.Missing(err) {
		return took, err
	}
	strangers := s.StrangersAmong(names)
	if len(strangers) == 0 {
		return took, nil
	}
	now, err := dataset.Load(w.in.dir, w.place)
	if err != nil || !now.Settled() || now.Generation != s.Generation {
		return effort{}, err // They may be the parts of a new generation, and no effort has them looked at again at once.
	}
	const cause = "%q is read as the output of a pipeline, but also holds %q, whose rows would be missed: move it away"
	return took, fmt.Errorf(cause, w.in.Req.URI, strangers[0])
}

func (w *writers) sequence(partition string) (datafile.Sequence, error) {
	i, ok := datafile.WriterOf(partition)
	if !ok {
		return nil, fmt.Errorf("%q has no partition %q", w.in.Req.URI, partition)
	}
	return &writerParts{writers: w, writer: i}, nil
}

// writerParts is the sequence of one writer's parts.
type writerParts struct {
	*writers
	writer int
	known  dataset.State // read again only when its parts are used up
	guard  *dataset.Guard
}

// Check leaves it to Open, since a part never changes within a generation.
func (w *writerParts) Check(context.Context, datafile.Position) error { return nil }

func (w *writerParts) Open(_ context.Context, at *datafile.Position) (*datafile.File, error) {
	if at.File >= w.known.Count(w.writer) {
		s, err := w.state()
		if err != nil || !s.Settled() {
			return nil, err
		}
		if at.Generation != "" && (at.Generation != s.Generation || at.File > s.Count(w.writer)) {
			const cause = "%q has been replaced since the stream read from it, so its position means nothing: replay the job from the start"
			return nil, fmt.Errorf(cause, w.in.Req.URI)
		}
		w.known, w.guard = s, newGuard(w.in.dir, "")
	}
	s := w.known
	if at.Generation == "" && s.Count(w.writer) > 0 {
		oldest, err := w.oldest()
		if err != nil {
			return nil, err
		}
		at.Generation, at.File = s.Generation, oldest
	}
	if at.File >= s.Count(w.writer) {
		// A restarted job may use fewer writers, and the others must not hold time back.
		if w.ended(s) || w.current(s) && w.writer >= s.Last.Writers {
			return nil, io.EOF
		}
		return nil, nil
	}
	if at.Within == nil {
		if err := w.choose(at); err != nil {
			return nil, err
		}
	}
	name := s.NameOf(dataset.Part{Writer: w.writer, Number: at.File, Last: max(at.File, at.Last), Generation: s.Generation})
	e := datafile.Entry{Name: path.Join(w.in.Req.URI, name), Real: path.Join(w.place.Folder, name)}
	if _, err := dataset.Stat(w.in.dir, e.Real); disk.Missing(err) {
		const cause = "%q was removed before the stream had read it, by hand or by a compaction: restore it, or replay the job"
		return nil, fmt.Errorf(cause, e.Name)
	}
	return w.in.openRows(w.guard, e)
}

// choose sets which part is to be read from its start: the one of that number, or once that is retired, the longest that begins with it.
func (w *writerParts) choose(at *datafile.Position) error {
	at.Last = 0
	if _, err := w.in.dir.Lstat(path.Join(w.place.Folder, w.known.PartName(w.writer, at.File))); !disk.Missing(err) {
		return err
	}
	parts, err := partsWithRetired(w.in.dir, w.place.Folder, w.known)
	for _, p := range parts {
		if p.Writer == w.writer && p.Number == at.File {
			at.Last = max(at.Last, p.Last)
		}
	}
	return err
}

// oldest returns the number of the writer's first part that has not been removed.
func (w *writerParts) oldest() (int, error) {
	names, err := w.in.dir.List(w.place.Folder)
	numbers := []int{w.known.Count(w.writer)}
	for _, name := range names {
		if p, ours := w.known.Part(name); ours && p.Writer == w.writer {
			numbers = append(numbers, p.Number)
		}
	}
	return slices.Min(numbers), err
}
