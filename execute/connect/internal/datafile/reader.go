package datafile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

// reader reads a sequence of files as one partition.
type reader struct {
	files  Sequence
	in     *Input
	wanted Scan

	// turn guards what follows, since another reader of the input may suspend this one.
	turn      sync.Mutex
	at        Position
	current   *decoder
	suspended *identity // the file at the position as it was, if it has been opened and closed again
	given     int       // splits of that file

	mu   sync.Mutex
	open map[*decoder]int // how many splits, and the reader itself, still use each
}

// identity is all that is kept of a file while it is closed.
type identity struct{ name, version string }

func (f *File) identity() *identity { return &identity{name: f.Data.Name, version: f.Version} }

// decoder is a file that is being read.
type decoder struct {
	connect.Reader
	file *File
	mark string
}

// Read opens some files as one partition: at their start, or at a position that such a reader gave.
func (in *Input) Read(ctx context.Context, files Sequence, wanted Scan, from []byte) (connect.Reader, error) {
	at, err := DecodePosition(from)
	if err != nil {
		return nil, fmt.Errorf("the saved position in %q %w", in.Req.URI, err)
	}
	r := &reader{files: files, in: in, wanted: wanted, at: at}
	if err := r.resume(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// resume checks the position. It opens the first file too, so that one that may not be read fails
// here. So does one that is not of its format, unless it is unread and a stream has too many open.
func (r *reader) resume(ctx context.Context) error {
	r.turn.Lock()
	defer r.turn.Unlock()
	r.open = map[*decoder]int{}
	if err := r.files.Check(ctx, r.at); err != nil {
		return err
	}
	f, err := r.files.Open(ctx, &r.at)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case f == nil:
		return err
	case r.at.Within == nil && r.in.open.full():
		r.suspended = f.identity()
		return f.Close()
	}
	return r.decode(ctx, f)
}

// advance opens the file at the position, if there is one now.
func (r *reader) advance(ctx context.Context) error {
	f, err := r.files.Open(ctx, &r.at)
	was := r.suspended
	if was != nil && f != nil && was.name == f.Data.Name && was.version != f.Version {
		f.Close()
		f, err = nil, dataset.ErrChanged
	}
	if was != nil && errors.Is(err, dataset.ErrChanged) { // A restart would pass over a file that is gone.
		const cause = "was changed, replaced or removed before the stream had read all of it: restore it, or replay the job"
		return execute.Permanent(fmt.Errorf("%q %s", was.name, cause))
	}
	if f == nil {
		return err
	}
	return r.decode(ctx, f)
}

// decode makes a file the current one, or closes it.
func (r *reader) decode(ctx context.Context, f *File) (err error) {
	defer f.within(ctx)()
	d := &decoder{file: f}
	d.mark, err = f.Mark()
	if err == nil {
		d.Reader, err = r.in.read(f, r.wanted, r.at.Within)
	}
	if err != nil {
		f.Close()
		if errors.Is(err, io.EOF) { // which would pass for the partition's end
			return errors.New(f.Data.Name + ": the file is cut short")
		}
		return err
	}
	r.current, r.suspended = d, nil
	r.use(d, +1)
	if r.in.Req.Stream {
		r.in.open.add(ctx, r)
	}
	return nil
}

// idle reports whether no split of the current file is being read.
func (r *reader) idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.open[r.current] == 1
}

// suspend closes the current file, and unlocks the turn. A file with no more rows is passed, since it may be removed from now on.
func (r *reader) suspend(ctx context.Context) {
	defer r.turn.Unlock()
	d := r.current
	_, err := d.Next(ctx) // Its split or its fault comes again when the file is opened at the position.
	if IsEnd(err) {
		r.pass()
	} else {
		r.suspended = d.file.identity()
	}
	r.leave()
}

// pass moves the position past the current file.
func (r *reader) pass() {
	r.at.File, r.at.Last = max(r.at.File, r.at.Last)+1, 0
	r.at.Within, r.at.Mark = nil, r.current.mark
	r.given = 0
}

// leave lets go of the current file.
func (r *reader) leave() {
	d := r.current
	r.in.open.remove(r)
	r.current = nil
	r.use(d, -1)
}

// use closes a file as soon as nothing needs it, since a partition may have thousands.
func (r *reader) use(d *decoder, change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.open[d] += change
	if r.open[d] == 0 {
		delete(r.open, d)
		d.close()
	}
}

func (d *decoder) close() {
	d.Close()
	d.file.Close()
}

func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	r.turn.Lock()
	defer r.turn.Unlock()
	for ctx.Err() == nil {
		splits := 1
		if r.current == nil {
			err := r.advance(ctx)
			if r.current == nil {
				return nil, err
			}
			splits = r.splitsPerOpening()
		}
		s, err := r.take(ctx, splits)
		if !IsEnd(err) {
			return s, err
		}
		r.pass()
		r.leave()
	}
	return nil, context.Cause(ctx)
}

// splitsPerOpening returns how many splits to give as one, of a file that has just been opened. Text that is opened again
// has its head read again, and if it is compressed, all up to the position. More splits pay for that, but only a few are
// taken, since they are held at once and run ahead of the watermark.
func (r *reader) splitsPerOpening() int {
	const mostPlain, mostCompressed = 4, 8
	k := r.current.file.Kind
	switch {
	case k.Columnar():
		return 1
	case k.Compression == format.Plain:
		return min(1+r.given, mostPlain)
	}
	return min(1+r.given, mostCompressed)
}

// take returns up to n splits of the current file as one, or io.EOF.
func (r *reader) take(ctx context.Context, n int) (connect.Split, error) {
	d := r.current
	defer d.file.within(ctx)()
	var parts []connect.Split
	for len(parts) < n {
		s, err := d.Next(ctx)
		if IsEnd(err) && len(parts) > 0 {
			break
		}
		if s == nil || err != nil {
			return nil, err
		}
		parts = append(parts, s)
	}
	r.at.Within, r.at.Mark = append([]byte(nil), d.Position()...), d.mark
	r.given += len(parts)
	r.use(d, +1)
	return &split{parts: parts, reader: r, decoder: d}, nil
}

// Finite tells the driver of sources whether the partition will end without waiting for more rows.
func (r *reader) Finite() bool {
	_, known := r.files.(Items)
	return known
}

func (r *reader) Position() []byte {
	r.turn.Lock()
	defer r.turn.Unlock()
	saved, _ := json.Marshal(r.at) // cannot fail
	return saved
}

func (r *reader) Close() error {
	r.turn.Lock()
	defer r.turn.Unlock()
	r.in.open.remove(r)
	r.mu.Lock()
	defer r.mu.Unlock()
	for d := range r.open {
		d.close()
	}
	clear(r.open)
	return nil
}

type split struct {
	parts   []connect.Split // those that have not ended
	reader  *reader
	decoder *decoder
}

func (s *split) Read(ctx context.Context, b *column.Batch) error {
	defer s.decoder.file.within(ctx)()
	for len(s.parts) > 0 {
		err := s.parts[0].Read(ctx, b)
		if !IsEnd(err) {
			return err
		}
		s.parts = s.parts[1:]
		if len(s.parts) == 0 {
			s.reader.use(s.decoder, -1)
		} else if b.Len() > 0 {
			return nil
		}
	}
	return io.EOF
}

// IsEnd takes only io.EOF itself. An error that wraps it is a file that was cut short.
func IsEnd(err error) bool { return err == io.EOF } //nolint:errorlint // as said
