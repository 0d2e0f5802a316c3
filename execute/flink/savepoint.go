package flink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"time"
)

// longestPause is the most time between tries at a savepoint.
const longestPause = 10 * time.Second

// savepoint is a snapshot that the host wants of a job. A checkpoint would not do: Flink deletes one as soon
// as the next is complete, which is before the host has committed that, and only the cluster can set num-retained.
type savepoint struct {
	job    *remote
	folder string // as Flink names it
	// last asks for the format that any state backend can read, instead of the backend's own, which is faster.
	last bool

	request string // Flink's ID for the request that is under way
	failed  error  // why the previous request did
	name    string // in the folder, once it is complete

	pause time.Duration // after the latest failure. It grows, since each try may write all of the state
	retry time.Time
}

// awaited says what the host is waiting for.
func (s *savepoint) awaited() string {
	if s.failed != nil {
		return fmt.Sprintf("a savepoint (the last try failed: %v)", s.failed)
	}
	return "a savepoint"
}

// advance asks for the savepoint, or how it is going, and reports whether it is complete.
// Flink declines while tasks are still starting, so a request that fails is made again.
func (s *savepoint) advance(ctx context.Context) (complete bool, err error) {
	resource := "/jobs/" + s.job.id + "/savepoints"
	switch {
	case s.request != "":
		err = s.inquire(ctx, resource)
	case !time.Now().Before(s.retry):
		err = s.trigger(ctx, resource)
	}
	if _, rejected := errors.AsType[rejectedError](err); rejected { // A job that fails fails its savepoint first.
		err = cmp.Or(s.job.ended(ctx), err)
	}
	return s.name != "", err
}

func (s *savepoint) trigger(ctx context.Context, resource string) error {
	body := map[string]string{"target-directory": s.folder, "formatType": "NATIVE"}
	if s.last {
		body["formatType"] = "CANONICAL"
	}
	var reply struct {
		ID string `json:"request-id"`
	}
	err := s.job.call(ctx, http.MethodPost, resource, body, &reply)
	s.request = reply.ID
	return err
}

func (s *savepoint) inquire(ctx context.Context, resource string) error {
	var reply struct {
		Operation *struct {
			Location string
			Cause    *failure `json:"failure-cause"`
		}
	}
	err := s.job.call(ctx, http.MethodGet, resource+"/"+s.request, nil, &reply)
	switch {
	case err != nil || reply.Operation == nil:
		return err
	case reply.Operation.Cause != nil:
		s.request = ""
		s.failed = s.job.explain(rootCause(reply.Operation.Cause.Trace))
		s.pause = min(2*s.pause+pollEvery, longestPause)
		s.retry = time.Now().Add(s.pause)
	default:
		s.name = path.Base(reply.Operation.Location)
	}
	return nil
}
