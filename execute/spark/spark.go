// Package spark runs batch jobs on Apache Spark, over Spark Connect.
//
// One job is one session. This process lists the inputs, checks their labels and commits
// the outputs, as the local runner does. Spark reads and writes the files that it can, and
// the other rows pass through this process. Spark's driver and executors must see the root.
//
// docs/engines.md is the manual.
package spark

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
	"github.com/pipeplan/pipeplan/rewrite"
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
	// ClusterRoot is the absolute path at which Spark's machines have that folder. By default it is the same as here.
	ClusterRoot string
	// ThroughHost passes all rows through this process. Spark then needs only the folder .pipeplan/engines under the root.
	ThroughHost bool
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

// clusterRoot is absolute unless ClusterRoot is wrong, or the working folder is gone.
func (c Config) clusterRoot() string {
	root, _ := filepath.Abs(c.Root)
	return cmp.Or(c.ClusterRoot, path.Join("/", filepath.ToSlash(root)))
}

// SQL returns the statements that run a job as it is declared, were all its rows to pass through
// the folder "/job"; or an error that names each node that Spark cannot run.
func SQL(job plan.Job) (statements []string, err error) {
	script, err := sqlgen.Spark(job, sqlgen.SparkFiles{Work: "job"})
	if err != nil {
		return nil, err
	}
	for _, c := range append(script.Commands, script.Release...) {
		statements = append(statements, fmt.Sprint(c))
	}
	return statements, nil
}

// Check implements [execute.Checker]. It does not contact Spark.
func (e *Executor) Check(job plan.Job) error {
	root := e.config.clusterRoot()
	if !path.IsAbs(root) {
		return fmt.Errorf("ClusterRoot is %q: give the root's absolute path on Spark's machines, with no scheme", root)
	}
	if err := checkIncremental(job); err != nil {
		return err
	}
	if _, err := sqlgen.Spark(job, sqlgen.SparkFiles{Root: root}); err != nil {
		return err
	}
	_, err := e.config.server(job.Profile.Name)
	return errors.Join(err, e.host.Check(job))
}

// Claims implements [execute.Claimer].
func (*Executor) Claims(feature string) bool {
	others := []string{logic.ColumnLabelsFeature, operator.ContributionFeature, operator.IncrementalInputFeature}
	return logic.Tabled(feature) || logic.Written(feature) || slices.Contains(others, feature)
}

// checkIncremental refuses the outputs for which a full build would not do.
func checkIncremental(job plan.Job) error {
	var faults []error
	for _, step := range job.Steps {
		if step.IsSink() && step.Dataset.Incremental != nil && step.Dataset.Incremental.Method == plan.NewRows {
			const cause = "it must be given only what is new, which Spark cannot do: run this job on the local runner, or replace the output"
			faults = append(faults, fault.Blame(step, errors.New(cause)))
		}
	}
	return errors.Join(faults...)
}

// fullBuilds returns a note for each output that the plan would build incrementally.
func fullBuilds(job plan.Job) (notes []string) {
	for _, step := range job.Steps {
		if step.IsSink() && step.Dataset.Incremental != nil && step.Dataset.Incremental.Method != plan.FullBuild {
			notes = append(notes, fmt.Sprintf("%q was built in full, since Spark keeps no record of what it has taken", step.ID))
		}
	}
	return notes
}

// Run implements [execute.Executor]. It counts the rows of inputs and outputs only.
func (e *Executor) Run(ctx context.Context, req execute.Request) (execute.Result, error) {
	if err := e.Check(req.Job); err != nil {
		return execute.Result{}, execute.Permanent(err)
	}
	return e.host.Attempt(ctx, req, func(run *enginehost.Run) (execute.Result, error) { return e.build(ctx, req, run) })
}

func (e *Executor) build(ctx context.Context, req execute.Request, run *enginehost.Run) (result execute.Result, err error) {
	if result, done, err := run.Built(); err != nil || done {
		return result, err
	}
	if err := run.Admit(ctx); err != nil {
		return result, err
	}
	defer run.Sweep() //nolint:errcheck // the next run sweeps first
	rewritten := run.Rewrite(ctx)
	a := newAttempt(e.config, run, rewritten.Job)
	err = a.compute(ctx)
	result = run.Result()
	result.Notes = append(fullBuilds(req.Job), a.notes...)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return result, err
	}
	note, err := json.Marshal(result)
	if err != nil {
		return result, err
	}
	result.Rewrites = slices.DeleteFunc(rewritten.Changes, func(c rewrite.Change) bool { // Spark decides these for itself.
		return c.Rule == rewrite.JoinSide || c.Rule == rewrite.Shuffle || c.Rule == rewrite.Skip
	})
	return result, run.Commit(ctx, connect.PrepareRequest{Final: true}, req.Build, note)
}

// tune lets a profile add to its session's settings, but only to tune it: others can change
// rows, or load code, and a pipeline's author is not trusted with either.
func tune(settings map[string]string, profile profiles.Profile) (notes []string) {
	tuning := []string{
		"spark.sql.shuffle.partitions", "spark.sql.autoBroadcastJoinThreshold", "spark.sql.broadcastTimeout",
		"spark.sql.files.maxPartitionBytes", "spark.sql.join.preferSortMergeJoin", "spark.sql.codegen.wholeStage",
		"spark.sql.adaptive.enabled", "spark.sql.adaptive.advisoryPartitionSizeInBytes",
		"spark.sql.adaptive.coalescePartitions.", "spark.sql.adaptive.skewJoin.", "spark.sql.inMemoryColumnarStorage.",
	}
	settings["spark.sql.shuffle.partitions"] = strconv.Itoa(profile.Parallelism)
	for _, key := range slices.Sorted(maps.Keys(profile.Settings)) {
		if slices.ContainsFunc(tuning, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			settings[key] = profile.Settings[key]
		} else {
			notes = append(notes, fmt.Sprintf("the setting %q was not applied, since it is not one that a profile may give a Spark session", key))
		}
	}
	return notes
}
