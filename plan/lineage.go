package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// lineage is a finer fingerprint: one hash for which rows a step gives, and one for
// the values of each column. So a column that a stateful step never sees can come
// and go without disturbing it. Snapshots store these, so they must never change.
type lineage struct {
	rows    graph.Fingerprint
	columns map[string]graph.Fingerprint
}

type tracer struct {
	codec    *docjson.Codec
	job      Job
	lineages []lineage
}

// hash hashes the JSON of each part.
func (t *tracer) hash(parts ...any) graph.Fingerprint {
	var text []byte
	for _, part := range parts {
		text, _ = t.codec.Append(text, part) // The graph has checked that each has JSON.
		text = binary.AppendUvarint(text, uint64(len(text)))
	}
	return sha256.Sum256(text)
}

func (l lineage) of(names []string) []graph.Fingerprint {
	hashes := make([]graph.Fingerprint, len(names))
	for i, name := range names {
		hashes[i] = l.columns[name]
	}
	return hashes
}

// expression hashes what an expression computes over a parent, with the functions that it calls.
func (t *tracer) expression(e *expr.Expr, parent lineage) graph.Fingerprint {
	if e.Op == expr.Column {
		return parent.columns[e.Name]
	}
	var called []graph.Function
	e.Walk(func(x *expr.Expr) {
		if i := slices.IndexFunc(t.job.Functions, func(f graph.Function) bool { return f.Name == x.Name }); i >= 0 && x.Op == expr.Call {
			called = append(called, t.job.Functions[i])
		}
	})
	return t.hash(e.String(), parent.of(e.Columns(nil)), called)
}

// trace works out the lineage of step s, and returns a hash of what it would hold as state.
func (t *tracer) trace(s int) (held graph.Fingerprint) {
	step := t.job.Steps[s]
	in := make([]lineage, len(step.From))
	kept := make([]map[string]graph.Fingerprint, len(step.From)) // the parents' columns that it holds
	var rows []graph.Fingerprint
	for k, p := range step.From {
		in[k], kept[k], rows = t.lineages[p], t.lineages[p].columns, append(rows, t.lineages[p].rows)
	}
	out := lineage{columns: map[string]graph.Fingerprint{}}
	derive := func(value func(c graph.Column) any) {
		for _, c := range step.Schema {
			out.columns[c.Name] = t.hash(out.rows, value(c))
		}
	}
	itself := func(c graph.Column) any { return c }
	switch op := step.Op.(type) {
	case graph.Input: // A delay changes what is late from now on, and not what is held.
		out.rows = t.hash("input", op.URI, op.Options, step.Dataset.Source.Take)
		derive(itself)
	case graph.Select:
		out.rows = in[0].rows
		items, _ := expr.Expand(op.Columns, t.job.Steps[step.From[0]].Schema.Names())
		given := make(map[string]bool, len(step.Schema))
		for _, c := range step.Schema {
			given[c.Name] = true
		}
		for _, item := range items {
			if given[item.Name] {
				out.columns[item.Name] = t.expression(item.Expr, in[0])
			}
		}
	case graph.Filter:
		where, _ := expr.Parse(op.Where)
		out = lineage{t.hash("filter", rows, t.expression(where, in[0])), in[0].columns}
	case graph.Union:
		out.rows = t.hash("union", rows)
		derive(func(c graph.Column) any { return across(in, c.Name) })
	case graph.Join:
		keys := [][]string{logic.Side(op, 0), logic.Side(op, 1)}
		for k, p := range step.From {
			kept[k] = map[string]graph.Fingerprint{}
			for _, c := range logic.JoinReads(op, k, t.job.Steps[p].Schema, step.Schema) {
				kept[k][c.Name] = in[k].columns[c.Name]
			}
		}
		if op.Within != nil {
			keys[0], keys[1] = append(keys[0], op.Within.Left), append(keys[1], op.Within.Right)
		}
		if op.Type == graph.InnerJoin {
			op.Type = ""
		}
		out.rows = t.hash("join", op, rows, in[0].of(keys[0]), in[1].of(keys[1]))
		derive(func(c graph.Column) any {
			if left, ok := kept[0][c.Name]; ok {
				return left
			}
			return kept[1][c.Name]
		})
	case graph.Aggregate:
		out, kept[0] = t.aggregate(op, step, in[0])
	case graph.Sort:
		var order []string
		for _, text := range op.Order {
			term, _ := expr.ParseOrder(text)
			order = append(order, term.String())
		}
		out = lineage{t.hash("sort", order, op.Limit, op.Per, rows, kept), in[0].columns}
	case graph.Custom:
		out.rows = t.hash("custom", op.Kind, op.Version, docjson.Canonical(op.Config), op.Key, rows, kept)
		derive(itself)
	case graph.Output:
		if step.IsSource() {
			out.rows = t.hash("stored", op.URI)
			derive(itself)
			break
		}
		t.lineages[s] = in[0] // Its held rows were computed already, so only their columns matter.
		return t.hash(step.Schema, step.Dataset.OrderedBy)
	}
	t.lineages[s] = out
	return t.hash(out.rows, kept)
}

func across(in []lineage, name string) (hashes []graph.Fingerprint) {
	for _, parent := range in {
		hashes = append(hashes, parent.columns[name])
	}
	return hashes
}

func (t *tracer) aggregate(op graph.Aggregate, step Step, in lineage) (out lineage, calls map[string]graph.Fingerprint) {
	keys := op.By
	if op.Window != nil {
		keys = append(slices.Clip(keys), op.Window.Column)
		if op.Phase == graph.Merge {
			keys = append(keys, graph.WindowStart, graph.WindowEnd)
		}
	}
	out = lineage{t.hash("aggregate", op.By, op.Window, op.Phase, in.rows, in.of(keys)), map[string]graph.Fingerprint{}}
	calls = map[string]graph.Fingerprint{}
	for _, text := range op.Columns {
		if item, _ := expr.ParseItem(text); step.Schema.Index(item.Name) >= 0 {
			calls[item.Name] = t.expression(item.Expr, in)
			if op.Phase == graph.Merge {
				calls[item.Name] = t.hash(item.Expr.String(), in.columns[item.Name])
			}
		}
	}
	for _, c := range step.Schema {
		out.columns[c.Name] = t.hash(out.rows, c.Name, calls[c.Name])
	}
	return out, calls
}
