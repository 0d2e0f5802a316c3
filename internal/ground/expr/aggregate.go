package expr

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func aggregateNames() []string {
	return strings.Fields(`approx_count_distinct approx_quantile avg corr count max max_by median min min_by
		stddev_samp sum var_samp`)
}

func (s Scope) isAggregate(name string) bool {
	if f, declared := s.Functions[name]; declared {
		return f.Aggregate
	}
	return slices.Contains(aggregateNames(), name)
}

// Aggregate is a checked call of an aggregate function.
type Aggregate struct {
	Func     string
	Distinct bool
	Host     bool    // Func is the host's
	Args     []*Expr // none for count(*)
	Quantile float64 // for approx_quantile
	Type     value.Type

	// Mergeable means that states made from different rows can be combined, and
	// are worth shipping in their place.
	Mergeable bool
}

// CheckAggregate checks a parsed call of an aggregate function.
func (s Scope) CheckAggregate(e *Expr) (*Aggregate, error) {
	if e == nil || e.Op != Call || !s.isAggregate(e.Name) {
		fix := `write "function(expression) AS name"; keys go in "by", and arithmetic on results in a select after it`
		if e != nil && e.Op == Call && !IsBuiltIn(e.Name) {
			fix = suggest.Fix(e.Name, "aggregate functions", aggregateNames())
		}
		return nil, fault(Mismatch, fix, "this is not a call of an aggregate function")
	}
	f, declared := s.Functions[e.Name]
	a := &Aggregate{Func: e.Name, Distinct: e.distinct, Host: declared, Type: value.Of(value.Int64), Mergeable: true}
	if a.Distinct && (a.Host || a.Func != "count" && a.Func != "sum") {
		return nil, fault(Syntax, "only count and sum do", "%s does not take DISTINCT", a.Func)
	}
	if a.Func == "count" && len(e.Args) == 1 && e.Args[0].Op == star {
		return a, nil
	}
	args, err := s.checkAll(e.Args)
	if err != nil {
		return nil, err
	}
	c := &signature{name: e.Name, args: args}
	if declared {
		_, c.err = c.host(f)
		a.Type, a.Mergeable = f.Result, f.Mergeable
	} else {
		a.builtIn(c)
	}
	a.Args = c.args
	return a, c.err
}

func (a *Aggregate) builtIn(c *signature) {
	const float = value.Float64
	for i := range c.args {
		c.args[i] = settle(c.args[i], value.Of(value.Int64))
	}
	switch a.Func {
	case "count", "approx_count_distinct":
		c.count(1, 1)
	case "min", "max":
		if c.count(1, 1) {
			a.Type = c.args[0].Type
		}
	case "min_by", "max_by":
		if c.count(2, 2) {
			a.Type = c.args[0].Type
		}
	case "sum":
		if c.count(1, 1) {
			a.Type = SumType(c.number())
		}
	case "avg":
		a.Type = value.Of(float)
		if c.count(1, 1) {
			c.number()
		}
	case "corr":
		a.Type = value.Of(float)
		c.takes(0, float, float)
	case "approx_quantile":
		a.Type = value.Of(float)
		if !c.takes(0, float, float) {
			return
		}
		q, known := c.constant(1, "quantile")
		if known && !(q.Float >= 0 && q.Float <= 1) {
			c.fail("write 0.5 for the median", "the quantile must be from 0 to 1")
		}
		a.Quantile, c.args = q.Float, c.args[:1]
	default:
		a.Type, a.Mergeable = value.Of(float), a.Func != "median"
		c.takes(0, float)
	}
}

// SumType returns the type of a sum of t.
func SumType(t value.Type) value.Type {
	if t.Kind() == value.Decimal {
		return value.DecimalOf(value.MaxPrecision, t.Scale())
	}
	return t
}

// TypedByArgument reports whether the type of a built-in aggregate's result depends on its argument's.
func TypedByArgument(name string) bool {
	return slices.Contains([]string{"sum", "min", "max", "min_by", "max_by"}, name)
}

// State returns the columns in which the aggregate's state crosses between shards
// and is stored. Their names are suffixes for the aggregate's own.
func (a *Aggregate) State() []value.Field {
	fields := func(k value.Kind, names ...string) (all []value.Field) {
		for _, name := range names {
			all = append(all, value.Field{Name: name, Type: value.Of(k)})
		}
		return all
	}
	count := fields(value.Int64, "count")
	switch {
	case a.Host:
		return fields(value.String, "state")
	case a.Distinct, a.Func == "median":
		return fields(value.String, "values")
	}
	switch a.Func {
	case "count":
		return count
	case "sum", "avg":
		if a.Args[0].Type.Exact() { // A 128-bit sum, so that only the total can overflow.
			return append(count, fields(value.Int64, "high", "low")...)
		}
		return append(count, fields(value.Float64, "sum", "error")...)
	case "min", "max":
		return []value.Field{{Name: "value", Type: a.Type}}
	case "min_by", "max_by":
		return []value.Field{{Name: "by", Type: a.Args[1].Type}, {Name: "value", Type: a.Type}}
	case "var_samp", "stddev_samp":
		return append(count, fields(value.Float64, "origin", "mean", "squares")...)
	case "corr":
		return append(count, fields(value.Float64, "x_origin", "x_mean", "x_squares", "y_origin", "y_mean", "y_squares", "products")...)
	}
	return fields(value.String, "sketch")
}

// CheckMerge checks a call that finishes states made elsewhere, where the columns
// that it names are not at hand. The types stand for its arguments; those that
// are missing are the declared ones of the host's aggregate, or else int64.
func (s Scope) CheckMerge(e *Expr, types []value.Type) (*Aggregate, error) {
	if e == nil || e.Op != Call {
		return s.CheckAggregate(e)
	}
	if len(types) == 0 {
		types = s.Functions[e.Name].Args
	}
	call := *e
	call.Args = slices.Clone(e.Args)
	for i, a := range call.Args {
		switch {
		case a.Op == star, i == 1 && e.Name == "approx_quantile":
		case i < len(types):
			call.Args[i] = null(types[i])
		default:
			call.Args[i] = null(value.Of(value.Int64))
		}
	}
	return s.CheckAggregate(&call)
}
