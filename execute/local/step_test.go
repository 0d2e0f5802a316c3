package local_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

type emitter = func(*column.Batch) error

// tally sums v by k, and gives the sums at the end.
type tally struct {
	local.StepRequest
	sums map[string]int64
}

func tallyStep() local.Step {
	return local.Step{New: func(_ context.Context, req local.StepRequest) (local.Processor, error) {
		return &tally{req, map[string]int64{}}, nil
	}}
}

func tallyNode(id, from string, state graph.Statefulness) graph.Node {
	declared := graph.Custom{Kind: "tally", State: state, Schema: schema("k string, total int64")}
	if state == graph.Keyed {
		declared.Key = []string{"k"}
	}
	return node(id, declared, from)
}

func (p *tally) Process(_ context.Context, parent int, rows *column.Batch, _ emitter) error {
	k, v := rows.Column(p.Parents[parent].Index("k")), rows.Column(p.Parents[parent].Index("v"))
	for row := range rows.Len() {
		p.sums[k.Text(row)] += v.Int64(row)
	}
	return nil
}

func (p *tally) Finish(_ context.Context, emit emitter) (err error) {
	out := column.NewBatch(p.Schema)
	for k, sum := range p.sums {
		err = errors.Join(err, out.AppendRow(k, sum))
	}
	return errors.Join(err, emit(out))
}

func (p *tally) Export(save func([]any, []byte) error) (err error) {
	for k, sum := range p.sums {
		err = errors.Join(err, save([]any{k}, strconv.AppendInt(nil, sum, 10)))
	}
	return err
}

func (p *tally) Import(key []any, state []byte) (err error) {
	p.sums[key[0].(string)], err = strconv.ParseInt(string(state), 10, 64)
	return err
}

// hook is a step that keeps nothing.
type hook struct {
	process func(context.Context, *column.Batch, emitter) error
	finish  func(emitter) error
	closed  *atomic.Int64
}

func (h hook) Process(ctx context.Context, _ int, rows *column.Batch, emit emitter) error {
	return h.process(ctx, rows, emit)
}

func (h hook) Finish(_ context.Context, emit emitter) error {
	if h.finish == nil {
		return nil
	}
	return h.finish(emit)
}

func (h hook) Close() error {
	if h.closed != nil {
		h.closed.Add(1)
	}
	return nil
}

func (h hook) steps() map[string]local.Step {
	return map[string]local.Step{"hook": {New: func(context.Context, local.StepRequest) (local.Processor, error) { return h, nil }}}
}

func hookNode(id, columns string, from ...string) graph.Node {
	return node(id, graph.Custom{Kind: "hook", State: graph.Stateless, Schema: schema(columns)}, from...)
}

// scattered writes three files in which the keys a and b are everywhere, and sum to 7 and 70.
func scattered(r *rig) graph.Node {
	for i := range 3 {
		r.write(fmt.Sprintf("in/p%d.csv", i), "k,v", fmt.Sprint("a,", 1<<i), fmt.Sprint("b,", 10<<i))
	}
	return input("in", "in/*.csv", "k string, v int64")
}

func TestStatefulStepSeesAllItsRows(t *testing.T) {
	for _, state := range []graph.Statefulness{graph.Keyed, graph.Global} {
		r := newRig(t)
		r.Steps = map[string]local.Step{"tally": tallyStep()}
		r.run(compile(t, plan.Spec{Profiles: shards(3), Sources: inThree()}, scattered(r), tallyNode("t", "in", state),
			project("some", "t", "total"), output("out", "memory://out", "some")))
		r.holds("memory://out", "7", "70")
	}
}

func TestStepWithNoParentGetsItsConfig(t *testing.T) {
	start := func(_ context.Context, req local.StepRequest) (local.Processor, error) {
		var n int
		return hook{finish: func(emit emitter) (err error) {
			out := column.NewBatch(req.Schema)
			for i := range n {
				err = errors.Join(err, out.AppendRow(fmt.Sprint(req.Node, i)))
			}
			return errors.Join(err, emit(out))
		}}, json.Unmarshal(req.Config, &n)
	}
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		r := newRig(t).remembering()
		r.Steps, r.BatchRows = map[string]local.Step{"count": {New: start}}, 2
		p := compile(t, plan.Spec{Mode: mode}, node("n", graph.Custom{Kind: "count", Config: []byte("3"), Schema: schema("s string")}), output("out", "memory://out", "n"))
		for range 2 {
			equal(t, "unchanged", r.run(p).Unchanged, false)
			r.holds("memory://out", "n0", "n1", "n2")
		}
	}
}

