package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
)

func runCommand(c *call) func(context.Context, []string) error {
	var config local.Config
	opts := execute.Options{Concurrency: concurrency}
	var outputs, reset, replay list
	c.jsonFlag("the report")
	c.documentFlags()
	c.StringVar(&config.Root, "root", "", "the `folder` that URIs lie under (default: the document's)")
	c.StringVar(&config.State, "state", "", "a `folder` for streams' snapshots, and for skipping unchanged batch jobs")
	c.DurationVar(&config.SnapshotEvery, "snapshot-every", 10*time.Second, "how often a stream commits")
	c.BoolVar(&config.ShowMarkedValues, "show-marked", false, "let the errors and progress of marked jobs quote data")
	c.Var(&outputs, "output", "build only the job of this `output` (may be repeated)")
	c.BoolVar(&opts.Upstream, "upstream", false, "with -output, also build the jobs that it comes after")
	c.BoolVar(&opts.Force, "force", false, "run batch jobs even if nothing has changed, and build replaced outputs in full")
	c.IntVar(&opts.Retries, "retries", 0, "how many more attempts a failed batch job gets")
	c.Var(&reset, "reset", "let this stream `job` drop the state that an edit has lost (may be repeated)")
	c.Var(&replay, "replay", "start this stream or incremental `job` from the beginning, with its outputs cleared (may be repeated)")
	places, engine := connectionFlags(c), engineFlags(c)
	return func(ctx context.Context, operands []string) (err error) {
		if opts.Retries < 0 || config.SnapshotEvery < 0 {
			return wrongCall("-retries and -snapshot-every cannot be negative")
		}
		p, err := c.compile(ctx, operands[0])
		if err != nil {
			return err
		}
		for _, d := range p.Diagnostics {
			fmt.Fprintln(c.log, d.Error())
		}
		if p.Mode == graph.Stream && config.State == "" && engine.name == "local" {
			fmt.Fprintln(c.log, "note: with no -state there are no snapshots, so another run would append these rows again")
		}
		config.Root = cmp.Or(config.Root, filepath.Dir(operands[0]))
		opts.Outputs, opts.Resume = outputs, map[string]execute.Resume{}
		opts.Events = func(e execute.Event) { c.showEvent(e, config.ShowMarkedValues) }
		for how, jobs := range map[execute.Resume]list{execute.Reset: reset, execute.Replay: replay} {
			for _, job := range jobs {
				if opts.Resume[job] != "" && opts.Resume[job] != how {
					return wrongCall(fmt.Sprintf("job %q cannot both reset and replay", job))
				}
				opts.Resume[job] = how
			}
		}
		defer func() { err = cmp.Or(err, places.close()) }()
		if err := places.open(c.log); err != nil {
			return err
		}
		config.Sources, config.Sinks = places.sources, places.sinks
		executor, err := engine.executor(config)
		if err != nil {
			return err
		}
		defer limitMemory(p)()
		report, err := execute.Build(ctx, p, executor, opts)
		if report == nil {
			return err
		}
		return c.finish(report, p.Mode)
	}
}

func (c *call) finish(report *execute.Report, mode graph.Mode) (err error) {
	if c.asJSON {
		err = c.printJSON(report)
	} else {
		err = c.print(report.String())
	}
	for _, job := range report.Jobs {
		// Being stopped is how a stream ordinarily ends.
		if job.Status == execute.Failed || job.Status == execute.Skipped || job.Status == execute.Cancelled && mode != graph.Stream {
			return cmp.Or(err, errReported)
		}
	}
	return err
}

func (c *call) showEvent(e execute.Event, showMarked bool) {
	text := string(e.Status)
	switch {
	case e.Progress != nil:
		text = describeProgress(*e.Progress, showMarked || e.Label.IsZero())
	case e.Status == execute.Retrying:
		text += " after: " + e.Err.Error()
	}
	fmt.Fprintln(c.log, printable(e.Job+": "+text))
}

// describeProgress shows event times and the values in folders' names only if it may, since they are values from the rows.
func describeProgress(p execute.Progress, showValues bool) string {
	var most int64
	for _, rows := range p.Rows {
		most = max(most, rows)
	}
	parts := []string{fmt.Sprintf("%d rows so far, holding %d KiB", most, p.StateBytes>>10)}
	for _, b := range p.Bounds {
		part := b.Node + " has no watermark yet"
		if !b.Time.IsZero() && !showValues {
			part = b.Node + " is at a time that is withheld, because the job is marked"
		} else if !b.Time.IsZero() {
			part = fmt.Sprintf("%s is at %s (%v behind)", b.Node, b.Time.Format(time.RFC3339), b.Lag.Round(time.Second))
		}
		if !showValues {
			b.HeldBy = regexp.MustCompile("=[^/]*/").ReplaceAllString(b.HeldBy, "=…/")
		}
		if b.HeldBy != "" {
			part += ", held by " + b.HeldBy
		}
		if b.Trouble != "" {
			part += " (" + b.Trouble + ")"
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, "; ")
}
