package flink

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
)

// restClient calls a JobManager.
type restClient struct {
	client   *http.Client
	endpoint string
	timeout  time.Duration // of each call
	explain  func(enginehost.Fault) error
}

// rejectedError is Flink's own answer to a call that it did not carry out.
type rejectedError struct {
	error
	status int
}

func (e rejectedError) Unwrap() error { return e.error }

// call sends body, unless it is nil, as JSON.
func (c restClient) call(ctx context.Context, method, path string, body, reply any) error {
	text, err := json.Marshal(body)
	if err != nil {
		return err
	}
	if body == nil {
		text = nil
	}
	return c.send(ctx, method, path, "application/json", text, reply)
}

// send makes one call, within the time-out, and decodes its reply.
func (c restClient) send(ctx context.Context, method, path, contentType string, body []byte, reply any) error {
	limited, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(limited, method, c.endpoint+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", contentType)
	err = c.do(req, reply)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return stallError(c.timeout, "the JobManager to answer "+method+" "+path)
	}
	return err
}

func (c restClient) do(req *http.Request, reply any) error {
	resp, err := c.client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok { // Its URL may hold a secret.
		return fmt.Errorf("reaching Flink's JobManager: %w", failure.Err)
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(resp.Body, 64<<20))
	if resp.StatusCode < http.StatusMultipleChoices {
		if err := decoder.Decode(reply); err != nil {
			return fmt.Errorf("reading the answer of Flink's JobManager: %w", err)
		}
		return nil
	}
	var rejection struct{ Errors []string }
	if decoder.Decode(&rejection) != nil || len(rejection.Errors) == 0 {
		return fmt.Errorf("the Flink endpoint answered %s", resp.Status)
	}
	trace := rejection.Errors[len(rejection.Errors)-1]
	return rejectedError{error: c.explain(rootCause(trace)), status: resp.StatusCode}
}

// rootCause reads the last cause in a Java stack trace.
func rootCause(trace string) enginehost.Fault {
	exception := regexp.MustCompile(`(?m)^(?:Caused by: )?(?:[a-z0-9_]+\.)+([\w$]*(?:Exception|Error))(?:: (.*))?$`)
	f := enginehost.Fault{Engine: "Flink", Step: -1, Kind: "error", Detail: trace}
	for _, cause := range exception.FindAllStringSubmatch(trace, -1) {
		if step, reason, raised := sqlgen.Raised(cause[2]); raised {
			return enginehost.Fault{Engine: f.Engine, Step: step, Kind: reason, Permanent: true}
		}
		f.Kind, f.Detail = cause[1], cause[2]
		f.Permanent = f.Permanent || refusesSQL(f.Kind, f.Detail)
	}
	return f
}

// refusesSQL reports whether an exception blames the statements, and not the state of the cluster.
func refusesSQL(kind, message string) bool {
	if kind == "TableException" {
		return message != "Failed to execute sql" // That one wraps any failure to submit a job that has been planned.
	}
	return kind == "ValidationException" || kind == "SqlParserException"
}
