package plantest

import (
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
)

func (p *pipeline) windowFunctions(in *node) *node {
	if len(in.loose) > 0 || p.endless(in) && len(in.times) == 0 { // Any column may break a tie.
		return nil
	}
	op := p.extent(in)
	var counting, loose []string
	switch {
	case len(op.Order) == 0, p.endless(in) && op.Gap == 0:
	case p.endless(in):
		counting = []string{"row_number()", "rank()", "dense_rank()", "lag({*})", "lag({*}, 2)"}
	default:
		counting = []string{"row_number()", "rank()", "dense_rank()", "lag({*})", "lag({*}, 2)", "lead({*})", "lead({*}, 3)"}
	}
	e := p.over(in.schema)
	for i := range 1 + draw.Below(p.t, 3) {
		name := p.column()
		text, exact := e.call(false, false)
		if counting != nil && (i > 0 || op.Frame == nil) && draw.OneIn(p.t, 2) {
			text, exact = e.fill(draw.From(p.t, counting...), 0), true
		}
		op.Columns = append(op.Columns, named(text, name))
		if !exact {
			loose = append(loose, name)
		}
	}
	n := p.add(op, in)
	n.loose = loose
	return n
}

// extent returns an over that lacks only its columns.
func (p *pipeline) extent(in *node) graph.Over {
	names := in.schema.Names()
	op := graph.Over{Per: p.keys(draw.From(p.t, 1, 1, 0, 2), names)}
	order := draw.Some(p.t, draw.Below(p.t, 3), names)
	spans := []time.Duration{2 * time.Minute, 10 * time.Minute, time.Hour}
	if len(in.times) > 0 && (p.endless(in) || draw.OneIn(p.t, 2)) {
		first := draw.From(p.t, in.times...)
		op.Order, order = []string{expr.Quote(first)}, without(order, []string{first})
		if draw.OneIn(p.t, 2) {
			op.Frame = &graph.Frame{Span: draw.From(p.t, spans...)}
		}
		if draw.OneIn(p.t, 3) || p.endless(in) && op.Frame == nil {
			op.Gap = draw.From(p.t, spans...)
		}
	}
	for _, name := range order {
		op.Order = append(op.Order, p.term(name))
	}
	if len(op.Order) > 0 && op.Frame == nil && draw.OneIn(p.t, 2) {
		op.Frame = &graph.Frame{Rows: draw.From(p.t, 1, 2, 5)}
	}
	return op
}
