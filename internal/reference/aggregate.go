package reference

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// state is all that an aggregate function has been given, a row of arguments at a time.
type state struct {
	*expr.Aggregate
	args []Row
}

func (e *evaluator) aggregate(op graph.Aggregate, out *table, in table) error {
	calls, errCalls := e.op.Parsed().Calls(e.scope(in), logic.TakesStates(op), func(string) bool { return true })
	groups, errGroups := in.groups(op.By)
	if err := cmp.Or(errCalls, errGroups, in.exact(timeColumns(op))); err != nil {
		return err
	}
	if len(groups) == 0 && len(op.By) == 0 {
		groups = append(groups, nil)
	}
	for _, call := range calls {
		if logic.TakesStates(op) {
			out.faults[call.Name] = in.faults[call.Name]
		} else {
			out.faults[call.Name] = in.fault(call.Parsed.Columns(nil))
		}
	}
	for _, rows := range groups {
		all, err := panes(op, in, rows)
		if err != nil {
			return err
		}
		for _, p := range all {
			var row []cell
			if op.Window != nil {
				row = []cell{{Scalar: value.Scalar{Int: p.start}}, {Scalar: value.Scalar{Int: p.end}}}
			}
			for _, name := range op.By {
				row = append(row, cell{Scalar: asKey(rows[0][in.schema.Index(name)].Scalar)})
			}
			for _, call := range calls {
				var c cell
				if out.faults[call.Name] == nil {
					c, err = e.summarize(op, call, in, p.rows)
					out.faults[call.Name] = e.at(err)
				}
				row = append(row, c)
			}
			out.rows = append(out.rows, row)
		}
	}
	return nil
}

func (e *evaluator) summarize(op graph.Aggregate, call operator.Call, in table, rows [][]cell) (cell, error) {
	s := &state{Aggregate: call.Aggregate}
	for _, row := range rows {
		if logic.TakesStates(op) {
			part := row[in.schema.Index(call.Name)].state
			if part == nil {
				return cell{}, ErrUndecided // Only the executor that wrote a state's text can read it.
			}
			s.Aggregate, s.args = part.Aggregate, append(s.args, part.args...)
			continue
		}
		args := make(Row, len(call.Args))
		for i, a := range call.Args {
			var err error
			if args[i], err = (env{in.schema, row, e.host}).eval(a); err != nil {
				return cell{}, err
			}
		}
		switch {
		case call.Host || call.Func != "approx_quantile" || args[0].Null:
		case !finite(args[0].Float):
			return cell{}, errors.New("a quantile of a number that is not finite")
		case math.Abs(args[0].Float) > math.MaxFloat64/2: // A sketch's last bucket may end sooner.
			return cell{}, ErrUndecided
		}
		s.args = append(s.args, args)
	}
	switch finish := e.host.Aggregates[s.Func]; {
	case op.Phase == graph.Partial || op.Phase == graph.Combine:
		return cell{slack: anyValue, state: s}, nil
	case !s.Host:
		return s.finish()
	case finish != nil:
		v, err := finish(s.args)
		return cell{Scalar: v}, err
	}
	return cell{}, fmt.Errorf("the aggregate %q is not implemented", s.Func)
}

func (s *state) finish() (cell, error) {
	by := s.Func == "min_by" || s.Func == "max_by"
	seen := map[string]bool{}
	rows := slices.DeleteFunc(slices.Clone(s.args), func(args Row) bool {
		if by {
			return args[1].Null
		}
		if s.Distinct || s.Func == "approx_count_distinct" {
			key := identity(args[0], s.Args[0].Type)
			if seen[key] {
				return true
			}
			seen[key] = true
		}
		return slices.ContainsFunc(args, isNull)
	})
	summarize := aggregates[s.Func]
	switch {
	case summarize == nil:
		return cell{}, fmt.Errorf("the aggregate %q is not implemented", s.Func)
	case len(rows) == 0 && s.Func != "count" && s.Func != "approx_count_distinct":
		return cell{Scalar: null()}, nil
	}
	return summarize(s, rows)
}

// aggregates has each of the catalogue's. It is given the rows that count.
var aggregates = map[string]func(s *state, rows []Row) (cell, error){
	"count": func(_ *state, rows []Row) (cell, error) { return cell{Scalar: integer(len(rows))}, nil },
	"approx_count_distinct": func(_ *state, rows []Row) (cell, error) {
		n := len(rows)
		return cell{Scalar: integer(n), slack: float64(min(n, 1)) + 0.03*float64(n)}, nil
	},
	"sum": (*state).total, "avg": (*state).total,
	"min": sure((*state).extreme), "max": sure((*state).extreme), "min_by": sure((*state).extreme), "max_by": sure((*state).extreme),
	"median": sure((*state).quantile), "approx_quantile": sure((*state).quantile),
	"var_samp": sure((*state).moments), "stddev_samp": sure((*state).moments), "corr": sure((*state).moments),
	"var_pop": sure((*state).moments), "stddev_pop": sure((*state).moments),
	"quantile_cont": sure((*state).quantile), "string_agg": sure((*state).listing),
}

// sure adapts an aggregate that cannot fail.
func sure(f func(*state, []Row) cell) func(*state, []Row) (cell, error) {
	return func(s *state, rows []Row) (cell, error) { return f(s, rows), nil }
}

// extreme ranks by the last argument, then by the first, of which a NULL loses.
func (s *state) extreme(rows []Row) cell {
	sign, last := 1, len(s.Args)-1
	if s.Func == "max" || s.Func == "max_by" {
		sign = -1
	}
	rank := func(a, b Row) int {
		byValue := cmp.Compare(boolean(a[0].Null).Int, boolean(b[0].Null).Int)
		if !a[0].Null && !b[0].Null {
			byValue = sign * order(a[0], s.Args[0].Type, b[0], s.Args[0].Type)
		}
		return cmp.Or(sign*order(a[last], s.Args[last].Type, b[last], s.Args[last].Type), byValue)
	}
	best := slices.MinFunc(rows, rank)
	if slices.ContainsFunc(rows, func(row Row) bool { return rank(row, best) == 0 && twoZeros(row[0], float(0)) }) { // -0 may come out as 0.
		return cell{Scalar: best[0], slack: eitherZero}
	}
	return cell{Scalar: best[0]}
}

func (s *state) listing(rows []Row) cell {
	var texts []string
	for _, row := range rows {
		texts = append(texts, row[0].Text)
	}
	slices.Sort(texts)
	return cell{Scalar: text(strings.Join(texts, s.Constant.Text))}
}
