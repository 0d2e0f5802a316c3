package spark

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/plan"
)

// attempt computes a job once, and stages its outputs.
type attempt struct {
	config Config
	run    *enginehost.Run
	job    plan.Job        // as it is rewritten
	work   *file.Connector // on the job's own folder
	notes  []string

	// Of the steps whose files Spark reads or writes itself:
	files    sqlgen.SparkFiles
	listings map[int]*source.Listing
	stagings map[int]*enginehost.Staging
}

func newAttempt(c Config, run *enginehost.Run, job plan.Job) *attempt {
	return &attempt{
		config: c, run: run, job: job, work: file.New(filepath.FromSlash(run.Path(run.Work))),
		files: sqlgen.SparkFiles{
			Root: c.clusterRoot(), Work: run.Work, Inputs: map[int]sqlgen.SparkInput{}, Outputs: map[int]sqlgen.SparkOutput{},
		},
		listings: map[int]*source.Listing{}, stagings: map[int]*enginehost.Staging{},
	}
}

func (a *attempt) compute(ctx context.Context) error {
	if err := errors.Join(a.run.Sweep(), a.run.Dir.MkdirAll(a.run.Work)); err != nil {
		return err
	}
	if err := a.route(ctx); err != nil {
		return err
	}
	if err := a.execute(ctx); err != nil {
		return err
	}
	return a.collect(ctx)
}

// route decides which files Spark reads and writes itself, and copies the other sources for it.
func (a *attempt) route(ctx context.Context) error {
	for _, s := range a.run.Sources(nil).Sources {
		if err := s.Open(ctx); err != nil {
			return err
		}
		refused, err := a.try(s.Step, func() error { return a.list(ctx, s) })
		if refused {
			err = a.send(ctx, s)
		}
		if err != nil {
			return err
		}
	}
	for _, out := range a.run.Outputs {
		if _, err := a.try(a.job.Steps[out.Step], func() error { return a.stage(out) }); err != nil {
			return err
		}
	}
	return nil
}

// try calls what would keep a step's rows from passing through the host. If that is refused, it notes why.
func (a *attempt) try(step plan.Step, bypass func() error) (refused bool, err error) {
	err = direct.Refusal("Config.ThroughHost is set")
	if !a.config.ThroughHost {
		err = bypass()
	}
	why, refused := errors.AsType[direct.Refusal](err)
	if !refused {
		return false, fault.Blame(step, err)
	}
	note := fmt.Sprintf("the rows of %q passed through the host, since %s", step.ID, why)
	if !slices.Contains(a.notes, note) { // A source may be read more than once.
		a.notes = append(a.notes, note)
	}
	return true, nil
}

func (a *attempt) execute(ctx context.Context) error {
	script, errScript := sqlgen.Spark(a.job, a.files)
	server, errServer := a.config.server(a.job.Profile.Name)
	if err := errors.Join(errScript, errServer); err != nil {
		return err
	}
	a.notes = append(a.notes, tune(script.Settings, a.job.Profile)...)
	failure := server.Run(ctx, script.Script)
	// This comes first: Spark's message could quote a file that has taken a listed one's place.
	if err := a.verify(ctx); err != nil {
		return err
	}
	if failure != nil {
		return a.run.Explain(faultOf(failure, script))
	}
	return nil
}

// collect takes in what Spark wrote.
func (a *attempt) collect(ctx context.Context) error {
	for s, step := range a.job.Steps {
		if a.listings[s] == nil {
			continue
		}
		if err := a.account(ctx, s); err != nil {
			return fault.Blame(step, err)
		}
	}
	for _, out := range a.run.Outputs {
		var err error
		if a.stagings[out.Step] != nil {
			err = a.adopt(ctx, out.Step)
		} else {
			err = a.fetch(ctx, out)
		}
		if err != nil {
			return fault.Blame(a.job.Steps[out.Step], err)
		}
	}
	return nil
}
