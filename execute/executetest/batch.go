package executetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
)

func batchCases() []testCase {
	return []testCase{
		rowsCase("batch/joins", func(d *draft) {
			left := d.table("left", "k float64; a int64", "0|0", "NaN|1", "~|2", "1|3", "1|4", "7|0")
			right := d.table("right", "r float64; b string", "-0.0|zero", "NaN|nan", "~|null", "1|one", "1|uno", "9|nine")
			for _, t := range []graph.JoinType{graph.InnerJoin, graph.LeftJoin, graph.FullJoin, graph.SemiJoin, graph.AntiJoin} {
				d.show(graph.Join{Type: t, On: [][2]string{{"k", "r"}}}, left, right)
			}
		}),
		rowsCase("batch/guarded-by-a-join", func(d *draft) {
			joined := d.step(graph.Join{On: [][2]string{{"k", "k"}}}, d.table("left", "k int64; a int64", "1|0", "2|1"), d.table("right", "k int64", "2"))
			d.show(graph.Filter{Where: "1 / a > 0"}, joined)
		}),
		rowsCase("batch/guarded-from-what-follows", func(d *draft) { // An optimiser may move a filter down, or copy it across a key.
			left := d.table("left", "t timestamp; k int64; a int64",
				"2026-03-14T12:00:00Z|1|0", "2026-03-14T12:00:00Z|2|1", "2026-03-15T12:00:00Z|2|0")
			right := d.table("right", "u timestamp; r int64; b int64", "2026-03-14T12:00:00Z|2|0", "2026-03-14T12:00:00Z|0|0")
			near := &graph.Within{Left: "t", Right: "u", Span: time.Hour}
			joined := d.step(graph.Join{On: [][2]string{{"k", "r"}}, Within: near}, left, right)
			d.show(graph.Filter{Where: "1 / (a + b) > 0"}, joined)
			computed := d.step(graph.Select{Columns: []string{"2 % a AS x"}}, joined)
			d.show(graph.Filter{Where: "x >= 0"}, computed)
			d.show(graph.Join{Type: graph.SemiJoin, On: [][2]string{{"x", "r"}}}, computed, right)
			d.show(graph.Join{On: [][2]string{{"k", "r"}}}, d.step(graph.Filter{Where: "1 / k > 0"}, left), right)
			d.show(graph.Filter{Where: "(a = 1 AND 1 / a > 0) OR (a = 2 AND 1 / a > 0)"}, left)
		}),
		rowsCase("batch/sorts", func(d *draft) {
			in := d.table("in", "g int64; f float64; s string", cross(cells("2|~|1"), cells("1|NaN|~|-Infinity|0"), cells("😀|~|\uff5e|B|a"))...)
			d.show(graph.Sort{Order: []string{"f DESC"}}, in)
			d.show(graph.Sort{Order: []string{"s"}, Limit: 20}, in)
			d.show(graph.Sort{Order: []string{"f"}, Limit: 2, Per: []string{"g"}}, in)
		}),
		rowsCase("batch/no-rows", func(d *draft) {
			in := d.table("in", "k int64")
			d.compute(in)
			d.summarize(in, "count(*)")
			d.show(graph.Aggregate{Columns: numbered(cells("count(*)|sum(k)|avg(k)|min(k)|var_samp(k)|median(k)"))}, in)
			d.show(graph.Aggregate{Columns: []string{"count(*) AS n"}}, d.table("unread", "k int64", "1", "2", "3"))
		}),
		rowsCase("batch/diamonds", func(d *draft) {
			top := d.table("in", "k int64", "1", "2", "~")
			d.spec.Checkpoints = map[string]checkpoint.Storage{}
			for i := range 24 {
				top = d.step(graph.Union{}, d.step(graph.Filter{Where: "k = 1"}, top), d.step(graph.Filter{Where: "k > 1"}, top))
				if i < 2 {
					d.spec.Checkpoints[top] = []checkpoint.Storage{checkpoint.Memory, checkpoint.Disk}[i]
				}
			}
			d.compute(top)
		}),
		{"conduct/replace-and-append", replaceAndAppend},
		{"conduct/cancel", cancelBatch},
	}
}

func replaceAndAppend(b *bench) error {
	d := b.draft()
	in, log := d.table("in", "k int64", "1", "2"), outputAt("log")
	log.Write = graph.Append
	d.publish("log", log, in)
	d.publish("latest", outputAt("latest"), in)
	p, err := d.compile()
	if err != nil {
		return err
	}
	for i, id := range []string{"first", "first", "second"} {
		_, err := b.build(b.ctx, p, id)
		when := fmt.Sprintf("after run %d, of the build %q", i+1, id)
		if err := cmp.Or(err, b.holds(p, "log", max(2, 2*i), when), b.holds(p, "latest", 2, when)); err != nil {
			return err
		}
	}
	return nil
}

// cancelBatch stops a job that would take minutes, beside an output that is soon ready. It
// does so twice, so that work which went on in an engine would starve the job that follows.
func cancelBatch(b *bench) error {
	const rows, patience = 1_000_000, 2 * time.Second
	lines := make([]string, rows)
	for i := range lines {
		lines[i] = "1|" + strconv.Itoa(i)
	}
	d := b.draft()
	d.publish("quick", outputAt("quick"), d.table("few", "k int64", "1"))
	in := d.table("many", "k int64; a int64", lines...)
	some := d.table("some", "k int64; a int64", lines[:rows/50]...)
	pairs := d.step(graph.Join{On: [][2]string{{"k", "k"}}}, in, d.step(graph.Select{Columns: []string{"k", "a AS b"}}, some))
	d.publish("slow", outputAt("slow"), d.step(graph.Aggregate{Columns: []string{"max(a + b) AS n"}}, pairs))
	p, err := d.compile()
	if err != nil {
		return err
	}
	for _, wait := range []time.Duration{0, patience, patience} {
		ctx, cancel := context.WithCancel(b.ctx)
		time.AfterFunc(wait, cancel)
		if _, err := b.build(ctx, p, ""); !errors.Is(err, context.Canceled) {
			return errors.Join(errors.New("a cancelled job did not give the context's error"), err)
		}
	}
	next := b.draft()
	next.summarize(next.table("next", "k int64", "1", "2"), "count(*)")
	if _, err := next.check(); err != nil {
		return errors.New("after cancelled jobs: " + err.Error())
	}
	return cmp.Or(b.holds(p, "quick", 0, "after cancelling"), b.holds(p, "slow", 0, "after cancelling"))
}
