package contribution

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Position is how much of a contribution has been sent, or taken. It is stored in snapshots.
type Position struct {
	// Run is drawn when a node starts from the beginning.
	Run string `json:"run"`
	// Segments counts those that are whole, and Progress is that of the last of them.
	Segments int `json:"segments"`
	Progress
}

// segmentRows is how many rows a stream's segment has before a new watermark ends it. Were it to
// last until the commit, the merge would have to hold all that a node reads between two snapshots.
const segmentRows = 1 << 14

// Sender is a node's output. It tags the rows, and ends each segment with its marker.
type Sender struct {
	connect.Output
	id       string
	declared graph.Contribution
	params   map[string]string
	schema   graph.Schema

	mu   sync.Mutex
	sent Position
	next Progress    // for the present segment's marker
	tag  *vec.Vector // a dictionary of the one tag of its rows
	rows int64       // that have been given that tag
}

// NewSender wraps the output of a step, which was created with the [Tagged] columns. It starts a new run.
func NewSender(out connect.Output, job plan.Job, step plan.Step) *Sender {
	const runLength = 12
	s := &Sender{
		Output: out, id: step.Dataset.Contribution, declared: *logic.Contribution(step.Op),
		params: job.Params, schema: Tagged(step.Dataset.Schema),
	}
	s.Seek(Position{Run: disk.NewID()[:runLength], Progress: Progress{Watermark: noWatermark}})
	return s
}

// Position returns what has been sent, once the last Prepare is committed. No Write is running.
func (s *Sender) Position() Position { return s.sent }

// Seek goes on from a position. No Write is running, or the lock is held.
func (s *Sender) Seek(sent Position) {
	s.sent = sent
	s.next = sent.Progress
	s.rows = 0
	s.tag = vec.New(value.Of(value.String))
	s.tag.AppendText(tag{id: s.id, run: sent.Run, segment: sent.Segments}.text())
}

// Advance says how far a stream has come. It is called as Write is, since it may write a marker.
func (s *Sender) Advance(ctx context.Context, writer int, p Progress) error {
	s.mu.Lock()
	p.Watermark = max(p.Watermark, s.next.Watermark)
	s.next = p
	var marker *vec.Batch
	if s.rows >= segmentRows && p.Watermark > s.sent.Watermark {
		marker = s.endSegment()
	}
	s.mu.Unlock()
	if marker == nil {
		return nil
	}
	return s.write(ctx, writer, marker)
}

var errEnded = execute.Permanent(errors.New("it has more rows, but an earlier run has told the merge that it ended; " +
	"replay the nodes and the merge (an input that is followed never ends)"))

// Write implements [connect.Output].
func (s *Sender) Write(ctx context.Context, writer int, batch *column.Batch) error {
	b := (*vec.Sealed)(batch).Open()
	s.mu.Lock()
	ended, dictionary := s.sent.End, s.tag
	s.rows += int64(b.N)
	s.mu.Unlock()
	if ended {
		return errEnded
	}
	tags := &vec.Vector{Type: dictionary.Type, Dict: dictionary, Codes: make([]uint32, b.N)}
	return s.write(ctx, writer, &vec.Batch{Schema: s.schema, Cols: append(slices.Clip(b.Cols), tags), N: b.N})
}

// Tag returns that of the present segment's rows, for an engine that writes them itself.
func (s *Sender) Tag() string { return string(s.tag.Text(0)) }

// Count adds to the segment rows that were written so. No Write is running.
func (s *Sender) Count(rows int64) { s.rows += rows }

func (s *Sender) write(ctx context.Context, writer int, b *vec.Batch) error {
	return s.Output.Write(ctx, writer, (*column.Batch)(vec.Seal(b)))
}

// Prepare implements [connect.Output].
func (s *Sender) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	s.next.End = s.next.End || req.Final
	unchanged := s.sent.Segments > 0 && s.rows == 0 && s.next == s.sent.Progress
	if !unchanged && !s.sent.End {
		if err := s.write(ctx, 0, s.endSegment()); err != nil {
			return nil, err
		}
	}
	return s.Output.Prepare(ctx, req)
}

// endSegment starts the next, and returns the marker's row.
func (s *Sender) endSegment() *vec.Batch {
	record := marker{Rows: s.rows, Progress: s.next, Node: s.declared.Node, Of: s.declared.Of, Params: s.params}
	b := vec.NewBatch(s.schema)
	last := len(b.Cols) - 1
	for _, c := range b.Cols[:last] {
		c.AppendNull()
	}
	b.Cols[last].AppendText(tag{id: s.id, run: s.sent.Run, segment: s.sent.Segments, marker: &record}.text())
	b.N = 1
	s.Seek(Position{Run: s.sent.Run, Segments: s.sent.Segments + 1, Progress: s.next})
	return b
}
