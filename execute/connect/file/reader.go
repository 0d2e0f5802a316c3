package file

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
)

// position is a place in a sequence of files.
type position struct {
	Version    int    `json:"version"`
	Generation string `json:"generation,omitempty"` // of the folder, if the files are a writer's parts
	File       int    `json:"file"`
	Within     []byte `json:"within,omitempty"` // the format's position; nil before the file's first split
	Mark       string `json:"mark,omitempty"`   // of the last file that was read from
}

func decodePosition(saved []byte) (position, error) {
	at := position{Version: 1}
	switch {
	case saved == nil:
	case json.Unmarshal(saved, &at) != nil || at.File < 0:
		return at, disk.ErrDamaged
	case at.Version != 1:
		return at, disk.ErrNewer
	}
	return at, nil
}

// reader reads a sequence of files as one partition.
type reader struct {
	files   sequence
	in      *input
	wanted  scan
	at      position
	current *decoder

	mu   sync.Mutex
	open map[*decoder]int // how many splits, and the reader itself, still use each
}

// scan is what is to be read of each file.
type scan struct {
	columns graph.Schema
	filters []connect.Filter
}

// decoder is a file that is being read.
type decoder struct {
	connect.Reader
	file *opened
	mark string
}

// resume checks the position. It opens the first file too, so that one that is not
// of its format fails here.
func (r *reader) resume() error {
	r.open = map[*decoder]int{}
	if err := r.files.check(r.at); err != nil {
		return err
	}
	if err := r.advance(); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// advance opens the file at the position, if there is one now.
func (r *reader) advance() error {
	f, err := r.files.open(&r.at)
	if f == nil {
		return err
	}
	d := &decoder{file: f}
	if d.mark, err = f.mark(); err == nil {
		d.Reader, err = r.in.read(f, r.wanted, r.at.Within)
	}
	if err != nil {
		f.Close()
		if errors.Is(err, io.EOF) { // which would pass for the partition's end
			return errors.New(f.entry.name + ": the file is cut short")
		}
		return err
	}
	r.current = d
	r.use(d, +1)
	return nil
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
	for ctx.Err() == nil {
		if r.current == nil {
			if err := r.advance(); r.current == nil {
				return nil, err
			}
		}
		d := r.current
		s, err := d.Next(ctx)
		if s != nil && err == nil {
			r.at.Within, r.at.Mark = append([]byte(nil), d.Position()...), d.mark
			r.use(d, +1)
			return &split{s, r, d}, nil
		} else if err != io.EOF { //nolint:errorlint // an error that wraps io.EOF is a file cut short
			return nil, err
		}
		r.at.File, r.at.Within, r.at.Mark = r.at.File+1, nil, d.mark
		r.current = nil
		r.use(d, -1)
	}
	return nil, context.Cause(ctx)
}

func (r *reader) Position() []byte {
	saved, _ := json.Marshal(r.at) // cannot fail
	return saved
}

func (r *reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for d := range r.open {
		d.close()
	}
	clear(r.open)
	return nil
}

type split struct {
	rows    connect.Split
	reader  *reader
	decoder *decoder // nil after the last row
}

func (s *split) Read(ctx context.Context, b *column.Batch) error {
	if s.decoder == nil {
		return io.EOF
	}
	err := s.rows.Read(ctx, b)
	if err == io.EOF { //nolint:errorlint // as in Next
		s.reader.use(s.decoder, -1)
		s.decoder = nil
	}
	return err
}
