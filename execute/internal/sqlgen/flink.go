package sqlgen

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// FlinkLayout is the version of the state that Flink keeps for the generated SQL. Other SQL can resume from a savepoint
// if Flink plans it as the same operators, with state of the same types. Raise this only where it cannot, with a migration.
const FlinkLayout = 1

// FlinkScript is a stream job, for the tables and functions of package flink's entry point.
type FlinkScript struct {
	// Statements end with the statement set that starts the job.
	Statements []string
	Clock      Clock
}

type flink struct {
	generator
	script  FlinkScript
	inserts []string
	// times gives, by step, the columns that the view's rowtime follows: it is such a
	// column's count of ticks, plus an offset. A view with none has no rowtime.
	times []map[string]int64
}

// Flink writes a stream job whose rows pass through a folder. Its error names each
// node that Flink cannot run.
func Flink(job plan.Job, folder string) (FlinkScript, error) {
	g := &flink{generator: generator{engine: "Flink", job: job, folder: folder}, times: make([]map[string]int64, len(job.Steps))}
	g.dialect, g.script.Clock = g, clockOf(job)
	err := g.walk(graph.Stream, g.step)
	g.add("EXECUTE STATEMENT SET BEGIN %s END", strings.Join(g.inserts, " "))
	return g.script, err
}

func (g *flink) add(format string, args ...any) {
	g.script.Statements = append(g.script.Statements, fmt.Sprintf(format, args...))
}

// table declares one of the entry point's. Options is empty, or starts with a comma.
func (g *flink) table(name, folder, options string, schema graph.Schema, more ...string) {
	columns := each(schema, func(c graph.Column) string { return c.Name + " " + flinkType(value.Type(c.Type)) })
	g.add("CREATE TEMPORARY TABLE %s (%s) WITH ('connector' = 'pipeplan', 'folder' = '%x'%s)",
		name, list(append(columns, more...)), path.Join(g.folder, folder), options)
}

func (g *flink) step(step plan.Step) {
	g.times[g.s] = map[string]int64{}
	for _, feature := range g.op().Features() {
		g.refuse("use %s", feature)
	}
	if slices.ContainsFunc(g.op().Parsed().Order, func(o expr.Order) bool { return o.NullsFirst }) {
		g.refuse("sort with NULLS FIRST")
	}
	wide := logic.HasWide(step.Schema)
	g.op().Parsed().Walk(func(e *expr.Expr) { wide = wide || e.Type.Wide() })
	if wide {
		g.refuse("hold a wide decimal")
	}
	if join, ok := step.Op.(graph.Join); ok && len(join.On) == 0 {
		return
	}
	if step.IsSource() {
		g.source(step)
		return
	}
	_, joins := step.Op.(graph.Join)
	for k, p := range step.From {
		if parent := g.job.Steps[p]; parent.Static && (!joins || k == 0 || step.Static) {
			g.refuse("use a static input other than directly, on the right of a join")
			return
		}
	}
	query, ok := lookup(&g.generator, flinkSteps, step.Op.Name())
	if !ok {
		return
	}
	g.add("CREATE TEMPORARY VIEW %s AS %s", view(g.s), query(g, step))
	if step.IsSink() {
		g.table("out_"+view(g.s), Out(g.s), "", Results(step))
		insert := fmt.Sprintf("INSERT INTO out_%[1]s %s FROM %[1]s%[3]s;", view(g.s), selectList(g.results(step)), g.orderBy(step))
		g.inserts = append(g.inserts, insert)
	}
}

// flinkSteps has the query of each operator but the input.
var flinkSteps = map[string]func(g *flink, step plan.Step) string{
	"select":    func(g *flink, step plan.Step) string { return g.selection(step, g.inherit(step, step.From, "rt")) },
	"filter":    func(g *flink, step plan.Step) string { return g.filter(step, g.inherit(step, step.From, "rt")) },
	"custom":    func(g *flink, _ plan.Step) string { return g.custom() },
	"union":     (*flink).copied,
	"output":    (*flink).copied,
	"aggregate": (*flink).aggregate,
	"join":      (*flink).join,
	"sort":      (*flink).sort,
	"over":      func(g *flink, _ plan.Step) string { return g.refuse("compute over") },
	"explode":   func(g *flink, _ plan.Step) string { return g.refuse("compute explode") },
}

