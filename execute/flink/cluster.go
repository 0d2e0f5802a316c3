package flink

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

// entryJar is what entry/build makes. Its number changes when the SQL needs a newer one.
const entryJar = "pipeplan-entry-1.jar"

// pollEvery is how often the host looks for what it waits on.
const pollEvery = 25 * time.Millisecond

// remote is one job on a JobManager.
type remote struct {
	client   *http.Client
	endpoint string
	id       string
	explain  func(enginehost.Fault) error
}

// rejectedError marks a reply whose status is an error's.
type rejectedError struct{ error }

func (e rejectedError) Unwrap() error { return e.error }

func (r *remote) call(ctx context.Context, method, path string, body, reply any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if body == nil {
		text = nil
	}
	req, err := http.NewRequestWithContext(ctx, method, r.endpoint+path, bytes.NewReader(text))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := r.client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok { // Its URL may hold a secret.
		return fmt.Errorf("reaching Flink: %w", failure.Err)
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(resp.Body, 64<<20))
	if resp.StatusCode >= http.StatusMultipleChoices {
		var rejection struct{ Errors []string }
		if decoder.Decode(&rejection) != nil || len(rejection.Errors) == 0 {
			return fmt.Errorf("the Flink endpoint answered %s", resp.Status)
		}
		return rejectedError{r.explain(rootCause(rejection.Errors[len(rejection.Errors)-1]))}
	}
	return decoder.Decode(reply)
}

// rootCause reads the last cause in a Java stack trace.
func rootCause(trace string) enginehost.Fault {
	causes := regexp.MustCompile(`(?m)^(?:Caused by: )?(?:[a-z0-9_]+\.)+([\w$]*(?:Exception|Error))(?:: (.*))?$`).FindAllStringSubmatch(trace, -1)
	f := enginehost.Fault{Engine: "Flink", Step: -1, Kind: "error", Detail: trace}
	for _, cause := range causes {
		if step, reason, raised := sqlgen.Raised(cause[2]); raised {
			return enginehost.Fault{Engine: f.Engine, Step: step, Kind: reason, Permanent: true}
		}
		f.Kind, f.Detail = cause[1], cause[2]
		f.Permanent = f.Permanent || f.Kind == "ValidationException" || f.Kind == "SqlParserException" || f.Kind == "TableException"
	}
	return f
}

// submit starts the job, from a snapshot unless that is "". The ID is ours, so that
// the job can be cancelled even if the reply is lost.
func (r *remote) submit(ctx context.Context, statements []string, settings map[string]string, snapshot string) error {
	var uploads struct{ Files []struct{ ID, Name string } }
	if err := r.call(ctx, http.MethodGet, "/jars", nil, &uploads); err != nil {
		return err
	}
	for _, jar := range uploads.Files {
		if jar.Name != entryJar {
			continue
		}
		var id [16]byte
		rand.Read(id[:])
		r.id = hex.EncodeToString(id[:])
		body := map[string]any{"jobId": r.id, "programArgsList": statements, "flinkConfiguration": settings}
		if snapshot != "" {
			body["savepointPath"] = snapshot
		}
		err := r.call(ctx, http.MethodPost, "/jars/"+url.PathEscape(jar.ID)+"/run", body, new(any))
		if _, rejected := errors.AsType[rejectedError](err); rejected {
			r.id = ""
		}
		return err
	}
	return execute.Permanent(errors.New("the Flink cluster lacks " + entryJar + ": make it with execute/flink/entry/build and upload it, as docs/engines.md shows"))
}

type failure struct {
	Trace string `json:"stack-trace"`
}

// ended returns why the job is no longer running, which it never chooses, or nil.
func (r *remote) ended(ctx context.Context) error {
	var reply struct {
		Result *struct {
			Status string   `json:"application-status"`
			Cause  *failure `json:"failure-cause"`
		} `json:"job-execution-result"`
	}
	switch err := r.call(ctx, http.MethodGet, "/jobs/"+r.id+"/execution-result", nil, &reply); {
	case err != nil || reply.Result == nil:
		return err
	case reply.Result.Cause != nil:
		return r.explain(rootCause(reply.Result.Cause.Trace))
	}
	return fmt.Errorf("the job was ended on the Flink cluster, as %s", reply.Result.Status)
}

// await polls until done says so, or the job ends.
func (r *remote) await(ctx context.Context, done func() (bool, error)) error {
	for polls := 1; ; polls++ {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if polls%8 == 0 {
			if err := r.ended(ctx); err != nil {
				return err
			}
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// snapshot takes a checkpoint, or a savepoint, in a folder, and returns its path in there.
// Flink declines while tasks are still starting, so it asks until its patience ends.
func (r *remote) snapshot(ctx context.Context, folder string, savepoint bool) (name string, err error) {
	const patience = 2 * time.Minute
	path, body := "/jobs/"+r.id+"/checkpoints", map[string]string{}
	if savepoint {
		path, body["target-directory"] = "/jobs/"+r.id+"/savepoints", folder
	}
	var trigger struct {
		ID string `json:"request-id"`
	}
	start := time.Now()
	err = r.await(ctx, func() (bool, error) {
		if trigger.ID == "" {
			return false, r.call(ctx, http.MethodPost, path, body, &trigger)
		}
		var reply struct {
			Operation *struct {
				CheckpointID      int64
				Location          string
				FailureCause      *failure
				SavepointsFailure *failure `json:"failure-cause"`
			}
		}
		if err := r.call(ctx, http.MethodGet, path+"/"+trigger.ID, nil, &reply); err != nil || reply.Operation == nil {
			return false, err
		}
		op := reply.Operation
		switch cause := cmp.Or(op.FailureCause, op.SavepointsFailure); {
		case cause != nil && time.Since(start) > patience:
			return false, r.explain(rootCause(cause.Trace))
		case cause != nil:
			trigger.ID = ""
		case savepoint:
			name = op.Location[strings.LastIndexByte(op.Location, '/')+1:]
		default:
			name = fmt.Sprintf("%s/chk-%d", r.id, op.CheckpointID)
		}
		return name != "", nil
	})
	if err != nil { // A job that fails fails its snapshot first.
		err = cmp.Or(r.ended(ctx), err)
	}
	return name, err
}

// cancel stops the job, and waits for that. A job that it cannot reach fails by itself
// once its folder is removed.
func (r *remote) cancel(ctx context.Context) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), 20*time.Second)
	defer done()
	if r.id != "" && r.call(ctx, http.MethodPatch, "/jobs/"+r.id+"?mode=cancel", nil, new(any)) == nil {
		_ = r.await(ctx, func() (bool, error) { return false, r.ended(ctx) })
	}
}
