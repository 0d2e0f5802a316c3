package sqlgen

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

// mostInlined bounds the steps in one of Spark's plans. It writes a view out in full
// for each reader, cached or not, so stacked diamonds would double it each time.
const mostInlined = 48

// SparkScript is a batch job, for a session that has [SparkSettings].
type SparkScript struct {
	Statements []string
	// Release frees what they have cached.
	Release []string
}

// SparkSettings returns the settings on which the meaning of the SQL depends.
func SparkSettings() map[string]string {
	// These rules evaluate an expression for rows that do not reach it, or hide an overflow.
	rules := strings.Fields(`PushDownPredicates CombineFilters InferFiltersFromConstraints InferFiltersFromGenerate ReorderJoin
		PushPredicateThroughJoin PushPredicateThroughNonJoin PushExtraPredicateThroughJoin
		PushDownLeftSemiAntiJoin ConstantFolding ConstantPropagation ReorderAssociativeOperator
		BooleanSimplification SimplifyBinaryComparison PushFoldableIntoBranches UnwrapCastInBinaryComparison`)
	return map[string]string{
		"spark.sql.optimizer.excludedRules":                      strings.Join(each(rules, func(r string) string { return "org.apache.spark.sql.catalyst.optimizer." + r }), ","),
		"spark.sql.subexpressionElimination.skipForShortcutExpr": "true",
		"spark.sql.ansi.enabled":                                 "true",
		"spark.sql.session.timeZone":                             "UTC",
		"spark.sql.timestampType":                                "TIMESTAMP_LTZ",
		"spark.sql.variable.substitute":                          "false",
		"spark.sql.parser.escapedStringLiterals":                 "false",
		"spark.sql.parquet.outputTimestampType":                  "TIMESTAMP_MICROS",
		"spark.sql.parquet.datetimeRebaseModeInRead":             "CORRECTED",
		"spark.sql.parquet.datetimeRebaseModeInWrite":            "CORRECTED",
		"spark.sql.parquet.filterPushdown":                       "false",
		"spark.sql.files.ignoreCorruptFiles":                     "false",
		"spark.sql.files.ignoreMissingFiles":                     "false",
		"spark.sql.files.maxRecordsPerFile":                      "0",
	}
}

type spark struct {
	generator
	script  SparkScript
	inlined []int // by step: how many steps its view stands for
	names   int   // of lambda variables
}

// Spark writes a batch job whose rows pass through a folder, as Parquet. Its error
// names each node that Spark cannot run.
func Spark(job plan.Job, folder string) (SparkScript, error) {
	if strings.ContainsAny(folder, `*?[]{}\`) {
		return SparkScript{}, fmt.Errorf(`the folder %q has one of * ? [ ] { } \ in its path, which Spark takes for a pattern: use another root`, folder)
	}
	g := &spark{generator: generator{engine: "Spark", job: job, folder: folder}, inlined: make([]int, len(job.Steps))}
	g.dialect = g
	err := g.walk(graph.Batch, g.step)
	return g.script, err
}

func (g *spark) add(format string, args ...any) {
	g.script.Statements = append(g.script.Statements, fmt.Sprintf(format, args...))
}

func (g *spark) path(name string) string { return sparkText("file:" + path.Join("/", g.folder, name)) }

func (g *spark) load(name string, schema graph.Schema) {
	columns := each(Columns(schema), func(c graph.Column) string { return c.Name + " " + sparkType(value.Type(c.Type)) })
	g.add("CREATE OR REPLACE TEMPORARY VIEW %s (%s) USING parquet OPTIONS (path %s)", view(g.s), list(columns), g.path(name))
	g.inlined[g.s] = 1
}

func (g *spark) store(name, query string) {
	g.add("INSERT OVERWRITE DIRECTORY %s USING parquet %s", g.path(name), query)
}

func (g *spark) step(step plan.Step) {
	if step.IsSource() { // It is a file already, so caching would save nothing.
		g.load(In(g.s), step.Schema)
		return
	}
	query, ok := lookup(&g.generator, sparkSteps, step.Op.Name())
	if !ok {
		return
	}
	g.add("CREATE TEMPORARY VIEW %s AS %s", view(g.s), query(g, step))
	g.inlined[g.s] = 1
	for _, p := range step.From {
		g.inlined[g.s] += g.inlined[p]
	}
	if kept := "kept-" + view(g.s); g.inlined[g.s] > mostInlined {
		g.store(kept, "SELECT * FROM "+view(g.s))
		g.load(kept, step.Schema)
	} else if i := slices.IndexFunc(g.job.Checkpoints, func(c checkpoint.Checkpoint) bool { return c.Step == g.s }); i >= 0 {
		g.cache(g.job.Checkpoints[i].Storage)
	}
	if step.IsSink() {
		var order []string
		if terms := g.outputOrder(step); terms != nil {
			order = g.order(terms, relation{schema: step.Schema})
		}
		g.store(Out(g.s), selectList(g.results(step))+" FROM "+view(g.s)+clause("ORDER BY", order))
	}
}

func (g *spark) cache(storage checkpoint.Storage) {
	level := "MEMORY_AND_DISK"
	switch storage {
	case checkpoint.Never:
		return
	case checkpoint.Memory:
		level = "MEMORY_ONLY"
	case checkpoint.Disk:
		level = "DISK_ONLY"
	}
	g.add("CACHE LAZY TABLE %s OPTIONS ('storageLevel' '%s')", view(g.s), level)
	g.script.Release = slices.Insert(g.script.Release, 0, "UNCACHE TABLE IF EXISTS "+view(g.s))
}

// sparkSteps has the query of each operator but the input.
var sparkSteps = map[string]func(g *spark, step plan.Step) string{
	"select":    func(g *spark, step plan.Step) string { return g.selection(step, "") },
	"filter":    func(g *spark, step plan.Step) string { return g.filter(step, "") },
	"custom":    func(g *spark, _ plan.Step) string { return g.custom() },
	"union":     (*spark).copied,
	"output":    (*spark).copied,
	"aggregate": (*spark).aggregate,
	"join":      (*spark).join,
	"sort":      (*spark).sort,
}

func (g *spark) copied(step plan.Step) string { return g.copies(step, "") }

func (g *spark) join(step plan.Step) string {
	op, left, right := step.Op.(graph.Join), g.parent(0).as("l"), g.parent(1).as("r")
	values, terms := g.joined(op, step.Schema, left, right)
	if w := op.Within; w != nil {
		apart := fmt.Sprintf("abs(unix_micros(%s) - unix_micros(%s))", left.column(w.Left), right.column(w.Right))
		terms = append(terms, fmt.Sprintf("%s <= %dL", apart, w.Span.Microseconds()))
	}
	return selectList(values) + " FROM " + left.view + joinKeyword(op.Type) + right.view + " ON " + strings.Join(terms, " AND ")
}

func (g *spark) sort(step plan.Step) string {
	op, in := step.Op.(graph.Sort), g.parent(0)
	values, order := selectList(in.columns(step.Schema.Names())), list(g.order(g.op().Parsed().Order, in))
	switch {
	case op.Limit == 0: // Only an output shows an order, and it sorts for itself.
		return g.copied(step)
	case len(op.Per) == 0 && op.Limit <= math.MaxInt16:
		return fmt.Sprintf("%s FROM %s ORDER BY %s LIMIT %d", values, in.view, order, op.Limit)
	}
	return fmt.Sprintf("%s FROM (SELECT *, row_number() OVER (%s ORDER BY %s) AS n FROM %s) WHERE n <= %d",
		values, clause("PARTITION BY", g.keys(in, op.Per)), order, in.view, op.Limit)
}
