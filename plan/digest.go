package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// tracer works out the digests of a job's steps. Snapshots store them, so they must never change.
type tracer struct {
	codec *docjson.Codec
	job   Job
	step  Step
	meter *meter.Meter
	// respell, unless nil, gives a step's window as the first release hashed it, which was as it was written.
	respell func(written, canonical graph.Window) graph.Window
}

func (t *tracer) Hash(parts ...any) operator.Hash {
	if t.meter.Stopped() {
		return operator.Hash{}
	}
	var text []byte
	for _, part := range parts {
		if w, _ := part.(*graph.Window); w != nil && t.respell != nil {
			part = t.respell(*t.step.Op.(graph.Aggregate).Window, *w)
		}
		text, _ = t.codec.Append(text, part) // The graph has checked that each has JSON.
		text = binary.AppendUvarint(text, uint64(len(text)))
	}
	t.meter.Add(meter.Work, meter.Column+2*len(text))
	return sha256.Sum256(text)
}

func (t *tracer) Expression(e *expr.Expr, parent operator.Digest) operator.Hash {
	if e.Op == expr.Column {
		return parent.Columns[e.Name]
	}
	var called []graph.Function
	byName := func(f graph.Function, name string) int { return cmp.Compare(f.Name, name) }
	e.Walk(func(x *expr.Expr) {
		if x.Op != expr.Call {
			return
		}
		i, found := slices.BinarySearchFunc(t.job.Functions, x.Name, byName)
		if found {
			f := t.job.Functions[i]
			called = append(called, f)
			t.meter.Add(meter.Bytes, len(f.Name)+len(f.Version)+len(f.Args)*operator.ColumnBytes)
		}
	})
	return t.Hash(e.String(), parent.Columns.Of(e.Columns(nil)), called)
}

func (t *tracer) Take() any { return t.step.Dataset.Source.Take }

// trace returns, for each step, a hash of what it would hold as state.
func (t *tracer) trace(ops []logic.Operator) []graph.Fingerprint {
	digests, hashes := make([]operator.Digest, len(ops)), make([]graph.Fingerprint, len(ops))
	for s, step := range t.job.Steps {
		t.meter.At(step.ID)
		if t.meter.Stopped() {
			break
		}
		t.step = step
		var in []operator.Digest
		for _, p := range step.From {
			in = append(in, digests[p])
		}
		var held []operator.Columns
		digests[s], held = ops[s].Digest(t.job.stepAt(s), t, in)
		hashes[s] = graph.Fingerprint(t.Hash(digests[s].Rows, held))
		if step.IsSink() { // Its held rows were computed already, so only their columns matter.
			hashes[s] = graph.Fingerprint(t.Hash(step.Schema, step.Dataset.OrderedBy))
		}
	}
	return hashes
}

// stateHashes returns each step's hash, and then the others that the first release may have stored for it:
// with each slide as it is written now, and with every slide written out.
func stateHashes(job Job, ops []logic.Operator, m *meter.Meter) [][]graph.Fingerprint {
	asWritten := func(written, _ graph.Window) graph.Window { return written }
	writtenOut := func(_, w graph.Window) graph.Window {
		w.Slide = cmp.Or(w.Slide, w.Size)
		return w
	}
	const digestBytes = 96 // for each column
	for _, step := range job.Steps {
		m.At(step.ID)
		m.Add(meter.Bytes, len(step.Schema)*digestBytes)
	}
	hashes := make([][]graph.Fingerprint, len(ops))
	t := tracer{codec: newCodec(), job: job, meter: m}
	spellings := []func(written, canonical graph.Window) graph.Window{nil}
	if slices.ContainsFunc(job.Steps, Step.hasWindow) {
		spellings = append(spellings, asWritten, writtenOut)
	}
	for _, respell := range spellings {
		t.respell = respell
		for s, hash := range t.trace(ops) {
			if !slices.Contains(hashes[s], hash) {
				hashes[s] = append(hashes[s], hash)
			}
		}
	}
	return hashes
}

func (s Step) hasWindow() bool {
	op, _ := s.Op.(graph.Aggregate)
	return op.Window != nil
}

// stepAt returns the place of step s in a stream job.
func (j Job) stepAt(s int) logic.Step {
	at := logic.Step{Out: j.Steps[s].Schema}
	for _, p := range j.Steps[s].From {
		at.In = append(at.In, j.Steps[p].Schema)
		at.Ends = append(at.Ends, j.Steps[p].Static)
	}
	return at
}
