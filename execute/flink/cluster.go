package flink

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// cancelWait is the longest that an attempt waits for its job to be cancelled.
const cancelWait = 20 * time.Second

// remote is one job on a JobManager.
type remote struct {
	restClient
	jar jarChoice
	id  string
}

// submit starts the job, from a snapshot unless that is "". The ID is ours, so that
// the job can be cancelled even if the reply is lost.
func (r *remote) submit(ctx context.Context, statements []string, settings map[string]string, snapshot string) error {
	jar, err := r.findJar(ctx, r.jar)
	if err != nil {
		return err
	}
	var id [16]byte
	rand.Read(id[:])
	r.id = hex.EncodeToString(id[:])
	body := map[string]any{"jobId": r.id, "programArgsList": statements, "flinkConfiguration": settings}
	if snapshot != "" {
		body["savepointPath"] = snapshot
	}
	err = r.call(ctx, http.MethodPost, "/jars/"+url.PathEscape(jar)+"/run", body, new(any))
	if _, rejected := errors.AsType[rejectedError](err); rejected {
		r.id = ""
	}
	return err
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
	err := r.call(ctx, http.MethodGet, "/jobs/"+r.id+"/execution-result", nil, &reply)
	rejection, _ := errors.AsType[rejectedError](err)
	switch {
	case rejection.status == http.StatusNotFound:
		return errors.New("the Flink cluster no longer knows the job, as happens when its JobManager restarts")
	case err != nil || reply.Result == nil:
		return err
	case reply.Result.Cause != nil:
		return r.explain(rootCause(reply.Result.Cause.Trace))
	}
	return fmt.Errorf("the job was ended on the Flink cluster, as %s", reply.Result.Status)
}

// records returns how many the job's tasks have passed to each other. Flink's count is some seconds old.
func (r *remote) records(ctx context.Context) (total int64, err error) {
	var job struct {
		Vertices []struct {
			Metrics struct {
				Read    int64 `json:"read-records"`
				Written int64 `json:"write-records"`
			}
		}
	}
	err = r.call(ctx, http.MethodGet, "/jobs/"+r.id, nil, &job)
	for _, vertex := range job.Vertices {
		total += vertex.Metrics.Read + vertex.Metrics.Written
	}
	return total, err
}

// cancel stops the job, and waits for that. A job that it cannot reach fails by itself
// once its folder is removed.
func (r *remote) cancel(ctx context.Context) {
	ctx, done := context.WithTimeout(context.WithoutCancel(ctx), min(cancelWait, r.timeout))
	defer done()
	if r.id != "" && r.call(ctx, http.MethodPatch, "/jobs/"+r.id+"?mode=cancel", nil, new(any)) == nil {
		_ = poll(ctx, func() (bool, error) { return false, r.ended(ctx) })
	}
}
