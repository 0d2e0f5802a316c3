package contribution

import (
	"fmt"
	"maps"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Received is what a merge has taken of a contribution. It is stored in snapshots.
type Received struct {
	Position
	// Partial has the later segments, by number, of which some rows or the marker have come.
	Partial map[int]partialSegment `json:"partial,omitempty"`
}

type partialSegment struct {
	Rows   int64   `json:"rows"`
	Marker *marker `json:"marker,omitempty"`
}

// Receiver keeps a merge's account of one contribution. It takes the rows of the first run that it
// meets with the right ID, and no others. It is safe for concurrent use.
type Receiver struct {
	id       string
	declared graph.Contribution
	params   map[string]string
	stream   bool

	mu       sync.Mutex
	received Received
	stale    *marker // the last that had another ID
	repeated bool    // there is a second run
}

// NewReceiver returns that of an input which has taken nothing, or nil if the step is no contribution.
func NewReceiver(job plan.Job, step plan.Step) *Receiver {
	declared := logic.Contribution(step.Op)
	if declared == nil {
		return nil
	}
	r := &Receiver{id: step.Dataset.Contribution, declared: *declared, params: job.Params, stream: job.Mode == graph.Stream}
	r.Resume(Received{Position: Position{Progress: Progress{Watermark: noWatermark}}})
	return r
}

// Sender returns the node's name.
func (r *Receiver) Sender() string { return r.declared.Sender() }

// Resume goes on from what was saved, before any row is read.
func (r *Receiver) Resume(saved Received) {
	r.received = Received{Position: saved.Position, Partial: map[int]partialSegment{}}
	maps.Copy(r.received.Partial, saved.Partial)
}

// Save returns what has been taken.
func (r *Receiver) Save() *Received {
	r.mu.Lock()
	defer r.mu.Unlock()
	return &Received{Position: r.received.Position, Partial: maps.Clone(r.received.Partial)}
}

// Progress returns that of the last segment which, with all before it, has been passed on whole.
func (r *Receiver) Progress() Progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.received.Progress
}

// accepts reports whether the rows with a tag are to be taken.
func (r *Receiver) accepts(t tag) (bool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if t.id != r.id {
		if t.marker != nil {
			r.stale = t.marker
		}
		return false, nil
	}
	if r.received.Run == "" {
		r.received.Run = t.run
	}
	if t.run == r.received.Run {
		return true, nil
	}
	if !r.stream {
		return false, r.errRepeated("the node has run twice")
	}
	r.repeated = true
	return false, nil
}

// count adds some rows that have been passed on, or a marker, to their segment.
func (r *Receiver) count(t tag, rows int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	received := &r.received
	segment := received.Partial[t.segment]
	repeated := t.segment < received.Segments || received.End
	if t.marker == nil {
		segment.Rows += rows
	} else {
		repeated = repeated || segment.Marker != nil || rows > 1
		segment.Marker = t.marker
	}
	if repeated || segment.Marker != nil && segment.Rows > segment.Marker.Rows {
		return r.errRepeated("some of its rows are there twice")
	}
	received.Partial[t.segment] = segment
	for {
		next := received.Partial[received.Segments]
		if next.Marker == nil || next.Rows < next.Marker.Rows {
			return nil
		}
		delete(received.Partial, received.Segments)
		received.Segments++
		received.Progress = next.Marker.Progress
	}
}

func (r *Receiver) errRepeated(how string) error {
	const cause = "the contribution of %s is repeated: %s; run the nodes and the merge with a new round"
	return execute.Permanent(fmt.Errorf(cause, r.Sender(), how))
}

// Whole fails unless the contribution has been taken to its end. Another attempt may find that the node has caught up.
func (r *Receiver) Whole() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received.End {
		return nil
	}
	if shortfall := r.shortfall(); shortfall != "" {
		return fmt.Errorf("%s; run the node with the merge's parameters, from a document that was written with the merge's", shortfall)
	}
	return fmt.Errorf("the contribution of %s is cut short, since the node has not ended; follow it, or let it end first", r.Sender())
}

// Trouble says what is wrong with a stream's contribution, or returns "" if the node is at most slow.
func (r *Receiver) Trouble() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.repeated:
		return fmt.Sprintf("the contribution of %s is repeated: the node has started again without its state, and only its first run is taken; "+
			"restore that state, or replay the nodes and the merge with a new round", r.Sender())
	case r.received.End:
		return ""
	}
	return r.shortfall()
}

// shortfall says what is lacking of the segments that the node has made, if anything is known to be.
func (r *Receiver) shortfall() string {
	subject := "the contribution of " + r.Sender()
	next := r.received.Partial[r.received.Segments]
	switch {
	case r.received.Run == "" && r.stale != nil:
		return subject + " is stale: " + r.difference(*r.stale)
	case r.received.Run == "":
		return subject + " is missing"
	case next.Marker != nil:
		return fmt.Sprintf("%s is incomplete: a segment has %d of its %s", subject, next.Rows, phrase.Count(next.Marker.Rows, "row"))
	case len(r.received.Partial) > 0:
		return subject + " is incomplete: the end of a segment has not come"
	}
	return ""
}

// difference says how a marker with another ID is not the merge's.
func (r *Receiver) difference(m marker) string {
	if m.Of != r.declared.Of {
		return fmt.Sprintf("what is there is from a federation of %s, and this one has %d", phrase.Count(m.Of, "node"), r.declared.Of)
	}
	if m.Node != r.declared.Node {
		return "what is there is from " + graph.Contribution{Node: m.Node}.Sender()
	}
	for _, name := range diag.Keys(r.params) {
		if theirs, ok := m.Params[name]; ok && theirs != r.params[name] {
			return fmt.Sprintf("what is there has %s = %q, and the merge has %q", name, phrase.Clip(theirs), r.params[name])
		}
	}
	return "what is there was written with other logic, labels or partitions"
}
