package flink

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// stateTag stands where a batch job's build ID does, so that the commit log keeps only the latest state.
const stateTag = "\x00flink"

// state is what a job resumes from. It is stored by the commit that publishes its rows.
type state struct {
	// Logic identifies the job that made it, and Layout is the [sqlgen.FlinkLayout] of the time.
	Logic  string `json:"logic"`
	Layout int    `json:"layout"`
	// Label guards what it holds. Flows has each stateful step's [plan.State.Flows], by step.
	Label markings.Label                    `json:"label,omitzero"`
	Flows map[int]map[string]markings.Label `json:"flows,omitempty"`
	// Snapshot is Flink's savepoint, or an earlier release's checkpoint, in the folder Work. Both are under the root.
	// There is none before the first rows are committed.
	Work     string `json:"work,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	connections.Replay
	// Sources are by step.
	Sources map[int]source.Saved `json:"positions"`
}

func stateFormat() disk.Format { return disk.Format{Kind: "flink", Version: 2} }

// logicOf covers all that must be the same for Flink to take its state back, and for that to mean the same. It does
// not depend on the SQL, which so can be mended. It is stored, and must never change.
func logicOf(job plan.Job) string {
	sum := sha256.New()
	fmt.Fprintln(sum, job.Profile.Parallelism)
	for _, step := range job.Steps {
		fmt.Fprintf(sum, "%s %d %q %t %q\n", step.Op.Name(), step.From, step.Schema, step.Static, describe(step))
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// describe returns what a step of a checked job computes. It leaves out the columns that the job
// does not need, and how a dataset is read or written.
func describe(step plan.Step) (texts []string) {
	parsed, _ := logic.Parse(step.Op)
	for _, item := range slices.Concat(parsed.Parsed().Columns, parsed.Parsed().Conditions) {
		if item.Name == "" || step.Schema.Index(item.Name) >= 0 {
			texts = append(texts, item.String())
		}
	}
	op := graph.Operators().Canonical(step.Op, parsed.Parsed())
	if d := step.Dataset; d != nil {
		return append(texts, logic.URI(op), d.OrderedBy, logic.EventTime(op, "").Column)
	}
	switch declared := op.(type) { // Their needed columns are listed already.
	case graph.Select:
		declared.Columns = nil
		op = declared
	case graph.Aggregate:
		declared.Columns = nil
		op = declared
	}
	text, _ := json.Marshal(op) // The graph has checked that it has JSON.
	return append(texts, string(text))
}

// load returns the state to go on from. For a replay it first clears the outputs.
func load(ctx context.Context, run *enginehost.Run, req execute.Request) (*state, error) {
	fresh := &state{Logic: logicOf(req.Job), Layout: sqlgen.FlinkLayout, Label: req.Job.ErrorLabel(), Flows: flowsOf(req.Job)}
	record, found, err := run.Committed(stateTag)
	if err != nil {
		return nil, err
	}
	var saved state
	var unreadable error
	if found {
		saved, unreadable = decodeState(record, req.Job)
	}
	var startsOver bool
	fresh.Replay, startsOver, err = saved.Next(req)
	switch {
	case err != nil:
		return nil, err
	case startsOver:
		return fresh, fresh.commit(ctx, run, connect.PrepareRequest{Clear: true})
	case unreadable != nil:
		return nil, execute.Permanent(fmt.Errorf("the job's saved state %w: replay it", unreadable))
	case saved.Snapshot == "": // Nothing has been read, so nothing can be lost.
		if saved.Logic == fresh.Logic {
			fresh.Sources = saved.Sources
		}
		return fresh, nil
	case saved.Layout != fresh.Layout:
		return nil, execute.Permanent(fmt.Errorf("the job's saved state has the layout %d, and this release has %d: "+
			"run the release that saved it, or replay the job", saved.Layout, fresh.Layout))
	case saved.Logic != fresh.Logic:
		return nil, execute.Permanent(errors.New("the job's logic, places or parallelism have changed since its state was saved, " +
			"and Flink cannot carry that over or reset part of it: replay the job, or change it back"))
	case !fresh.Label.Covers(saved.Label):
		return nil, execute.Permanent(fmt.Errorf("the job's saved state has the label %q, which the job no longer has: replay it", saved.Label))
	}
	for s, step := range req.Job.Steps {
		for place, label := range saved.Flows[s] {
			source := logic.FlowSource(place)
			if lost := label.Beyond(fresh.Flows[s][place]).Beyond(fresh.Flows[s][source]); !lost.IsZero() {
				return nil, execute.Permanent(fmt.Errorf("what %q holds from %q is marked %s, which the rows from there no longer are: replay the job",
					step.ID, source, lost))
			}
		}
	}
	saved.Label, saved.Flows = fresh.Label, fresh.Flows
	return &saved, nil
}

func flowsOf(job plan.Job) map[int]map[string]markings.Label {
	flows := map[int]map[string]markings.Label{}
	for _, held := range job.State {
		if held.Flows != nil {
			flows[held.Step] = held.Flows
		}
	}
	return flows
}

func (s *state) commit(ctx context.Context, run *enginehost.Run, req connect.PrepareRequest) error {
	record, err := stateFormat().Encode(s)
	if err != nil {
		return err
	}
	return run.Commit(ctx, req, stateTag, record)
}
