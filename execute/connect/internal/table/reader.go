package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
)

// reader is a connect.Reader that makes a split of each chunk.
type reader struct {
	layout Layout
	chunks *textfile.Chunker
	at     textfile.Position
	ahead  *workspace // holds the next chunk, if that has been read
	err    error      // what Next returns once nothing is ahead

	unread atomic.Int64 // splits that have not been read to their ends

	blank   decoder // what each workspace's starts as
	maxRows int
	req     connect.ReadRequest

	mu       sync.Mutex
	idle     []*workspace
	accounts []*budget.Account // of all the workspaces
}

// workspace is the memory that reading one split takes.
type workspace struct {
	decoder
	chunk   textfile.Chunk
	scanner Scanner
	memory  *budget.Account
}

// maxCells bounds the size of a Table when rows are wide.
const maxCells = 1 << 18

// Read opens the file for req, at a position if that is not nil. It takes charge of the Source.
func (l Layout) Read(req connect.ReadRequest, position []byte) (connect.Reader, error) {
	r, err := l.open(req, position)
	if err != nil {
		l.Source.Close()
		return nil, err
	}
	return r, nil
}

func (l Layout) open(req connect.ReadRequest, position []byte) (*reader, error) {
	wanted := make([]int, len(req.Schema))
	next := 0
	for c, column := range req.Schema {
		wanted[c] = -1
		if next < len(req.Columns) && req.Columns[next] == column {
			wanted[c] = next
			next++
		}
	}
	if next < len(req.Columns) {
		return nil, fmt.Errorf("%s: the column %q is wanted, but is not declared in that place", l.Source.Name, req.Columns[next].Name)
	}
	at, err := l.First.Resume(position)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", l.Source.Name, err)
	}
	if position != nil {
		l.LastNotes = nil
	}
	spellings, guesses := l.settle(req)
	format.Note(req, l.Source.Name, append(guesses, l.Source.Guesses...)...)
	chunks, err := l.Source.Chunks(at, l.ChunkSize, l.cut)
	return &reader{
		layout: l, chunks: chunks, at: at, req: req,
		maxRows: max(1, min(req.BatchRows, maxCells/(len(req.Schema)+1))),
		blank:   decoder{schema: req.Schema, wanted: wanted, checksAll: req.Reject != nil, spellings: spellings},
	}, err
}

func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if r.ahead == nil {
		r.readAhead(ctx)
	}
	w := r.ahead
	if w == nil {
		return nil, r.err
	}
	r.ahead, r.at = nil, w.chunk.End
	// Whoever reads a chunk has it in cache, and so should be the one to decode it.
	next := r.chunks.Peek()
	if r.layout.Blank != nil && (len(next) == 0 || r.layout.Blank(next)) {
		r.readAhead(ctx)
	}
	r.unread.Add(1)
	return &split{reader: r, w: w, last: errors.Is(r.err, io.EOF)}, nil
}

// readAhead finds the next chunk that is not blank.
func (r *reader) readAhead(ctx context.Context) {
	w := r.take(ctx)
	for r.err == nil {
		var chunk textfile.Chunk
		if chunk, r.err = r.chunks.Next(w.chunk.Text, w.memory); r.err != nil {
			break
		}
		w.chunk = chunk
		if r.layout.Blank == nil || !r.layout.Blank(chunk.Text) {
			r.ahead = w
			return
		}
		r.err = ctx.Err()
	}
}

func (r *reader) take(ctx context.Context) *workspace {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := len(r.idle) - 1
	if last < 0 {
		w := &workspace{decoder: r.blank, memory: budget.From(ctx)}
		r.accounts = append(r.accounts, w.memory)
		return w
	}
	w := r.idle[last]
	r.idle = r.idle[:last]
	return w
}

func (r *reader) give(w *workspace) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.idle = append(r.idle, w)
}

func (r *reader) Position() []byte { return r.at.Encode() }

func (r *reader) Close() error {
	if r.layout.LastNotes != nil && errors.Is(r.err, io.EOF) && r.unread.Load() == 0 {
		format.Note(r.req, r.layout.Source.Name, r.layout.LastNotes()...)
	}
	r.layout.Source.Close()
	for _, memory := range r.accounts {
		memory.Release()
	}
	r.ahead, r.idle, r.err = nil, nil, errors.New("the reader is closed")
	return nil
}
