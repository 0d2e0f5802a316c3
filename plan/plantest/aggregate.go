package plantest

import (
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

func (p *pipeline) aggregate(in *node) *node {
	var op graph.Aggregate
	var bounds, loose []string
	switch {
	case len(in.times) > 0 && (p.endless(in) || draw.OneIn(p.t, 3)):
		op.Window, bounds = p.window(draw.From(p.t, in.times...)), []string{graph.WindowStart, graph.WindowEnd}
		if in.gaps && !draw.OneIn(p.t, 16) {
			in = p.add(graph.Filter{Where: expr.Quote(op.Window.Column) + " IS NOT NULL"}, in)
		}
	case p.endless(in):
		return nil
	}
	phased := draw.OneIn(p.t, 5)
	op.By = p.keys(draw.From(p.t, 1, 1, 0, 2, 1, 3), without(in.firm().Names(), bounds))
	for i := draw.Below(p.t, 5); i > 0 || len(op.By)+len(op.Columns) == 0; i-- {
		name := p.column()
		text, exact := p.over(in.firm()).call(phased, op.Window != nil && op.Window.Gap > 0)
		op.Columns = append(op.Columns, named(text, name))
		if !exact {
			loose = append(loose, name)
		}
	}
	if phased {
		of := in.schema
		in, op.Phase = p.partials(op, in), graph.Merge
		if draw.OneIn(p.t, 2) {
			op.Of = of
		}
	}
	n := p.add(op, in)
	n.loose, n.times, n.gaps = loose, bounds, false
	return n
}

// partials returns the states of an aggregate, which may be in several parts, and stored.
func (p *pipeline) partials(op graph.Aggregate, in *node) *node {
	op.Phase = graph.Partial
	states := p.add(op, in)
	if draw.OneIn(p.t, 2) {
		states = p.add(graph.Union{}, states, p.add(op, p.filter(in)))
	}
	if op.Window == nil && draw.OneIn(p.t, 3) {
		op.Phase = graph.Combine
		states = p.add(op, states)
	}
	if !states.static && draw.OneIn(p.t, 2) {
		states, p.writes = p.add(graph.Output{URI: "memory://" + p.fresh("states")}, states), true
	}
	return states
}

func (p *pipeline) window(column string) *graph.Window {
	const m, day = time.Minute, value.Day
	w := draw.From(p.t,
		graph.Window{Size: 5 * m}, graph.Window{Size: m}, graph.Window{Size: 7 * m, Slide: 7 * m}, graph.Window{Size: time.Hour},
		graph.Window{Size: 10 * m, Slide: 5 * m}, graph.Window{Size: 5 * m, Slide: 2 * m}, graph.Window{Size: 3 * m, Slide: m},
		graph.Window{Gap: m}, graph.Window{Gap: 2 * m}, graph.Window{Gap: 5 * m},
		graph.Window{Size: day, Zone: "Europe/Berlin"}, graph.Window{Size: 3 * day, Slide: 2 * day, Zone: draw.From(p.t, zones()...)},
		graph.Window{Unit: draw.From(p.t, expr.Units()...)},
		graph.Window{Unit: draw.From(p.t, expr.Units()...), Zone: draw.From(p.t, zones()...)})
	w.Column = column
	return &w
}

// call returns a call of an aggregate function, and whether its result is exact.
func (e expressions) call(phased, sessions bool) (text string, exact bool) {
	calls := []string{
		"count(*)", "sum({i})", "sum({d})", "count({*})", "count(DISTINCT {*})", "sum(DISTINCT {x})", "min({*})", "max({*})",
		"min_by({*}, {*})", "max_by({*}, {*})", "bool_and({b})", "bool_or({b})", "count(*) FILTER (WHERE {b})", "sum({x}) FILTER (WHERE {b})",
	}
	if !phased {
		calls = append(calls, draw.From(e.t, "string_agg({s}, ',')", "string_agg(DISTINCT {s}, '')"))
	}
	if e.HostCode {
		calls = append(calls, "total_bytes({s})")
		if !phased && !sessions {
			calls = append(calls, "most_bytes({s})")
		}
	}
	loose := []string{
		"sum({f})", "sum(DISTINCT {f})", "avg({n})", "var_samp({n})", "stddev_samp({n})", "corr({n}, {n})", "approx_count_distinct({*})",
		"approx_quantile({n}, " + draw.From(e.t, "0.5", "0", "1", "0.9", "0.25") + ")", "var_pop({n})", "stddev_pop({n})",
	}
	if !phased {
		loose = append(loose, "median({n})", "quantile_cont({n}, 0.25)")
	}
	form := draw.From(e.t, slices.Concat(calls, loose)...)
	return e.fill(form, draw.From(e.t, 0, 0, 0, 1)), slices.Contains(calls, form)
}
