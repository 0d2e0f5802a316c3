// Stream counts clicks by the minute as they arrive, is stopped with a window open, and
// restarts on more shards without losing or repeating a click. It then converts prices at a
// rate that changes, and shows bands around their moving average.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

type click struct {
	Page string    `pipeplan:"page"`
	At   time.Time `pipeplan:"at"`
}

type count struct {
	Start  time.Time `pipeplan:"window_start"`
	Page   string    `pipeplan:"page"`
	Clicks int       `pipeplan:"clicks"`
}

// at is a time so many seconds after nine.
func at(seconds int) time.Time { return time.Date(2026, 3, 14, 9, 0, seconds, 0, time.UTC) }

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
	if err := runBands(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func compile(profile string) (*plan.Plan, error) {
	schema, err := memory.SchemaOf[click]()
	if err != nil {
		return nil, err
	}
	var b graph.Builder
	clicks := b.Add("clicks", graph.Input{URI: "memory://clicks", Schema: schema, Time: &graph.EventTime{Column: "at", Delay: 10 * time.Second}})
	counts := b.Add("counts", graph.Aggregate{
		By: []string{"page"}, Columns: []string{"count(*) AS clicks"},
		Window: &graph.Window{Column: "at", Size: time.Minute},
	}, clicks)
	top := b.Add("top", graph.Sort{Per: []string{graph.WindowEnd}, Order: []string{"clicks DESC"}, Limit: 1}, counts)
	b.Add("busiest", graph.Output{URI: "memory://busiest"}, top)
	g, err := b.Build()
	if err != nil {
		return nil, err
	}
	return plan.Compile(plan.Spec{Name: "clicks", Mode: graph.Stream, Graph: g, Profiles: profiles.Settings{Default: profile}})
}

func run(ctx context.Context, w io.Writer) error {
	state, err := os.MkdirTemp("", "stream")
	if err != nil {
		return err
	}
	defer os.RemoveAll(state)

	var store memory.Store
	in, err := store.NewStream("clicks", memory.StreamConfig{Partitions: 1})
	if err != nil {
		return err
	}
	out, err := store.NewStream("busiest", memory.StreamConfig{})
	if err != nil {
		return err
	}
	runner := local.New(local.Config{
		Sources: map[string]connect.Source{"memory": &store},
		Sinks:   map[string]connect.Sink{"memory": &store},
		State:   state, SnapshotEvery: 50 * time.Millisecond,
		Late: func(_ context.Context, late local.LateRows) error {
			rows, err := memory.Rows[click](late.Rows)
			for _, c := range rows {
				fmt.Fprintf(w, "late, and left out: %s at %s\n", c.Page, c.At.Format(time.TimeOnly))
			}
			return err
		},
	})

	small, err := compile("small")
	if err != nil {
		return err
	}
	fmt.Fprintln(w, small.Explain())
	// The click at 9:01:15 moves the watermark to 9:01:05, which closes the first minute.
	if err := memory.Send(ctx, in, 0,
		click{"home", at(5)}, click{"cart", at(20)}, click{"home", at(62)},
		click{"home", at(58)}, // out of order, but within the delay
		click{"cart", at(75)}, click{"cart", at(76)},
	); err != nil {
		return err
	}
	if err := runUntilOutput(ctx, small, runner, out); err != nil {
		return err
	}
	if err := show(w, "Stopped, with 09:01 still open:", &store); err != nil {
		return err
	}

	medium, err := compile("medium")
	if err != nil {
		return err
	}
	if err := memory.Send(ctx, in, 0, click{"home", at(30)}, click{"cart", at(100)}, click{"help", at(130)}); err != nil {
		return err
	}
	in.Close() // The end of the input closes the last window, and ends the job.
	if _, err := execute.Build(ctx, medium, runner, execute.Options{}); err != nil {
		return err
	}
	return show(w, "Restarted from the snapshot, and run to the end:", &store)
}

// runUntilOutput stops the job once it has committed some rows. A service would stop on a signal.
func runUntilOutput(ctx context.Context, p *plan.Plan, runner *local.Executor, out *memory.Stream) error {
	committed := errors.New("some rows are committed")
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		for _, err := range out.Follow(running) {
			stop(cmp.Or(err, committed))
		}
	}()
	_, err := execute.Build(running, p, runner, execute.Options{})
	if errors.Is(err, context.Canceled) && errors.Is(context.Cause(running), committed) {
		return nil
	}
	return err
}

func show(w io.Writer, title string, store *memory.Store) error {
	counts, err := memory.Get[count](store, "busiest")
	if err != nil {
		return err
	}
	slices.SortFunc(counts, func(a, b count) int { return a.Start.Compare(b.Start) })
	fmt.Fprintln(w, title)
	for _, c := range counts {
		fmt.Fprintf(w, "  %s  %s  %d\n", c.Start.Format("15:04"), c.Page, c.Clicks)
	}
	return nil
}
