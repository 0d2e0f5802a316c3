package enginehost_test

import (
	"context"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/jobtest"
)

type blabbing func() error

func (b blabbing) Open(context.Context, connect.ReadRequest) (connect.Input, error) { return nil, b() }

func TestFaultsOfAConnectorQuoteNoMarkedData(t *testing.T) {
	job := jobtest.First(t, `{"version": 1, "markings": {"labels": {"in": {"markings": ["pii"]}}}, "nodes": [
		{"id": "in", "op": "input", "uri": "mine://in", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "out", "op": "output", "from": ["in"], "uri": "out.csv"}]}`)
	panics := func() error { panic("a secret") }
	rejects := func() error { return &connect.RowError{Cause: "too long", Value: "a secret"} }
	for i, source := range []blabbing{panics, rejects, panics, rejects} {
		show := i >= 2
		host := enginehost.NewHost(t.TempDir(), map[string]connect.Source{"mine": source}, nil, show)
		_, err := host.Attempt(t.Context(), execute.Request{Job: job}, func(run *enginehost.Run) (execute.Result, error) {
			err := run.Sources(nil).Sources[0].Open(t.Context())
			return execute.Result{}, err
		})
		if !execute.IsPermanent(err) || strings.Contains(err.Error(), "a secret") != show {
			t.Errorf("with ShowMarkedValues %v, got %v", show, err)
		}
	}
}

func TestOutputThatWouldNotComeBackIsRefused(t *testing.T) {
	job := jobtest.First(t, `{"version": 1, "nodes": [
		{"id": "in", "op": "input", "uri": "in.csv", "schema": [{"name": "s", "type": "string"}]},
		{"id": "first", "op": "output", "from": ["in"], "uri": "first.csv", "options": {"spreadsheet_safe": true}},
		{"id": "second", "op": "output", "from": ["first"], "uri": "second.csv"}]}`)
	if err := enginehost.NewHost(t.TempDir(), nil, nil, false).Check(job); err == nil || !strings.Contains(err.Error(), "no job may read") {
		t.Errorf("got %v, want a refusal", err)
	}
}
