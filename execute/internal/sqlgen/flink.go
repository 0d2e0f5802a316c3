package sqlgen

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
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
	"over":      (*flink).over,
	"explode":   (*flink).explode,
}

func (g *flink) copied(step plan.Step) string {
	return g.copies(step, g.inherit(step, step.From, "rt"))
}

func (g *flink) explode(step plan.Step) string {
	op, in := step.Op.(graph.Explode), g.parent(0).as("l")
	values := in.columns(step.Schema.Names())
	if i := step.Schema.Index(op.As); i >= 0 {
		values[i] = "r.e"
	}
	return fmt.Sprintf("%s%s FROM %s, LATERAL TABLE(%s) AS r (e)",
		selectList(values), g.inherit(step, step.From, "l.rt"), in.view, g.call("explode", in.column(op.Column)))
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
