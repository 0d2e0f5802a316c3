// Package flink runs stream jobs on Apache Flink, over the JobManager's REST API.
//
// One job is one statement set. Flink computes and keeps the state; this process reads
// the inputs, decides what is late, and publishes the outputs as the local runner does.
// Rows and snapshots pass through the root, so the cluster must see that at the same path.
// It also needs the jar that the folder entry builds.
//
// docs/engines.md is the manual.
package flink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// stopWait is how long a cancelled job has for its savepoint. After that it stays at its last commit.
const stopWait = time.Minute

// Config says where Flink is, and what jobs may reach. Endpoint and Root are required.
type Config struct {
	// Endpoint is the JobManager's REST address, as in "http://host:8081".
	Endpoint string
	// Endpoints gives the jobs of some profiles, by name, another cluster.
	Endpoints map[string]string
	// Client, unless nil, makes the calls. Set it for TLS or credentials.
	Client *http.Client
	// Jar, unless empty, is the path of the jar that entry/build makes. It is uploaded whenever a cluster has none
	// that can run the job, as after its JobManager has restarted, unless Flink's web.upload.dir is set.
	Jar string

	// Root is the folder under which URIs without a scheme lie, and which Flink shares. It
	// also holds the jobs' state, so pipelines that share it need different names.
	Root string
	// Sources and Sinks are the other places, by a scheme or by a scheme and a connection's name.
	Sources map[string]connect.Source
	Sinks   map[string]connect.Sink
	// SnapshotEvery is how often a job takes a snapshot and commits its outputs. Zero means 10 s.
	SnapshotEvery time.Duration
	// StallTimeout is how long Flink may keep a job waiting and show no progress, or leave a call unanswered.
	// The attempt then fails, and the next resumes from the last commit. Waiting for input does not count. Zero means 5 minutes.
	StallTimeout time.Duration
	// ShowMarkedValues lets the errors of marked jobs quote data, and Flink's own messages.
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
// root, or an error that names each node that Flink cannot run.
func SQL(job plan.Job) ([]string, error) {
	script, err := sqlgen.Flink(job, "/job")
	if err != nil {
		return nil, err
	}
	return script.Statements, nil
}

func (c Config) endpoint(job plan.Job) string {
	return strings.TrimSuffix(cmp.Or(c.Endpoints[job.Profile.Name], c.Endpoint), "/")
}

// Check implements [execute.Checker]. It does not contact Flink.
func (e *Executor) Check(job plan.Job) error {
	if _, err := SQL(job); err != nil {
		return err
	}
	if u, err := url.Parse(e.config.endpoint(job)); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New(`the Flink endpoint must be like "http://host:8081"`)
	}
	if e.config.StallTimeout < 0 {
		return errors.New("the Flink executor's StallTimeout cannot be negative")
	}
	return e.host.Check(job)
}

// Claims implements [execute.Claimer].
func (*Executor) Claims(feature string) bool {
	others := []string{logic.ColumnLabelsFeature, operator.PartitionByFeature, operator.IncrementalInputFeature}
	return logic.Tabled(feature) || slices.Contains(others, feature)
}

// Run implements [execute.Executor]. It counts the rows of inputs and outputs only. When
// ctx ends, it commits what it has read with a savepoint, from which the next run resumes.
func (e *Executor) Run(ctx context.Context, req execute.Request) (execute.Result, error) {
	if err := e.Check(req.Job); err != nil {
		return execute.Result{}, execute.Permanent(err)
	}
	return e.host.Attempt(ctx, req, func(run *enginehost.Run) (execute.Result, error) { return e.attempt(ctx, req, run) })
}

func (e *Executor) attempt(ctx context.Context, req execute.Request, run *enginehost.Run) (_ execute.Result, err error) {
	jobManager := restClient{
		client:   cmp.Or(e.config.Client, http.DefaultClient),
		endpoint: e.config.endpoint(req.Job),
		timeout:  cmp.Or(e.config.StallTimeout, 5*time.Minute),
		explain:  run.Explain,
	}
	s := &stream{
		Request: req,
		run:     run,
		remote:  &remote{restClient: jobManager, jar: jarFor(req.Job, e.config.Jar)},
		every:   cmp.Or(e.config.SnapshotEvery, 10*time.Second),
	}
	if err := run.Admit(ctx); err != nil {
		return execute.Result{}, err
	}
	if s.state, err = load(ctx, run, req); err != nil {
		return execute.Result{}, err
	}
	s.driver, s.feeds = run.Sources(s.state.Sources), map[*source.Source]*feed{}
	s.report()

	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(stopWait, abandon) })()
	defer s.close(ctx)
	settings, notes := settingsOf(req.Job)
	ended := false
	if err = s.start(lasting, settings); err == nil {
		ended, err = s.flow(lasting, ctx.Done())
	}
	if err == nil && !ended {
		err = ctx.Err()
	}
	result := run.Result()
	result.Notes = notes
	return result, err
}

// settingsOf lets a profile tune its job, and no more: other settings can change rows,
// or load code, and a pipeline's author is not trusted with either.
func settingsOf(job plan.Job) (settings map[string]string, notes []string) {
	tuning := []string{"execution.buffer-timeout.interval", "execution.checkpointing.timeout", "pipeline.max-parallelism"}
	settings = map[string]string{
		"pipeline.name":       strings.TrimSpace("pipeplan " + job.Pipeline + " " + job.Name),
		"parallelism.default": strconv.Itoa(job.Profile.Parallelism),
		// Only the host takes snapshots, and restarts after a failure.
		"restart-strategy.type":                           "none",
		"execution.checkpointing.interval":                "36500 d",
		"execution.checkpointing.min-pause":               "0 s",
		"execution.checkpointing.mode":                    "EXACTLY_ONCE",
		"execution.checkpointing.unaligned.enabled":       "false",
		"execution.checkpointing.storage":                 "filesystem",
		"execution.checkpointing.create-subdir":           "true",
		"execution.state-recovery.claim-mode":             "NO_CLAIM",
		"execution.state-recovery.ignore-unclaimed-state": "false",
		"table.local-time-zone":                           "UTC",
		"table.exec.mini-batch.enabled":                   "false",
		"table.exec.source.idle-timeout":                  "0 ms",
		"table.exec.state.ttl":                            "0 ms",
	}
	for _, key := range slices.Sorted(maps.Keys(job.Profile.Settings)) {
		if slices.Contains(tuning, key) {
			settings[key] = job.Profile.Settings[key]
		} else {
			notes = append(notes, fmt.Sprintf("the setting %q was not applied, since it is not one that a profile may give a Flink job", key))
		}
	}
	return settings, notes
}
