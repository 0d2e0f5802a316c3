package nightly

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// target is one output, and what this build does for it.
type target struct {
	night    *Night
	s        int // its step
	step     plan.Step
	op       graph.Output
	how      plan.Incremental
	upstream []int       // steps, with its own
	inputs   []plan.Step // those of how.Inputs
	// obstacle says why it cannot be built as the plan says, if it cannot.
	obstacle string

	store *store
	// last is the record that it goes on from, and nil if it starts afresh. next is what this build leaves.
	last *record
	next record
	// fresh has what it reads of each input, by ID. It is nil if it reads them as any job does.
	fresh map[string]*connect.Increment
	// stored is the history of the rows that it keeps, and nil if it has none.
	stored *connect.History
	// adopts means that an upsert has not itself made all those rows, so a key may be among them twice.
	adopts  bool
	idle    bool
	request connect.PrepareRequest
}

func (n *Night) newTarget(s int) *target {
	step := n.Job.Steps[s]
	t := &target{night: n, s: s, step: step, op: step.Op.(graph.Output), how: plan.Incremental{Method: plan.FullBuild}}
	t.request.Final = true
	t.upstream = dag.Upstream(s, func(i int) []int { return n.Job.Steps[i].From })
	if methodOf(step) == plan.FullBuild {
		return t
	}
	t.how = *step.Dataset.Incremental
	for _, id := range t.how.Inputs {
		if at := slices.IndexFunc(n.Job.Steps, func(s plan.Step) bool { return s.IsSource() && s.ID == id }); at >= 0 {
			t.inputs = append(t.inputs, n.Job.Steps[at])
		}
	}
	t.obstacle = t.findObstacle()
	return t
}

func (t *target) remembers() bool { return t.how.Method != plan.FullBuild && t.obstacle == "" }

func (t *target) findObstacle() string {
	places := t.night.places
	if places.Root().Path == "" {
		return "the runner has neither a Root nor a State to keep its record in"
	}
	for _, input := range t.inputs {
		if t.night.incrementer(input) == nil {
			return fmt.Sprintf("the connector of %q cannot tell what is new", input.ID)
		}
	}
	sink, _ := places.Sink(t.op.URI) // One that is missing claims nothing.
	_, hasVersion := connections.Optional[connect.Versioner](places, t.op.URI)
	_, hasHistory := connections.Optional[connect.Historian](places, t.op.URI)
	byParts, upserts := t.how.Method == plan.AddParts, t.op.Write == graph.Upsert
	switch {
	case byParts && (!hasVersion || logic.Claimed(sink, "connector", []string{operator.IncrementalFeature}) != nil):
		return "its connector cannot add to what it replaces"
	case byParts && !places.CanAppend(t.night.Job, t.s, Writers):
		return "it cannot gain parts, as a folder or a table could"
	case upserts && !hasHistory:
		return "its connector keeps no history, which the label of its old rows is in"
	case upserts || byParts && t.hasTableExpectations():
		if err := places.CheckRead(t.storedStep(), connect.ReadRequest{BatchRows: 1}); err != nil {
			return fmt.Sprintf("its rows cannot be read back: %v", err)
		}
	}
	return ""
}

// hasTableExpectations reports whether it expects something that no row shows by itself.
func (t *target) hasTableExpectations() bool {
	return t.op.Expect != nil && (len(t.op.Expect.Unique) > 0 || t.op.Expect.Rows != nil)
}

// storedStep returns one that reads the rows that the output holds.
func (t *target) storedStep() plan.Step {
	d := &plan.Dataset{Stored: true, Schema: t.step.Dataset.Schema, Label: markings.Combine(t.step.Dataset.Label, t.next.Label)}
	return plan.Step{ID: t.step.ID, Op: graph.Output{URI: t.op.URI, Options: t.op.Options}, Dataset: d}
}

