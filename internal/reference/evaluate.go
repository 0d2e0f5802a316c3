// Package reference evaluates a pipeline a row at a time, in the plainest way, as
// the oracle for tests of executors. It knows nothing of jobs, shards or streams,
// and shares no arithmetic with any runner.
//
// A value that cannot be computed spoils its whole column, and fails only the
// outputs that need that column. Some values, such as a float sum or a sketch's
// estimate, are right within a tolerance; see [Result.Match] and [ErrUndecided].
package reference

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Row has a value for each column of a schema.
type Row = []value.Scalar

// ErrUndecided means that an output has no one right answer, since it is computed
// from a value that is known only within a tolerance. Its job may even fail.
var ErrUndecided = errors.New("it depends on a value that is known only within a tolerance")

// ErrUnexpected is in the error of an output whose rows break its expectations.
var ErrUnexpected = errors.New("an expectation is broken")

// Host implements a graph's custom steps, by kind, and its declared functions, by
// name. Functions and aggregates are given NULL arguments too.
type Host struct {
	Steps      map[string]func(op graph.Custom, schemas []graph.Schema, parents [][]Row) ([]Row, error)
	Functions  map[string]func(args Row) (value.Scalar, error)
	Aggregates map[string]func(args []Row) (value.Scalar, error)
}

// Evaluate returns the result of each output of a bound graph with schemas, by its
// ID. The inputs are by URI, and have the declared columns. No row is late.
func Evaluate(g *graph.Graph, inputs map[string][]Row, host Host) map[string]Result {
	e := &evaluator{g: g, inputs: inputs, host: host}
	tables, results := make([]table, g.Len()), map[string]Result{}
	for i := range tables {
		var in []table
		t := table{schema: g.Schema(i), faults: map[string]error{}}
		for _, p := range g.Parents(i) {
			in, t.err = append(in, tables[p]), cmp.Or(t.err, tables[p].err)
		}
		e.node, e.op = g.Node(i), logic.Of(g, i)
		if t.err == nil {
			t.err = e.at(e.apply(&t, in))
		}
		tables[i] = t
		if logic.IsOutput(e.node.Op) {
			sorted := logic.Of(g, g.Parents(i)[0]).Sorts() != nil
			results[e.node.ID] = Result{Schema: t.schema, Err: t.err, Ordered: sorted, rows: t.rows}
		}
	}
	return results
}

type evaluator struct {
	g      *graph.Graph
	inputs map[string][]Row
	host   Host
	node   graph.Node
	op     logic.Operator // the node's
}

type nodeError struct {
	node string
	error
}

func (e nodeError) Error() string { return fmt.Sprintf("node %q: %v", e.node, e.error) }
func (e nodeError) Unwrap() error { return e.error }

// at names the present node in an error that names none yet.
func (e *evaluator) at(err error) error {
	if _, named := errors.AsType[nodeError](err); named || err == nil {
		return err
	}
	return nodeError{e.node.ID, err}
}

func (e *evaluator) scope(t table) expr.Scope { return logic.Scope(t.schema, e.g.Functions()) }

// apply fills out with the present node's rows.
func (e *evaluator) apply(out *table, in []table) error {
	switch op := e.node.Op.(type) {
	case graph.Input:
		rows, ok := e.inputs[op.URI]
		if !ok {
			return fmt.Errorf("no rows are given for %q", op.URI)
		}
		return out.fill(rows)
	case graph.Select:
		return e.selection(out, in[0])
	case graph.Filter:
		out.inherit(in[0])
		return e.each(e.op.Parsed().Conditions[0].Expr, in[0], func(row []cell, holds bool) error {
			if holds {
				out.rows = append(out.rows, row)
			}
			return nil
		})
	case graph.Join:
		return e.join(op, out, in[0], in[1])
	case graph.Union:
		for _, t := range in {
			out.inherit(t)
			for _, row := range t.rows {
				out.rows = append(out.rows, t.pick(row, out.schema.Names()))
			}
		}
		return nil
	case graph.Aggregate:
		return e.aggregate(op, out, in[0])
	case graph.Sort:
		return sortRows(op, e.op.Parsed().Order, out, in[0])
	case graph.Over:
		return e.over(op, out, in[0])
	case graph.Explode:
		return explode(op, out, in[0])
	case graph.Custom:
		return e.custom(op, out, in)
	case graph.Output:
		out.rows = in[0].rows
		return cmp.Or(in[0].fault(in[0].schema.Names()), e.expect(op.Expect, in[0]))
	}
	return fmt.Errorf("the reference evaluator lacks the operator %q: add it to apply", e.node.Op.Name())
}

func (e *evaluator) selection(out *table, in table) error {
	out.rows = make([][]cell, len(in.rows))
	for _, item := range expr.Expand(e.op.Parsed().Columns, in.schema.Names()) {
		checked, err := e.scope(in).Check(item.Expr)
		if err != nil {
			return err
		}
		fault := in.fault(item.Expr.Columns(nil))
		for r, row := range in.rows {
			var c cell
			if fault == nil {
				c, fault = e.cell(checked, in, row)
			}
			out.rows[r] = append(out.rows[r], c)
		}
		out.faults[item.Name] = e.at(fault)
	}
	return nil
}

// cell evaluates an expression. Only a plain copy can carry a value that is not exact.
func (e *evaluator) cell(x *expr.Expr, t table, row []cell) (cell, error) {
	if x.Op == expr.Column {
		return row[t.schema.Index(x.Name)], nil
	}
	v, err := env{t.schema, row, e.host}.eval(x)
	return cell{Scalar: v}, err
}

// each says, for each row, whether a condition is true.
func (e *evaluator) each(parsed *expr.Expr, t table, visit func(row []cell, holds bool) error) error {
	checked, err := e.scope(t).CheckCondition(parsed)
	if err := cmp.Or(err, t.fault(parsed.Columns(nil))); err != nil {
		return err
	}
	for _, row := range t.rows {
		v, err := env{t.schema, row, e.host}.eval(checked)
		if err == nil {
			err = visit(row, isTrue(v))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluator) custom(op graph.Custom, out *table, in []table) error {
	step := e.host.Steps[op.Kind]
	if step == nil {
		return fmt.Errorf("the step %q is not implemented", op.Kind)
	}
	schemas, parents := make([]graph.Schema, len(in)), make([][]Row, len(in))
	for k, t := range in {
		if err := t.exact(t.schema.Names()); err != nil {
			return err
		}
		schemas[k], parents[k] = t.schema, scalars(t.rows)
	}
	rows, err := step(op, schemas, parents)
	return cmp.Or(err, out.fill(rows))
}

func (e *evaluator) expect(want *graph.Expect, t table) error {
	if want == nil {
		return nil
	}
	if n := int64(len(t.rows)); want.Rows != nil && (n < want.Rows.Min || want.Rows.Max != nil && n > *want.Rows.Max) {
		return fmt.Errorf("%w: it has %d rows", ErrUnexpected, n)
	}
	if len(want.Unique) > 0 {
		groups, err := t.groups(want.Unique)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(groups, func(rows [][]cell) bool { return len(rows) > 1 }) {
			return fmt.Errorf("%w: %q are not unique", ErrUnexpected, want.Unique)
		}
	}
	for _, check := range e.op.Parsed().Conditions {
		err := e.each(check.Expr, t, func(_ []cell, holds bool) error {
			if !holds {
				return fmt.Errorf("%w: a row breaks the check %q", ErrUnexpected, check.Text)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
