// Package sqlgen writes a job's steps as SQL that keeps pipeplan's semantics.
//
// No name from a pipeline is ever a name in the SQL: step 3 is the view s3, its columns are
// c0, c1 and so on, and the host's rows pass through the folders in-3 and out-3. Text is
// written with all but plain characters escaped.
package sqlgen

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// In returns the folder, under a job's, in which the host puts the rows of source s.
func In(s int) string { return "in-" + strconv.Itoa(s) }

// Out returns the folder in which the engine puts the rows of output s.
func Out(s int) string { return "out-" + strconv.Itoa(s) }

// Columns returns the engine's columns for a step's. Where there are none, one
// bool stands in, so that rows can still be counted.
func Columns(schema graph.Schema) graph.Schema {
	if len(schema) == 0 {
		schema = graph.Schema{{Type: graph.Bool()}}
	}
	columns := make(graph.Schema, len(schema))
	for i, c := range schema {
		columns[i] = graph.Column{Name: column(i), Type: c.Type}
	}
	return columns
}

// Results returns what Flink writes for an output: its columns, and a bool for each of its checks.
func Results(step plan.Step) graph.Schema {
	schema := slices.Clone(step.Schema)
	if op, _ := step.Op.(graph.Output); op.Expect != nil {
		for range len(op.Expect.Checks) {
			schema = append(schema, graph.Column{Type: graph.Bool()})
		}
	}
	return Columns(schema)
}

// Raised finds, in an engine's message, a failure that the generated SQL raised.
// Its reason holds no data.
func Raised(message string) (step int, reason string, ok bool) {
	match := regexp.MustCompile(`^(?:\[USER_RAISED_EXCEPTION\] )?pipeplan step (\d+): ([a-z0-9 ]+)\.`).FindStringSubmatch(message)
	if match == nil {
		return -1, "", false
	}
	step, err := strconv.Atoi(match[1])
	return step, match[2], err == nil
}

func view(s int) string   { return "s" + strconv.Itoa(s) }
func column(i int) string { return "c" + strconv.Itoa(i) }

// dialect is how an engine spells values and what is done with them.
type dialect interface {
	literal(v value.Scalar, t value.Type) string
	// key returns what compares and groups as our values do.
	key(sql string, t value.Type) string
	// guard returns a condition that the engine tests where it stands, since it may guard another.
	guard(sql string) string
	// pin returns a value that can fail, and that the engine therefore must not compute for any other rows.
	pin(sql string) string
	// apply writes an operator or a function that is not plain SQL logic, given its operands.
	apply(e *expr.Expr, args []string) string
}

// lookup returns a dialect's entry for something, and refuses what it has none for.
func lookup[Entry any](g *generator, table map[string]Entry, name string) (Entry, bool) {
	entry, ok := table[name]
	if !ok {
		g.refuse("compute %s", name)
	}
	return entry, ok
}

// generator writes one step at a time, and gathers what it must refuse.
type generator struct {
	dialect
	engine  string
	job     plan.Job
	folder  string
	ops     []logic.Operator // by step, up to the present one
	s       int              // the step being written
	refused []error
}

// walk calls write for each step that an engine could run.
func (g *generator) walk(mode graph.Mode, write func(step plan.Step)) error {
	if err := g.job.Validate(); err != nil {
		return err
	}
	if (g.job.Mode == graph.Stream) != (mode == graph.Stream) {
		return fmt.Errorf("%s runs only %s jobs: use another executor", g.engine, mode)
	}
	for s, step := range g.job.Steps {
		op, err := logic.Parse(step.Op)
		if err != nil {
			return err
		}
		g.s, g.ops = s, append(g.ops, op)
		if step.Dataset != nil && len(step.Dataset.Schema) == 0 {
			g.refuse("work without a schema")
			continue
		}
		err = fault.Guard(func() error { // Validate does not look inside an operator.
			write(step)
			return nil
		})
		if err != nil {
			return fault.Blame(step, err)
		}
	}
	return errors.Join(g.refused...)
}

// refuse notes what the engine cannot do for the present step, and returns SQL to go on with.
func (g *generator) refuse(format string, args ...any) string {
	return g.fail(fmt.Errorf("%s cannot %s: change this step, or use the local runner", g.engine, fmt.Sprintf(format, args...)))
}

func (g *generator) fail(err error) string {
	step := g.job.Steps[g.s]
	err = fmt.Errorf("%s %q: %w", step.Op.Name(), step.ID, err)
	if n := len(g.refused); n == 0 || g.refused[n-1].Error() != err.Error() {
		g.refused = append(g.refused, err)
	}
	return "NULL"
}

func (g *generator) op() logic.Operator { return g.ops[g.s] }

// outputOrder returns the order in which the present step, an output, is written.
func (g *generator) outputOrder(step plan.Step) []expr.Order {
	return logic.OutputOrder(g.ops[step.From[0]], step.Dataset.OrderedBy)
}

// parent returns the k'th of the present step's.
func (g *generator) parent(k int) relation {
	s := g.job.Steps[g.s].From[k]
	return relation{view: view(s), schema: g.job.Steps[s].Schema}
}

// relation is a view as a query sees it.
type relation struct {
	view, qualifier string
	schema          graph.Schema
	// values, unless nil, has the SQL of each column, for a relation that is made of others.
	values []string
}

func (r relation) as(alias string) relation {
	r.view, r.qualifier = r.view+" AS "+alias, alias+"."
	return r
}

func (r relation) column(name string) string {
	i := r.schema.Index(name)
	if r.values != nil {
		return r.values[i]
	}
	return r.qualifier + column(i)
}

func (r relation) typeOf(name string) value.Type {
	if i := r.schema.Index(name); i >= 0 {
		return value.Type(r.schema[i].Type)
	}
	return value.Type{}
}

func (r relation) columns(names []string) []string { return each(names, r.column) }

func (g *generator) keys(r relation, names []string) []string {
	return each(names, func(name string) string { return g.key(r.column(name), r.typeOf(name)) })
}

func each[T any](items []T, f func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = f(item)
	}
	return texts
}

func list(items []string) string { return strings.Join(items, ", ") }

// clause returns nothing for no items.
func clause(keyword string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return " " + keyword + " " + list(items)
}

// selectList names values as [Columns] does.
func selectList(values []string) string {
	if len(values) == 0 {
		values = []string{"TRUE"}
	}
	named := make([]string, len(values))
	for i, v := range values {
		named[i] = v + " AS " + column(i)
	}
	return "SELECT " + list(named)
}
