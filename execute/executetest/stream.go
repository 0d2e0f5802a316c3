package executetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/plan"
)

func streamCases() []testCase {
	return []testCase{
		{"time/late-rows", lateRows}, {"time/rows-ahead", rowsAhead}, rowsCase("time/moving-bound", movingBound),
		{"conduct/stop-and-resume", stopAndResume},
	}
}

// minutes returns rows of the key "a" at some minutes past noon.
func minutes(all ...int) (lines []string) {
	for _, m := range all {
		lines = append(lines, fmt.Sprintf("2026-03-14T12:%02d:00Z|a", m))
	}
	return lines
}

func timed(d *draft) graph.Input {
	return graph.Input{Schema: d.schema("t timestamp; k string"), Time: &graph.EventTime{Column: "t", Delay: 2 * time.Minute}}
}

// lateRows has a row that is late though its window is open, one just on its watermark, and a
// partition that is far behind the other.
func lateRows(b *bench) error {
	d := b.draft()
	op := timed(d)
	d.show(counting(graph.Window{Column: "t", Size: 10 * time.Minute}), d.input("in", op, minutes(40, 45, 43, 42, 59, 1), minutes(1, 2, 0)))
	d.inputs["in/in/"] = d.parse(op.Schema, minutes(40, 45, 43, 59, 1, 2, 0))
	report, err := d.check()
	if err == nil && report.Jobs[0].Late["in"] != 2 {
		return fmt.Errorf("%d rows are counted as late, want 2", report.Jobs[0].Late["in"])
	}
	return err
}

// movingBound has a partition for each minute, so that the watermark passes every window's end in small steps.
func movingBound(d *draft) {
	var partitions [][]string
	for m := range 40 {
		partitions = append(partitions, minutes(m))
	}
	in := d.input("in", timed(d), partitions...)
	for _, w := range []graph.Window{{Size: 7 * time.Minute}, {Size: 22 * time.Minute, Slide: 11 * time.Minute}, {Size: 5 * time.Minute, Slide: 2 * time.Minute}} {
		w.Column = "t"
		d.show(counting(w), in)
	}
	small := d.step(counting(graph.Window{Column: "t", Size: 2 * time.Minute}), in)
	for _, column := range []string{graph.WindowStart, graph.WindowEnd} {
		d.show(counting(graph.Window{Column: column, Size: 10 * time.Minute}), small)
	}
	d.show(counting(graph.Window{Column: graph.WindowEnd, Gap: 2*time.Minute + time.Microsecond}), small)
}

// rowsAhead has a row from a bad clock, which must not make the next one late.
func rowsAhead(b *bench) error {
	d := b.draft()
	op := timed(d)
	op.Time.MaxAhead = 100 * 365 * 24 * time.Hour
	d.show(counting(graph.Window{Column: "t", Size: 10 * time.Minute}), d.input("in", op, slices.Insert(minutes(1, 2), 1, "9000-01-01T00:00:00Z|a")))
	d.inputs["in/in/"] = d.parse(op.Schema, minutes(1, 2))
	report, err := d.check()
	if err == nil && report.Jobs[0].SetAside["in"] != 1 {
		return fmt.Errorf("%d rows are counted as set aside, want 1", report.Jobs[0].SetAside["in"])
	}
	return err
}

// stopAndResume follows a growing folder through three runs. Each leaves a window open.
func stopAndResume(b *bench) error {
	d := b.draft()
	op := timed(d)
	op.Options = map[string]string{"follow": "true"}
	out := d.show(counting(graph.Window{Column: "t", Size: 10 * time.Minute}), d.input("in", op))
	p, err := d.compile()
	if err != nil {
		return err
	}
	var closed []string
	for i, round := range []struct{ arrive, close []int }{
		{[]int{1, 2, 11, 12}, []int{1, 2}}, {[]int{13, 21, 25}, []int{11, 12, 13}}, {[]int{24, 35}, []int{21, 24, 25}},
	} {
		closed = append(closed, minutes(round.close...)...)
		want := reference.Evaluate(d.spec.Graph, map[string][]reference.Row{"in/in/": d.parse(op.Schema, closed)}, reference.Host{})
		if err := b.put("in/in/", i, op.Schema, d.parse(op.Schema, minutes(round.arrive...))); err != nil {
			return err
		}
		if err := cmp.Or(b.runUntil(p, out, i+1), b.match(d.spec, out, p.Outputs[out], want[out])); err != nil {
			return fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return nil
}

// runUntil cancels a stream once an output has some number of rows.
func (b *bench) runUntil(p *plan.Plan, id string, count int) error {
	ctx, cancel := context.WithCancel(b.ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := b.build(ctx, p, "")
		ended <- err
	}()
	for {
		select {
		case err := <-ended:
			if ctx.Err() == nil || !errors.Is(err, context.Canceled) {
				return errors.Join(errors.New("the job did not run until it was cancelled, and then give the context's error"), err)
			}
			return nil
		case <-time.After(20 * time.Millisecond):
			if rows, _ := b.rows(p.Outputs[id]); len(rows) >= count {
				cancel()
			}
		}
	}
}
