package rewrite

import (
	"maps"
	"math"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// The shares of rows that conditions are taken to keep, where no statistic says.
const (
	keptByEquality = 0.1
	keptByPattern  = 0.1
	keptByNull     = 0.05
	keptByOther    = 1.0 / 3
)

// filtered returns the share of its parent's rows that a filter keeps, and sets the domains that it narrows.
func (r *rewriter) filtered(n *node) float64 {
	c, ok := r.restate(condition{}, n.op.Parsed().Conditions[0].Expr, n.columns)
	if !ok {
		return keptByOther
	}
	s := selectivity{}
	for _, column := range c.columns {
		s[column.Name] = r.domainOf(n.from[0], column.Name)
	}
	n.domains = s
	return s.of(c.checked)
}

// selectivity has the domain of each column of a condition, among the rows that its earlier terms have kept.
type selectivity map[string]domain

// of returns the share of those rows that a checked condition keeps, and narrows the domains by it.
func (s selectivity) of(e *expr.Expr) float64 {
	switch e.Op {
	case expr.And:
		kept := 1.0
		for _, a := range e.Args {
			kept *= s.of(a)
		}
		return kept
	case expr.Or:
		dropped := 1.0
		for _, a := range e.Args {
			dropped *= 1 - maps.Clone(s).of(a)
		}
		return 1 - dropped
	case expr.Not:
		return 1 - maps.Clone(s).of(e.Args[0])
	case expr.IsNull:
		return keptByNull
	case expr.Like:
		return keptByPattern
	case expr.In:
		return s.among(e.Args[0], len(e.Args)-1)
	case expr.Eq, expr.Ne, expr.Lt, expr.Le, expr.Gt, expr.Ge:
		return s.compared(e)
	}
	return keptByOther
}

func (s selectivity) compared(e *expr.Expr) float64 {
	x, limit := e.Args[0], e.Args[1]
	below := e.Op == expr.Lt || e.Op == expr.Le
	if x.IsConstant() {
		x, limit, below = limit, x, !below
	}
	switch {
	case e.Op == expr.Ne:
		return 1 - maps.Clone(s).among(x, 1)
	case e.Op == expr.Eq && limit.IsConstant():
		return s.among(x, 1)
	case e.Op == expr.Eq:
		return keptByEquality
	}
	column := columnOf(x)
	d := s[column]
	at, known := positionOf(limit)
	if !known || !d.ranged || d.least == d.most {
		return keptByOther
	}
	span := d.most - d.least
	at = min(max(at, d.least), d.most)
	if below {
		d.most = at
	} else {
		d.least = at
	}
	kept := min((d.most-d.least)/span+1/d.size, 1)
	d.size = max(d.size*kept, 1)
	s[column] = d
	return kept
}

// among is for a test that x has one of some values.
func (s selectivity) among(x *expr.Expr, values int) float64 {
	column := columnOf(x)
	d, isColumn := s[column]
	if !isColumn {
		return min(float64(values)*keptByEquality, 1)
	}
	const fewRows = 1000 // A table so small is most likely a list of names, each given once.
	each := keptByEquality
	if d.counted || d.ranged || d.table < fewRows {
		each = 1 / d.size
	}
	kept := min(float64(values)*each, 1)
	d.size = max(d.size*kept, 1)
	s[column] = d
	return kept
}

// columnOf returns the column whose positions are those of e, or "".
func columnOf(e *expr.Expr) string {
	switch {
	case e.Op == expr.Column:
		return e.Name
	case e.Op == expr.Cast && e.IsMonotone():
		return columnOf(e.Args[0])
	}
	return ""
}

// positionOf returns that of a simple constant.
func positionOf(e *expr.Expr) (at float64, known bool) {
	switch e.Op {
	case expr.Literal:
		return position(e.Value, e.Type), !math.IsNaN(e.Value.Float)
	case expr.Shift:
		at, known = positionOf(e.Args[0])
		return at + float64(e.Value.Int), known
	}
	return 0, false
}