func (t *target) survey(ctx context.Context) (err error) {
	if !t.remembers() {
		if t.obstacle != "" {
			t.noteFull(t.obstacle)
		}
		return nil
	}
	n := t.night
	if t.store, err = openStore(n.places.Root(), t.op.URI); err != nil {
		return err
	}
	t.next = record{ID: disk.NewID(), Label: n.Job.ErrorLabel(), Build: n.Build, Method: t.how.Method, Logic: t.how.Logic}
	t.last, err = t.store.load()
	switch {
	case err == nil:
		err = t.store.sweep(t.last)
	case errors.Is(err, disk.ErrNewer):
		err = execute.Permanent(err)
	case errors.Is(err, disk.ErrDamaged) && (t.how.Method != plan.NewRows || n.Resume == execute.Replay):
		err = nil
	case errors.Is(err, disk.ErrDamaged):
		err = t.mustReplay("%v", err)
	}
	if err != nil {
		return err
	}
	if t.how.Method == plan.NewRows {
		return t.surveyKept(ctx)
	}
	return t.surveyReplaced(ctx)
}

func (t *target) noteFull(why string) {
	t.night.note("%q needs a full build, since %s", t.step.ID, why)
}

// surveyReplaced goes on from the last build if that would give the rows of a full one.
func (t *target) surveyReplaced(ctx context.Context) error {
	n := t.night
	t.next.Versions = map[string]string{}
	for _, s := range t.upstream {
		if step := n.Job.Steps[s]; step.IsSource() && !slices.Contains(t.how.Inputs, step.ID) {
			t.next.Versions[step.ID] = n.version(ctx, step)
		}
	}
	histories, err := n.outputs.Histories()
	if err != nil {
		return err
	}
	provenance, err := json.Marshal(histories[t.step.ID].Provenance)
	if err != nil {
		return err
	}
	t.next.Provenance = fmt.Sprintf("%x", sha256.Sum256(provenance))

	intact, err := t.isUnmodified(ctx)
	if err != nil {
		return err
	}
	why := t.fullBuildReason(ctx, intact)
	if why == "" {
		if err := t.findNew(ctx); err != nil {
			return err
		}
		why = t.describeLoss(true)
	}
	if why != "" {
		t.noteFull(why)
		t.last = nil
		return t.findNew(ctx)
	}
	t.request.Keep = t.how.Method == plan.AddParts
	known := !slices.Contains(slices.Collect(maps.Values(t.next.Versions)), "")
	t.idle = intact && !t.hasNew() && known && maps.Equal(t.last.Versions, t.next.Versions)
	return nil
}

// isUnmodified reports whether the output holds just what the last build wrote. If a crash has kept
// that from noting its version, it goes by the history, and by the connector's own checks of stored rows.
func (t *target) isUnmodified(ctx context.Context) (bool, error) {
	if t.last == nil {
		return false, nil
	}
	places := t.night.places
	was, is := t.store.sealed(*t.last), places.Version(ctx, t.step)
	if was != "" && is != "" {
		return was == is, nil
	}
	h, _, err := places.History(ctx, t.step)
	if err != nil || lastBuild(h) != t.last.Build {
		return false, err
	}
	source, _ := places.Source(t.op.URI) // One that is missing cannot show its rows.
	return source != nil && opens(ctx, source, t.storedStep()), ctx.Err()
}

func lastBuild(h connect.History) string {
	if len(h.Builds) == 0 {
		return ""
	}
	return h.Builds[len(h.Builds)-1].ID
}

// fullBuildReason says why what the last build left is of no use, whatever has become of the inputs. Otherwise it returns "".
func (t *target) fullBuildReason(ctx context.Context, intact bool) string {
	switch {
	case t.night.Force || t.night.Resume == execute.Replay:
		return "that was asked for"
	case t.last == nil:
		return "no earlier build is on record"
	case t.last.Method != t.next.Method || t.last.Logic != t.next.Logic:
		return "its logic, its parameters or its labels have changed"
	case t.last.Provenance != t.next.Provenance:
		return "other logic has written an output that it reads"
	case t.how.Method == plan.AddParts && !intact:
		return "it may not hold what its last build left"
	}
	for _, id := range t.how.Lookups {
		if t.next.Versions[id] == "" {
			return fmt.Sprintf("nothing tells whether %q has changed", id)
		}
		if t.next.Versions[id] != t.last.Versions[id] {
			return fmt.Sprintf("%q has changed", id)
		}
	}
	for i := range t.how.Saved {
		if !t.hasTable(ctx, *t.last, stateTable(i)) {
			return "its saved states are gone"
		}
	}
	return ""
}
