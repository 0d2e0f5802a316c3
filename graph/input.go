package graph

import (
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Input reads a source. It has no parent. A pipeline that is only planned may
// leave out the URI, and the Schema too if no expression needs it.
type Input struct {
	// URI is a path under the runner's root (a file, a glob or a folder), or names
	// a connection that the host registered, as in "memory://orders". In it,
	// ${name} stands for a parameter.
	URI string `json:"uri,omitempty"`
	// Schema lists the columns to find in the source, by name. Others are ignored.
	Schema Schema `json:"schema,omitempty"`
	// Options are for the connector.
	Options map[string]string `json:"options,omitempty" doc:"scalars"`
	// MaxBadRows is how many unreadable rows may be set aside before the job fails.
	MaxBadRows int `json:"max_bad_rows,omitempty"`
	// Time gives a stream's rows their event time. A batch ignores it.
	Time *EventTime `json:"time,omitempty"`
	// Static makes this a bounded table in a stream pipeline.
	Static bool `json:"static,omitempty"`
	// Incremental says that data is only added to it, so that a batch job need read only what it has not read before.
	Incremental bool `json:"incremental,omitempty"`
	// Contribution, unless nil, makes this what one node of a federation has sent.
	Contribution *Contribution `json:"contribution,omitempty"`
}

// EventTime says how far out of order a stream's rows may be.
type EventTime struct {
	Column string `json:"column" doc:"required"`
	// Delay is how much older than its partition's newest row a row may be without being late.
	Delay time.Duration `json:"delay" doc:"required"`
	// Idle, unless zero, is how long a partition may be quiet before it stops holding back the others.
	Idle time.Duration `json:"idle,omitempty"`
	// MaxAhead, unless zero, sets aside a row dated more than this past its arrival.
	MaxAhead time.Duration `json:"max_ahead,omitempty"`
}

// Name returns "input".
func (Input) Name() string { return "input" }

func (op Input) mapText(m textMap) Op {
	op.URI = m.uri(op.URI)
	return op
}

func (op Input) canonical() Op { return op }

type inputOp struct {
	Input
	expressions
	stateless
}

func (op Input) with(x expressions) parsed { return inputOp{Input: op, expressions: x} }

func (inputOp) Parents() (least, most int) { return 0, 0 }

func (op inputOp) Features() []string {
	features := op.Contribution.features()
	if op.Incremental {
		features = append(features, operator.IncrementalInputFeature)
	}
	return features
}

func (op inputOp) check(n *nodeCheck) Schema {
	n.uri(op.URI, false)
	if op.MaxBadRows < 0 {
		n.fail(field("max_bad_rows"), "bad-field", "use 0 to fail on the first bad row", "max_bad_rows is negative")
	}
	if t := op.Time; t != nil {
		n.timeColumn(op.Schema, t.Column, named("time.column", 0, t.Column), "time")
		n.duration(t.Delay, "time.delay")
		n.duration(t.Idle, "time.idle")
		n.duration(t.MaxAhead, "time.max_ahead")
		if op.Static {
			n.fail(field("static"), "bad-field", "remove one of them", "a static input has no event time")
		}
	}
	if op.Contribution != nil {
		n.receivedContribution(op.Input)
	}
	return n.declare(op.Schema)
}

// GivesAll holds where rows are set aside, since which are must not depend on what else the job computes.
func (op inputOp) GivesAll() bool { return op.MaxBadRows > 0 }

func (inputOp) Reads(int, Schema, Schema) (names []string, all bool)    { return nil, false }
func (inputOp) Origins(int, Schema, Schema) (direct, indirect []string) { return nil, nil }
func (inputOp) Copies(string) []string                                  { return nil }

func (inputOp) Before(int, Schema, string) *expr.Expr { return nil }

func (op inputOp) Watermarks(t operator.Timeline) {
	if op.Time != nil {
		t.Give(op.Time.Column)
	}
}

// Digest leaves out the delay, which changes what is late from now on, and not what is held.
func (op inputOp) Digest(s step, t operator.Tracer, _ []digest) (digest, []operator.Columns) {
	return opaque(t, t.Hash("input", op.URI, op.Options, t.Take()), s.Out), nil
}