func TestFailingStepLeavesTheOutputsAndIsClosed(t *testing.T) {
	for want, process := range map[string]func(context.Context, *column.Batch, emitter) error{
		"out of ink":  func(context.Context, *column.Batch, emitter) error { return errors.New("out of ink") },
		"panic: oops": func(context.Context, *column.Batch, emitter) error { panic("oops") },
		"it emitted (x int64) where it declares (k string, v int64)": func(_ context.Context, _ *column.Batch, emit emitter) error {
			_ = emit(column.NewBatch(schema("x int64"))) // Dropping the error must not hide it.
			return nil
		},
	} {
		r, closed := newRig(t), &atomic.Int64{}
		r.Steps = hook{process: process, closed: closed}.steps()
		r.write("copy.csv", "k,v", "old,0")
		_ = r.fails(compile(t, plan.Spec{Profiles: shards(3), Groups: map[string][]string{"both": {"copy", "out"}}}, scattered(r),
			output("copy", "copy.csv", "in"), hookNode("h", "k string, v int64", "in"), output("out", "out.csv", "h")), `custom "h"`, want)
		r.holds("copy.csv", "old,0")
		r.holds("out.csv")
		equal(t, "processors closed", closed.Load(), 3)
	}
}

func TestStatefulStepInAStreamMustSave(t *testing.T) {
	r := newRig(t)
	r.Steps = hook{}.steps()
	_ = r.fails(compile(t, streaming(1), scattered(r), node("h", graph.Custom{Kind: "hook", Schema: schema("k string")}, "in"), output("out", "memory://out", "h")), "not a Saver")
}

func TestAtMostParallelismComputeAtOnce(t *testing.T) {
	const parallelism = 3
	// The steps of several stages note how many of them are at work.
	run := func(t *testing.T, work func()) int64 {
		var now, most atomic.Int64
		r := newRig(t)
		r.Sources["ticks"], r.BatchRows = ticker{partitions: 1, rows: 300, keys: 7}, 4
		r.Steps = hook{process: func(_ context.Context, rows *column.Batch, emit emitter) error {
			raise(&most, now.Add(1))
			work()
			now.Add(-1)
			return emit(rows)
		}}.steps()
		keyed := func(id, from, key string) graph.Node {
			return node(id, graph.Custom{Kind: "hook", State: graph.Keyed, Key: []string{key}, Schema: schema(tickColumns)}, from)
		}
		report := r.run(compile(t, plan.Spec{Profiles: shards(parallelism)}, input("in", "ticks://all", tickColumns), hookNode("a", tickColumns, "in"),
			keyed("b", "a", "k"), keyed("c", "b", "at"), output("out", "memory://out", "c")))
		equal(t, "rows", report.Rows["out"], 300)
		return most.Load()
	}
	synctest.Test(t, func(t *testing.T) {
		equal(t, "the most at once", run(t, func() { time.Sleep(time.Millisecond) }), parallelism)
	})
	if most := run(t, runtime.Gosched); most > parallelism {
		t.Errorf("%d computed at once, want at most %d", most, parallelism)
	}
}

func TestStepOfAnEndedStreamIsFinishedOnce(t *testing.T) {
	r := newRig(t).remembering()
	r.Steps = hook{
		process: func(_ context.Context, rows *column.Batch, emit emitter) error { return emit(rows) },
		finish: func(emit emitter) error {
			out := column.NewBatch(schema("k string, v int64"))
			return errors.Join(out.AppendRow("end", 0), emit(out))
		},
	}.steps()
	r.Steps["tally"] = tallyStep()
	p := compile(t, streaming(1), scattered(r), hookNode("h", "k string, v int64", "in"), tallyNode("t", "in", graph.Keyed),
		node("ends", graph.Filter{Where: "v = 0"}, "h"), output("out", "memory://out", "ends"), output("totals", "memory://totals", "t"))
	r.run(p)
	r.run(p)
	r.holds("memory://out", "end,0")
	r.write("in/p3.csv", "k,v", "a,8")
	_ = r.fails(p, "an earlier run reached its end") // It would give a second total for the key.
	r.holds("memory://totals", "a,7", "b,70")
}
