package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// tracer works out the lineages of a job's steps. Snapshots store them, so they must never change.
type tracer struct {
	codec *docjson.Codec
	job   Job
	step  Step
	// respell, unless nil, gives a step's window as the first release hashed it, which was as it was written.
	respell func(written, canonical graph.Window) graph.Window
}

func (t *tracer) Hash(parts ...any) operator.Hash {
	var text []byte
	for _, part := range parts {
		if w, _ := part.(*graph.Window); w != nil && t.respell != nil {
			part = t.respell(*t.step.Op.(graph.Aggregate).Window, *w)
		}
		text, _ = t.codec.Append(text, part) // The graph has checked that each has JSON.
		text = binary.AppendUvarint(text, uint64(len(text)))
	}
	return sha256.Sum256(text)
}

func (t *tracer) Expression(e *expr.Expr, parent operator.Lineage) operator.Hash {
	if e.Op == expr.Column {
		return parent.Columns[e.Name]
	}
	var called []graph.Function
	e.Walk(func(x *expr.Expr) {
		if i := slices.IndexFunc(t.job.Functions, func(f graph.Function) bool { return f.Name == x.Name }); i >= 0 && x.Op == expr.Call {
			called = append(called, t.job.Functions[i])
		}
	})
	return t.Hash(e.String(), parent.Columns.Of(e.Columns(nil)), called)
}

func (t *tracer) Take() any { return t.step.Dataset.Source.Take }

// trace returns, for each step, a hash of what it would hold as state.
func (t *tracer) trace(ops []logic.Operator) []graph.Fingerprint {
	lineages, hashes := make([]operator.Lineage, len(ops)), make([]graph.Fingerprint, len(ops))
	for s, step := range t.job.Steps {
		t.step = step
		var in []operator.Lineage
		for _, p := range step.From {
			in = append(in, lineages[p])
		}
		var held []operator.Columns
		lineages[s], held = ops[s].Lineage(t.job.stepAt(s), t, in)
		hashes[s] = graph.Fingerprint(t.Hash(lineages[s].Rows, held))
		if step.IsSink() { // Its held rows were computed already, so only their columns matter.
			hashes[s] = graph.Fingerprint(t.Hash(step.Schema, step.Dataset.OrderedBy))
		}
	}
	return hashes
}

// stateHashes returns each step's hash, and then the others that the first release may have stored for it:
// with each slide as it is written now, and with every slide written out.
func stateHashes(job Job, ops []logic.Operator) [][]graph.Fingerprint {
	asWritten := func(written, _ graph.Window) graph.Window { return written }
	writtenOut := func(_, w graph.Window) graph.Window {
		w.Slide = cmp.Or(w.Slide, w.Size)
		return w
	}
	hashes := make([][]graph.Fingerprint, len(ops))
	t := tracer{codec: newCodec(), job: job}
	for _, respell := range []func(written, canonical graph.Window) graph.Window{nil, asWritten, writtenOut} {
		t.respell = respell
		for s, hash := range t.trace(ops) {
			if !slices.Contains(hashes[s], hash) {
				hashes[s] = append(hashes[s], hash)
			}
		}
	}
	return hashes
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
