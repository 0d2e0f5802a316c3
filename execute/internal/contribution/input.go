package contribution

import (
	"bytes"
	"context"
	"io"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Wrap returns an input that gives the rows which are to be taken, without their tags, from one that was opened with
// the [Tagged] columns. It skips no rows, since all must be counted. As a stream, it ends when the node has.
func (r *Receiver) Wrap(tagged connect.Input) connect.Input { return input{Input: tagged, receiver: r} }

// ended reports whether a stream is over. A batch is read to its end, where a repeat may lie.
func (r *Receiver) ended() bool { return r.stream && r.Progress().End }

type input struct {
	connect.Input
	receiver *Receiver
}

func (in input) Partitions(ctx context.Context) (connect.Listing, error) {
	listing, err := in.Input.Partitions(ctx)
	listing.Growing = listing.Growing && !in.receiver.ended()
	return listing, err
}

func (in input) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	tagged, err := in.Input.Read(ctx, partition, position)
	if err != nil {
		return nil, err
	}
	return reader{Reader: tagged, receiver: in.receiver}, nil
}

type reader struct {
	connect.Reader
	receiver *Receiver
}

func (r reader) Next(ctx context.Context) (connect.Split, error) {
	if r.receiver.ended() {
		return nil, io.EOF
	}
	tagged, err := r.Reader.Next(ctx)
	if tagged == nil || err != nil {
		return nil, err
	}
	return &split{tagged: tagged, receiver: r.receiver, tags: vec.New(value.Of(value.String))}, nil
}

// split counts a batch only when it is asked for the next, by when that one has been passed on.
// So no watermark overtakes a row that another worker still holds.
type split struct {
	tagged   connect.Split
	receiver *Receiver
	tags     *vec.Vector
	kept     []uint32
	given    []taggedRows // of the last batch
	ended    bool
}

// taggedRows is a run of rows with one tag.
type taggedRows struct {
	tag
	rows int64
}

func (s *split) Read(ctx context.Context, batch *column.Batch) error {
	for _, given := range s.given {
		if err := s.receiver.count(given.tag, given.rows); err != nil {
			return err
		}
	}
	s.given = s.given[:0]
	if s.ended {
		return io.EOF
	}
	b := (*vec.Sealed)(batch).Open()
	s.tags.Reset()
	tagged := vec.Seal(&vec.Batch{Schema: Tagged(b.Schema), Cols: append(slices.Clip(b.Cols), s.tags)})
	err := s.tagged.Read(ctx, (*column.Batch)(tagged))
	s.ended = err == io.EOF //nolint:errorlint // an error that wraps io.EOF is data cut short
	if err != nil && !s.ended {
		return err
	}
	b.N = tagged.Open().N
	return s.sift(b)
}

// sift leaves in b only the rows of data that are to be taken.
func (s *split) sift(b *vec.Batch) error {
	s.kept = s.kept[:0]
	for first := 0; first < b.N; {
		if s.tags.IsNull(first) {
			return errUntagged
		}
		end := s.endOfRun(first, b.N)
		t, err := parseTag(string(s.tags.Text(first)))
		if err != nil {
			return err
		}
		accepted, err := s.receiver.accepts(t)
		if err != nil {
			return err
		}
		if accepted {
			s.given = append(s.given, taggedRows{tag: t, rows: int64(end - first)})
		}
		for row := first; accepted && t.marker == nil && row < end; row++ {
			s.kept = append(s.kept, uint32(row))
		}
		first = end
	}
	if len(s.kept) < b.N {
		for _, c := range b.Cols {
			c.Keep(s.kept)
		}
		b.N = len(s.kept)
	}
	return nil
}

// endOfRun returns the next row, up to n, that has another tag than the first.
func (s *split) endOfRun(first, n int) int {
	text := s.tags.Text(first)
	end := first + 1
	for end < n && !s.tags.IsNull(end) && bytes.Equal(s.tags.Text(end), text) {
		end++
	}
	return end
}
