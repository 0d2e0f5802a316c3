// Package spark runs batch jobs on Apache Spark, over Spark Connect.
//
// One job is one session. Spark computes; this process reads the inputs and publishes
// the outputs as the local runner does, and exchanges rows with Spark as Parquet under
// the root. So Spark's driver and executors must see the root at the same path.
//
// docs/engines.md is the manual.
package spark

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Config says where Spark is, and what jobs may reach. Endpoint and Root are required.
type Config struct {
	// Endpoint is the Spark Connect server: "sc://host:15002", or "https://host" for TLS.
	Endpoint string
	// Endpoints gives the jobs of some profiles, by name, another server.
	Endpoints map[string]string
	// TLS, unless nil, is used for every endpoint.
	TLS *tls.Config
	// Token, unless empty, is sent as a bearer token: over TLS, or to this machine.
	Token string

	// Root is the folder under which URIs without a scheme lie, and which Spark shares.
	Root string
	// Sources and Sinks are the other places, by a scheme or by a scheme and a connection's name.
	Sources map[string]connect.Source
	Sinks   map[string]connect.Sink
	// ShowMarkedValues lets the errors of marked jobs quote data, and Spark's own messages.
	ShowMarkedValues bool
}

// Executor is an [execute.Executor] and an [execute.Checker]. It holds nothing open between jobs.
type Executor struct {
	config Config
	host   enginehost.Host
}

// New returns an executor. Faults in the configuration are reported when a job is checked or run.
func New(c Config) *Executor {
	return &Executor{config: c, host: enginehost.NewHost(c.Root, c.Sources, c.Sinks, c.ShowMarkedValues)}
}

// SQL returns the statements that run a job, with "/job" for its folder under the
// root, or an error that names each node that Spark cannot run.
func SQL(job plan.Job) ([]string, error) {
	script, err := sqlgen.Spark(job, "/job")
	if err != nil {
		return nil, err
	}
	return append(script.Statements, script.Release...), nil
}

// Check implements [execute.Checker]. It does not contact Spark.
func (e *Executor) Check(job plan.Job) error {
	root, err := filepath.Abs(e.config.Root)
	if err == nil {
		_, err = sqlgen.Spark(job, filepath.ToSlash(root))
	}
	if err != nil {
		return err
	}
	_, err = e.config.address(job.Profile.Name)
	return errors.Join(err, e.host.Check(job))
}

// Claims implements [execute.Claimer].
func (*Executor) Claims(feature string) bool {
	return logic.Tabled(feature) || feature == operator.ContributionFeature
}

// Run implements [execute.Executor]. It counts the rows of inputs and outputs only.
func (e *Executor) Run(ctx context.Context, req execute.Request) (execute.Result, error) {
	if err := e.Check(req.Job); err != nil {
		return execute.Result{}, execute.Permanent(err)
	}
	return e.host.Attempt(ctx, req, func(run *enginehost.Run) (execute.Result, error) { return e.attempt(ctx, req, run) })
}

func (e *Executor) attempt(ctx context.Context, req execute.Request, run *enginehost.Run) (result execute.Result, err error) {
	if result, done, err := run.Built(); err != nil || done {
		return result, err
	}
	if err := run.Admit(ctx); err != nil {
		return result, err
	}
	defer run.Sweep() //nolint:errcheck // the next run sweeps first
	settings, notes := settingsOf(req.Job)
	if err := e.compute(ctx, run, req.Job, settings); ctx.Err() != nil {
		return run.Result(), ctx.Err()
	} else if err != nil {
		return run.Result(), err
	}
	result = run.Result()
	result.Notes = notes
	note, err := json.Marshal(result)
	if err == nil {
		err = run.Commit(ctx, connect.PrepareRequest{Final: true}, req.Build, note)
	}
	return result, err
}

// compute stages the job's outputs.
func (e *Executor) compute(ctx context.Context, run *enginehost.Run, job plan.Job, settings map[string]string) error {
	script, errScript := sqlgen.Spark(job, run.Path(run.Work))
	address, errAddress := e.config.address(job.Profile.Name)
	if err := errors.Join(errScript, errAddress, run.Sweep(), run.Dir.MkdirAll(run.Work)); err != nil {
		return err
	}
	folder := newExchange(run, job)
	for _, s := range run.Sources(nil).Sources {
		if err := folder.send(ctx, s); err != nil {
			return err
		}
	}
	if err := e.config.session(address).run(ctx, settings, script); err != nil {
		return run.Explain(fault(err))
	}
	for _, out := range run.Outputs {
		if err := folder.fetch(ctx, out); err != nil {
			return err
		}
	}
	return nil
}

// settingsOf lets a profile tune its session, and no more: other settings can change
// rows, or load code, and a pipeline's author is not trusted with either.
func settingsOf(job plan.Job) (settings map[string]string, notes []string) {
	tuning := []string{
		"spark.sql.shuffle.partitions", "spark.sql.autoBroadcastJoinThreshold", "spark.sql.broadcastTimeout",
		"spark.sql.files.maxPartitionBytes", "spark.sql.join.preferSortMergeJoin", "spark.sql.codegen.wholeStage",
		"spark.sql.adaptive.enabled", "spark.sql.adaptive.advisoryPartitionSizeInBytes",
		"spark.sql.adaptive.coalescePartitions.", "spark.sql.adaptive.skewJoin.", "spark.sql.inMemoryColumnarStorage.",
	}
	settings = sqlgen.SparkSettings()
	settings["spark.sql.shuffle.partitions"] = strconv.Itoa(job.Profile.Parallelism)
	for _, key := range slices.Sorted(maps.Keys(job.Profile.Settings)) {
		if slices.ContainsFunc(tuning, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			settings[key] = job.Profile.Settings[key]
		} else {
			notes = append(notes, fmt.Sprintf("the setting %q was not applied, since it is not one that a profile may give a Spark session", key))
		}
	}
	return settings, notes
}
