package sqlgen

import (
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/sparkconnect"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

// mostInlined bounds the steps in one of Spark's plans. It writes a view out in full
// for each reader, cached or not, so stacked diamonds would double it each time.
const mostInlined = 48

// SparkScript is a batch job.
type SparkScript struct {
	sparkconnect.Script
	// messages are those of the failures that it raises by number, since they have names in them.
	messages []string
}

// Raised finds, in Spark's message, a failure that the script raised. Its reason holds no data.
func (s SparkScript) Raised(message string) (step int, reason string, ok bool) {
	step, reason, ok = Raised(message)
	if i, err := strconv.Atoi(reason); err == nil && i < len(s.messages) {
		reason = s.messages[i]
	}
	return step, reason, ok
}

// SparkFiles says where a job's rows are.
type SparkFiles struct {
	// Root is the path by which Spark knows the root. All the others are under it.
	Root string
	// Work is the job's own folder. The rows of each source and output that has no entry below pass through it, as Parquet.
	Work    string
	Inputs  map[int]SparkInput
	Outputs map[int]SparkOutput
}

// sparkSettings returns the settings on which the meaning of the SQL depends.
func sparkSettings() map[string]string {
	// The first would undo the order of a rewritten job's joins. The others can add a failure: by taking a term
	// out of the branches of an OR, ahead of its guards; by moving a window's times; or by regrouping a sum.
	excluded := []string{"ReorderJoin", "BooleanSimplification", "InferFiltersFromGenerate", "ReorderAssociativeOperator"}
	rules := each(excluded, func(rule string) string {
		return "org.apache.spark.sql.catalyst.optimizer." + rule
	})
	return map[string]string{
		"spark.sql.optimizer.excludedRules":                      strings.Join(rules, ","),
		"spark.sql.subexpressionElimination.skipForShortcutExpr": "true",
		"spark.sql.decimalOperations.allowPrecisionLoss":         "false",
		"spark.sql.ansi.enabled":                                 "true",
		"spark.sql.caseSensitive":                                "true",
		"spark.sql.session.timeZone":                             "UTC",
		"spark.sql.timestampType":                                "TIMESTAMP_LTZ",
		"spark.sql.variable.substitute":                          "false",
		"spark.sql.parser.escapedStringLiterals":                 "false",
		"spark.sql.csv.parser.columnPruning.enabled":             "false", // or a row of the wrong width could pass
		"spark.sql.legacy.parquet.nanosAsLong":                   "true",
		"spark.sql.parquet.outputTimestampType":                  "TIMESTAMP_MICROS",
		"spark.sql.parquet.datetimeRebaseModeInRead":             "CORRECTED",
		"spark.sql.parquet.datetimeRebaseModeInWrite":            "CORRECTED",
		"spark.sql.parquet.int96RebaseModeInRead":                "CORRECTED",
		"spark.sql.parquet.int96RebaseModeInWrite":               "CORRECTED",
		"spark.sql.parquet.int96TimestampConversion":             "false",
		"spark.sql.parquet.writeLegacyFormat":                    "false",
		"spark.sql.files.ignoreCorruptFiles":                     "false",
		"spark.sql.files.ignoreMissingFiles":                     "false",
		"spark.sql.files.maxRecordsPerFile":                      "0",
		"spark.sql.maxConcurrentOutputFileWriters":               "0",
	}
}

type spark struct {
	generator
	files   SparkFiles
	script  SparkScript
	inlined []int        // by step: how many steps its view stands for
	small   map[int]bool // the steps that [smallSides] finds
	names   int          // of lambda variables
}

// Spark writes a batch job. Its error names each node that Spark cannot run.
func Spark(job plan.Job, files SparkFiles) (SparkScript, error) {
	if strings.ContainsAny(files.Root, patternCharacters) {
		const cause = `the folder %q has one of * ? [ ] { } \ in its path, which Spark takes for a pattern: use another root`
		return SparkScript{}, fmt.Errorf(cause, files.Root)
	}
	g := &spark{generator: generator{engine: "Spark", job: job, folder: files.Work}, files: files, inlined: make([]int, len(job.Steps))}
	g.dialect = g
	g.script.Settings = sparkSettings()
	if err := job.Validate(); err != nil {
		return SparkScript{}, err
	}
	g.small = smallSides(job)
	err := g.walk(graph.Batch, g.step)
	return g.script, err
}

func (g *spark) add(format string, args ...any) {
	g.script.Commands = append(g.script.Commands, sparkconnect.SQL(fmt.Sprintf(format, args...)))
}

// define makes the present step's view.
func (g *spark) define(query string) { g.add("CREATE TEMPORARY VIEW %s AS %s", view(g.s), query) }

// uri returns Spark's name for a path under the root.
func (g *spark) uri(name string) string { return "file:" + path.Join("/", g.files.Root, name) }

// path returns, as SQL, its name for a folder in the job's.
func (g *spark) path(name string) string { return sparkText(g.uri(path.Join(g.folder, name))) }

func (g *spark) load(name string, schema graph.Schema) {
	columns := each(Columns(schema), func(c graph.Column) string { return c.Name + " " + sparkType(value.Type(c.Type)) })
	g.add("CREATE OR REPLACE TEMPORARY VIEW %s (%s) USING parquet OPTIONS (path %s)", view(g.s), list(columns), g.path(name))
	g.inlined[g.s] = 1
}

func (g *spark) store(name, query string) {
	g.add("INSERT OVERWRITE DIRECTORY %s USING parquet %s", g.path(name), query)
}

func (g *spark) step(step plan.Step) {
	if step.IsSource() { // It is files already, so caching would save nothing.
		g.source(step)
		return
	}
	query, ok := lookup(&g.generator, sparkSteps, step.Op.Name())
	if !ok {
		return
	}
	g.define(query(g, step))
	g.inlined[g.s] = 1
	for _, p := range step.From {
		g.inlined[g.s] += g.inlined[p]
	}
	if g.inlined[g.s] > mostInlined || g.small[g.s] {
		kept := "kept-" + view(g.s)
		g.store(kept, "SELECT * FROM "+view(g.s))
		g.load(kept, step.Schema)
	} else if i := slices.IndexFunc(g.job.Checkpoints, func(c checkpoint.Checkpoint) bool { return c.Step == g.s }); i >= 0 {
		g.cache(g.job.Checkpoints[i].Storage)
	}
	if step.IsSink() {
		g.output(step)
	}
}

// smallSides finds the steps that are thought to give a join's small table, beside a large one. Spark takes whatever
// comes from large files to be large, and would shuffle both sides. So such a step is written out, for it to see the
// true size and broadcast by that. If the estimate is wrong, that costs only time, where a hint could exhaust its memory.
func smallSides(job plan.Job) map[int]bool {
	const mostSmall, leastLarge = 1 << 18, 1 << 20 // rows
	small := map[int]bool{}
	for _, step := range job.Steps {
		if _, isJoin := step.Op.(graph.Join); !isJoin {
			continue
		}
		for k, s := range step.From {
			rows, other := job.Steps[s].Estimate.Rows, job.Steps[step.From[1-k]].Estimate.Rows
			small[s] = small[s] || 0 < rows && rows <= mostSmall && other >= leastLarge && readsMuch(job, s, mostSmall)
		}
	}
	return small
}

// readsMuch reports whether step s comes from a join, or from more than some rows.
func readsMuch(job plan.Job, s int, rows int64) bool {
	upstream := dag.Upstream(s, func(i int) []int { return job.Steps[i].From })
	return slices.ContainsFunc(upstream, func(i int) bool { return len(job.Steps[i].From) > 1 || job.Steps[i].Estimate.Rows > rows })
}

func (g *spark) source(step plan.Step) {
	if in, isDirect := g.files.Inputs[g.s]; isDirect {
		g.read(step, in)
	} else {
		g.load(In(g.s), step.Schema)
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
	var release sparkconnect.Command = sparkconnect.SQL("UNCACHE TABLE IF EXISTS " + view(g.s))
	g.script.Release = slices.Insert(g.script.Release, 0, release)
}

// sparkSteps has the query of each operator but the input.
var sparkSteps = map[string]func(g *spark, step plan.Step) string{
	"select":    func(g *spark, step plan.Step) string { return g.selection(step, "") },
	"filter":    (*spark).filter,
	"custom":    func(g *spark, _ plan.Step) string { return g.custom() },
	"union":     (*spark).copied,
	"output":    (*spark).copied,
	"aggregate": (*spark).aggregate,
	"join":      (*spark).join,
	"sort":      (*spark).sort,
	"over":      (*spark).over,
	"explode":   (*spark).explode,
}

func (g *spark) copied(step plan.Step) string { return g.copies(step, "") }

// filter lets Spark move the terms that cannot fail, even into its readers, and tests the others where they stand.
func (g *spark) filter(step plan.Step) string {
	in := g.parent(0)
	condition, err := g.scope(in).CheckCondition(g.op().Parsed().Conditions[0].Expr)
	if err != nil {
		return g.fail(err)
	}
	var safe, fallible []string
	for _, term := range condition.Terms(expr.And) {
		if term.CanFail() {
			fallible = append(fallible, g.expression(term, in))
		} else {
			safe = append(safe, g.expression(term, in))
		}
	}
	from := in.view
	if len(safe) > 0 {
		from = "(SELECT * FROM " + from + " WHERE " + balanced("AND", safe) + ")"
	}
	if len(fallible) > 0 {
		from = g.tested(from, balanced("AND", fallible))
	}
	return selectList(in.columns(step.Schema.Names())) + " FROM " + from
}

// tested returns the rows that meet a condition which can fail. It is computed as a column, since Spark
// would move even a pinned filter into a join, ahead of that join's own conditions.
func (g *spark) tested(from, condition string) string {
	return "(SELECT * FROM (SELECT *, " + g.pin(condition) + " AS keep FROM " + from + ") WHERE keep)"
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