func (g *flink) copied(step plan.Step) string {
	return g.copies(step, g.inherit(step, step.From, "rt"))
}

func (g *flink) source(step plan.Step) {
	var rowtime []string
	if t := logic.EventTime(step.Op, step.Dataset.OrderedBy); !step.Static && step.Schema.Index(t.Column) >= 0 {
		g.times[g.s][t.Column] = g.script.Clock.Rowtime(0)
		rowtime = []string{"rt TIMESTAMP(3)", "WATERMARK FOR rt AS SOURCE_WATERMARK()"}
	}
	g.table(view(g.s), In(g.s), "", Columns(step.Schema), rowtime...)
}

// inherit keeps the times that some parents agree on, and returns what selects the rowtime, if any is kept.
func (g *flink) inherit(step plan.Step, parents []int, rowtime string) string {
	for name, offset := range g.times[parents[0]] {
		differs := slices.ContainsFunc(parents, func(p int) bool {
			other, has := g.times[p][name]
			return !has || other != offset
		})
		for _, name := range g.op().Copies(name) {
			if !differs && step.Schema.Index(name) >= 0 {
				g.times[g.s][name] = offset
			}
		}
	}
	if len(g.times[g.s]) == 0 {
		return ""
	}
	return ", " + rowtime + " AS rt"
}

// offset returns how far the k'th parent's rowtime is ahead of one of its columns.
func (g *flink) offset(k int, name string) int64 {
	offset, timed := g.times[g.job.Steps[g.s].From[k]][name]
	if !timed {
		g.refuse("follow the time in %q through the steps before this one", name)
	}
	return offset
}

func (g *flink) join(step plan.Step) string {
	op := step.Op.(graph.Join)
	left, right := g.parent(0).as("l"), g.parent(1).as("r")
	values, terms := g.joined(op, step.Schema, left, right)
	static, rowtime := g.job.Steps[step.From[1]].Static, ""
	for _, pair := range op.On {
		if a, b := left.typeOf(pair[0]), right.typeOf(pair[1]); a.Scale() != b.Scale() || isFloat(a) != isFloat(b) || static && isFloat(a) {
			g.refuse("join on %q, which is %s", pair[0], a)
		}
	}
	kind, where := op.Type, ""
	switch {
	case kind == graph.AntiJoin:
		kind, where = graph.LeftJoin, " WHERE "+g.guard(right.column(op.On[0][1])+" IS NULL")
	case kind == graph.SemiJoin && static:
		kind = graph.InnerJoin
	case kind == graph.SemiJoin:
		g.refuse("do a semi join of two streams")
	}
	// The unmatched rows of two streams come out behind the watermark, so no time survives them.
	if static || op.Type == "" || op.Type == graph.InnerJoin {
		rowtime = g.inherit(step, step.From[:1], "l.rt")
	}
	switch w := op.Within; {
	case static:
		table := g.parent(1).view
		if kind != op.Type { // One match says all.
			table = "keys_" + view(g.s)
			keys := each(g.op().Key(1), func(name string) string { return strconv.Itoa(right.schema.Index(name)) })
			g.table(table, In(step.From[1]), ", 'distinct' = '"+strings.Join(keys, ",")+"'", Columns(right.schema))
		}
		left.view = "(SELECT *, PROCTIME() AS pt FROM " + g.parent(0).view + ") AS l"
		right.view = table + " FOR SYSTEM_TIME AS OF l.pt AS r"
		if w != nil {
			g.refuse("join a static input with within")
		}
	case w != nil:
		ahead, span := g.offset(0, w.Left)-g.offset(1, w.Right), g.script.Clock.ticks(w.Span)
		terms = append(terms, "l.rt >= r.rt"+g.shifted(ahead-span), "l.rt < r.rt"+g.shifted(ahead+span+1))
	}
	return selectList(values) + rowtime + " FROM " + left.view + joinKeyword(kind) + right.view + " ON " + strings.Join(terms, " AND ") + where
}
