package laws

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/internal/testseed"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// TestMain keeps a plain run short, since each case runs whole builds. CI asks for 25 more.
func TestMain(m *testing.M) {
	if err := flag.Set("rapid.checks", "25"); err != nil {
		log.Fatal(err)
	}
	testseed.Main(m)
}

// patience ends a build that hangs. No passing test waits for it.
const patience = time.Minute

// fataler is a testing.T or a rapid.T.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t fataler, err error) {
	if t.Helper(); err != nil {
		t.Fatalf("%v", err)
	}
}

// quietly draws a value without putting it in a failure's log, where it is shown in a better form.
func quietly[T any](t *rapid.T, g *rapid.Generator[T]) T {
	return rapid.Map(g, func(v T) func() T { return func() T { return v } }).Draw(t, "hidden")()
}

func pipelines(t *rapid.T, mode graph.Mode) plan.Spec {
	return quietly(t, plantest.Pipelines(plantest.Options{Mode: mode, HostCode: true}))
}

func compile(t fataler, spec plan.Spec) *plan.Plan {
	t.Helper()
	p, err := plan.Compile(spec)
	if err == nil {
		err = plantest.Check(spec, p)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, describe(spec))
	}
	return p
}

func describe(spec plan.Spec) string {
	document, err := spec.Document()
	if err != nil {
		return err.Error()
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, document); err != nil {
		return err.Error()
	}
	return regexp.MustCompile(`\{"id"|"(groups|profiles|sources|markings)":\{`).ReplaceAllString(compact.String(), "\n$0")
}

// trial is a pipeline, its data, and the runner's settings.
type trial struct {
	spec   plan.Spec
	tables map[string]sample.Table
	config local.Config
}

// newTrial partitions some rows as the spec says.
func newTrial(t *rapid.T, spec plan.Spec, inputs map[string][]reference.Row) trial {
	return trial{spec, quietly(t, sample.Tables(spec, inputs)), withHostCode(local.Config{ShowMarkedValues: true})}
}

// squeezed gives the trial batches and queues of any size, most often tiny.
func (tr trial) squeezed(t *rapid.T) trial {
	sizes := quietly(t, rapid.Custom(func(t *rapid.T) [2]int {
		return [2]int{draw.From(t, 0, 1, 1, 2, 3, 5, 16, 100), draw.From(t, 0, 1, 1, 2)}
	}))
	tr.config.BatchRows, tr.config.QueueSize = sizes[0], sizes[1]
	return tr
}

func (tr trial) String() string {
	s := fmt.Sprintf("%s\nbatches of %d, queues of %d\n", describe(tr.spec), tr.config.BatchRows, tr.config.QueueSize)
	for _, uri := range slices.Sorted(maps.Keys(tr.tables)) {
		for p, rows := range tr.tables[uri].Partitions {
			s += fmt.Sprintf("%s, partition %d:\n%s", uri, p, reference.Format(tr.tables[uri].Schema, rows))
		}
	}
	return s
}

func name(uri string) string { return strings.TrimPrefix(uri, "memory://") }

// load puts the inputs in a new store, and has the runner use that.
func (tr *trial) load(t fataler) *memory.Store {
	store := new(memory.Store)
	for uri, table := range tr.tables {
		var batches []*column.Batch
		for _, rows := range table.Partitions {
			b, err := sample.Batch(table.Schema, rows)
			must(t, err)
			batches = append(batches, b)
		}
		must(t, store.PutBatches(name(uri), batches...))
	}
	tr.config.Sources, tr.config.Sinks = map[string]connect.Source{"memory": store}, map[string]connect.Sink{"memory": store}
	return store
}

// build runs each job once. Whether they were right to fail is for judge to say.
func (tr trial) build(ctx context.Context, t fataler, p *plan.Plan) *execute.Report {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	report, err := execute.Build(ctx, p, local.New(tr.config), execute.Options{Restarts: -1})
	if report == nil || errors.Is(ctx.Err(), context.DeadlineExceeded) {
		t.Fatalf("the build did not start, or did not end: %v\n%s", err, tr)
	}
	return report
}

// run builds the trial in memory, and holds it to the reference.
func (tr trial) run(t fataler) {
	t.Helper()
	store, p := tr.load(t), compile(t, tr.spec)
	tr.judge(t, p, tr.build(context.Background(), t, p), stored(store, p))
}

func stored(store *memory.Store, p *plan.Plan) func(output string) ([]reference.Row, error) {
	return func(output string) ([]reference.Row, error) {
		b, err := store.GetBatch(name(p.Outputs[output].URI))
		if err != nil {
			return nil, err
		}
		return sample.Rows(b), nil
	}
}

func (tr trial) expected(t fataler) map[string]reference.Result {
	g, err := tr.spec.Graph.Bind(tr.spec.Params)
	must(t, err)
	inputs := map[string][]reference.Row{}
	for uri, table := range tr.tables {
		inputs[uri] = slices.Concat(table.Partitions...)
	}
	return reference.Evaluate(g, inputs, sample.Host())
}

// judge requires that just the jobs with a faulty output fail, and that the others give the right rows.
func (tr trial) judge(t fataler, p *plan.Plan, report *execute.Report, read func(output string) ([]reference.Row, error)) {
	t.Helper()
	want, broken := tr.expected(t), map[string]bool{}
	fail := func(format string, args ...any) {
		t.Helper()
		t.Fatalf("%s\n%s%s", fmt.Sprintf(format, args...), report, tr)
	}
	rewritten := false // this job, or one before it
	for j, job := range p.Jobs {
		got := report.Jobs[j]
		rewritten = rewritten || len(got.Rewrites) > 0
		broken[job.Name] = got.Status != execute.Succeeded
		excused := slices.ContainsFunc(job.After, func(before string) bool { return broken[before] })
		for _, id := range job.Outputs {
			rows, err := read(id)
			switch excused = excused || want[id].Err != nil; {
			case broken[job.Name] && p.Mode == graph.Batch && err == nil:
				fail("job %q failed, yet published %q", job.Name, id)
			case broken[job.Name], errors.Is(want[id].Err, reference.ErrUndecided):
			case want[id].Err != nil && rewritten && !errors.Is(want[id].Err, reference.ErrUnexpected):
				// A rewrite may spare a job the failure of a row that no output needs.
			case err != nil:
				fail("output %q cannot be read: %v", id, err)
			default:
				if err := want[id].Match(rows); err != nil {
					fail("output %q: %v", id, err)
				}
			}
		}
		if broken[job.Name] && (!excused || strings.Contains(got.Error, "panic")) {
			fail("job %q should not have ended so", job.Name)
		}
		for id, late := range got.Late {
			if late > 0 {
				fail("%d rows of %q are late", late, id)
			}
		}
	}
}
