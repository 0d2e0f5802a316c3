package contribution

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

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
	// Commits counts those that are whole, and Progress is that of the last of them.
	Commits int `json:"commits"`
	Progress
}

// Sender is a node's output. It tags the rows, and ends each commit with its marker.
type Sender struct {
	connect.Output
	id       string
	declared graph.Contribution
	params   map[string]string
	schema   graph.Schema

	sent Position
	next Progress
	tag  *vec.Vector  // a dictionary of the one tag of the next commit's rows
	rows atomic.Int64 // of that commit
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

// Position returns what has been sent, once the last Prepare is committed.
func (s *Sender) Position() Position { return s.sent }

// Seek goes on from a position. No Write is running.
func (s *Sender) Seek(sent Position) {
	s.sent = sent
	s.next = sent.Progress
	s.rows.Store(0)
	s.tag = vec.New(value.Of(value.String))
	s.tag.AppendText(tag{id: s.id, run: sent.Run, commit: sent.Commits}.text())
}

// Advance gives the progress that a stream's next commit is to carry.
func (s *Sender) Advance(p Progress) {
	p.Watermark = max(p.Watermark, s.sent.Watermark)
	s.next = p
}

var errEnded = execute.Permanent(errors.New("it has more rows, but an earlier run has told the merge that it ended; " +
	"replay the nodes and the merge (an input that is followed never ends)"))

// Write implements [connect.Output].
func (s *Sender) Write(ctx context.Context, writer int, batch *column.Batch) error {
	if s.sent.End {
		return errEnded
	}
	b := (*vec.Sealed)(batch).Open()
	tags := &vec.Vector{Type: s.tag.Type, Dict: s.tag, Codes: make([]uint32, b.N)}
	s.rows.Add(int64(b.N))
	return s.write(ctx, writer, &vec.Batch{Schema: s.schema, Cols: append(slices.Clip(b.Cols), tags), N: b.N})
}

func (s *Sender) write(ctx context.Context, writer int, b *vec.Batch) error {
	return s.Output.Write(ctx, writer, (*column.Batch)(vec.Seal(b)))
}

// Prepare implements [connect.Output].
func (s *Sender) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	s.next.End = s.next.End || req.Final
	unchanged := s.sent.Commits > 0 && s.rows.Load() == 0 && s.next == s.sent.Progress
	if !unchanged && !s.sent.End {
		if err := s.write(ctx, 0, s.markerRow()); err != nil {
			return nil, err
		}
		s.Seek(Position{Run: s.sent.Run, Commits: s.sent.Commits + 1, Progress: s.next})
	}
	return s.Output.Prepare(ctx, req)
}

func (s *Sender) markerRow() *vec.Batch {
	record := marker{Rows: s.rows.Load(), Progress: s.next, Node: s.declared.Node, Of: s.declared.Of, Params: s.params}
	b := vec.NewBatch(s.schema)
	last := len(b.Cols) - 1
	for _, c := range b.Cols[:last] {
		c.AppendNull()
	}
	b.Cols[last].AppendText(tag{id: s.id, run: s.sent.Run, commit: s.sent.Commits, marker: &record}.text())
	b.N = 1
	return b
}
