package laws

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// accident is something that happens at the Nth Call of one kind, over all connectors.
type accident struct {
	Call          string
	Nth           int
	Effect        effect
	SnapshotEvery time.Duration
}

type effect string

const (
	stop  effect = "stop"  // the build is cancelled
	fail  effect = "fail"  // that call fails
	crash effect = "crash" // that call fails and so does every later one, so nothing is cleaned up
)

// mishap is a connector that has an accident. It also cuts a stream into splits of
// one row, so that a snapshot can fall anywhere in it.
type mishap struct {
	connect.Source
	connect.Sink
	accident
	cancel func()

	mu    sync.Mutex
	calls int
}

func (*mishap) Claims(feature string) bool { return feature == logic.WideFeature }

func (m *mishap) strike(call string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if call == m.Call {
		m.calls++
	}
	switch now := call == m.Call && m.calls == m.Nth; {
	case now && m.Effect == stop:
		m.cancel()
	case now, m.calls >= m.Nth && m.Effect == crash:
		return errors.New("an accident")
	}
	return nil
}

func (m *mishap) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	if err := m.strike("create"); err != nil {
		return nil, err
	}
	out, err := m.Sink.Create(ctx, req)
	if err != nil {
		return nil, err
	}
	return unluckyOutput{out, m}, nil
}

func (m *mishap) Commit(ctx context.Context, token connect.Token) error {
	if err := m.strike("commit"); err != nil {
		return err
	}
	return errors.Join(m.Sink.Commit(ctx, token), m.strike("committed"))
}

type unluckyOutput struct {
	connect.Output
	*mishap
}

func (o unluckyOutput) Write(ctx context.Context, writer int, b *column.Batch) error {
	return errors.Join(o.Output.Write(ctx, writer, b), o.strike("write"))
}

func (o unluckyOutput) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	token, err := o.Output.Prepare(ctx, req)
	return token, errors.Join(err, o.strike("prepare"))
}

func (o unluckyOutput) Abort(ctx context.Context) error {
	if err := o.strike("abort"); err != nil {
		return err
	}
	return o.Output.Abort(ctx)
}

func (m *mishap) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	if req.Stream {
		req.BatchRows = 1
	}
	in, err := m.Source.Open(ctx, req)
	if err != nil || !req.Stream {
		return in, err
	}
	return unluckyInput{in, m, req}, nil
}

type unluckyInput struct {
	connect.Input
	*mishap
	req connect.ReadRequest
}

// place is a position of the wrapped reader, and how many rows have been read since.
type place struct {
	Inner []byte
	Rows  int
}

func (in unluckyInput) Read(ctx context.Context, partition string, position []byte) (_ connect.Reader, err error) {
	r := &unluckyReader{input: in}
	if position != nil {
		err = json.Unmarshal(position, &r.at)
	}
	if r.skip = r.at.Rows; err == nil {
		r.Reader, err = in.Input.Read(ctx, partition, r.at.Inner)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

type unluckyReader struct {
	connect.Reader
	input unluckyInput
	at    place
	skip  int
	split connect.Split
}

func (r *unluckyReader) Position() []byte {
	position, _ := json.Marshal(r.at) // It holds only bytes and a number.
	return position
}

// Next gives each row as a split of its own.
func (r *unluckyReader) Next(ctx context.Context) (_ connect.Split, err error) {
	if err := r.input.strike("next"); err != nil {
		return nil, err
	}
	runtime.Gosched() // Let a cancellation or a snapshot take effect.
	for row := column.NewBatch(r.input.req.Columns); ; row.Reset() {
		if r.split == nil {
			if r.split, err = r.Reader.Next(ctx); r.split == nil {
				return nil, err
			}
		}
		switch err := r.split.Read(ctx, row); {
		case errors.Is(err, io.EOF):
			r.split, r.at = nil, place{Inner: r.Reader.Position()}
		case err != nil:
			return nil, err
		case r.skip > 0:
			r.skip--
		default:
			r.at.Rows++
			return &oneRow{row, r.input.mishap}, nil
		}
	}
}

type oneRow struct {
	row *column.Batch
	*mishap
}

func (s *oneRow) Read(_ context.Context, b *column.Batch) error {
	row := s.row
	if s.row = nil; row == nil {
		return io.EOF
	}
	return errors.Join(b.AppendFrom(row, 0), s.strike("read"))
}
