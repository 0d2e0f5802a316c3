package laws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"pgregory.net/rapid"
)

// canary is the value that the inputs hold while they are marked.
const canary = "CANARY"

// design is one version of the pipeline whose history is explored:
//
//	a, b -> a mask each -> union -> window -> mid -> relay -> window -> x        b -> beside
//
// Only a stream has the windows. Its last one makes the output before it hold rows back.
type design struct {
	Marked, Masked [2]bool // of a and b
	ReadsB         bool
	Windows        [2]bool
	Relay, Appends bool
	OneJob         bool
	GroupRemovals  bool
	Place          int // of the outputs
}

// safe reports whether a reviewer would approve it: it masks all that is marked.
func (d design) safe() bool {
	return (d.Masked[0] || !d.Marked[0]) && (d.Masked[1] || !d.Marked[1] || !d.ReadsB)
}

type record struct {
	At   time.Time `pipeplan:"at"`
	Code string    `pipeplan:"code"`
}

// platform is the state machine: a host that edits, approves and builds one pipeline.
type platform struct {
	mode     graph.Mode
	design   design
	earlier  []design
	approved []string // seals
	inputs   [2][]record
	clock    int64
	store    *memory.Store
	state    string
	written  map[string]bool // the outputs' names in the store
}

func (p *platform) spec(t *rapid.T) plan.Spec {
	d, stream := p.design, p.mode == graph.Stream
	spec := plan.Spec{Mode: p.mode, Groups: map[string][]string{}, Markings: markings.Policy{Labels: map[string]markings.Label{}}}
	var b graph.Builder
	var masks []string
	for i, id := range []string{"a", "b"} {
		schema := graph.Schema{{Name: "at", Type: graph.Timestamp()}, {Name: "code", Type: graph.String()}}
		b.Add(id, graph.Input{URI: "memory://" + id, Schema: schema, Time: &graph.EventTime{Column: "at"}})
		code := "code"
		if d.Masked[i] {
			code = "'*' AS code"
		}
		masks = append(masks, b.Add("mask_"+id, graph.Select{Columns: []string{"at", code}}, id))
		if d.Marked[i] {
			spec.Markings.Labels[id] = markings.Label{Markings: []string{"pii"}}
		}
	}
	last := masks[0]
	if d.ReadsB {
		last = b.Add("union", graph.Union{}, masks...)
	}
	window := func(i int) {
		if id := fmt.Sprint("window", i); stream && d.Windows[i] {
			b.Add(id, graph.Aggregate{By: []string{"code"}, Window: &graph.Window{Column: "at", Size: time.Minute}}, last)
			last = b.Add(id+"_rows", graph.Select{Columns: []string{"window_end AS at", "code"}}, id)
		}
	}
	output := func(id, job, from string, write graph.WriteMode) string {
		name := fmt.Sprint(id, d.Place)
		p.written[name] = true
		if d.OneJob && write == "" {
			job = "first"
		}
		spec.Groups[job] = append(spec.Groups[job], id)
		if d.GroupRemovals {
			spec.Markings.Removals = append(spec.Markings.Removals, markings.Removal{Output: id, Marking: "pii", Scope: markings.Group})
		}
		return b.Add(id, graph.Output{URI: "memory://" + name, Write: write}, from)
	}
	output("beside", "first", "b", "")
	window(0)
	if d.Appends && !stream {
		last = output("mid", "appending", last, graph.Append)
		d.OneJob = false
	} else {
		last = output("mid", "first", last, "")
	}
	if d.Relay {
		last = output("relay", "second", last, "")
	}
	window(1)
	output("x", "third", last, "")
	for _, seal := range p.approved {
		approval := markings.Approval{By: "privacy", Seal: seal}
		spec.Markings.Removals = append(spec.Markings.Removals, markings.Removal{Output: "x", Marking: "pii", Scope: markings.Data, Approval: approval})
	}
	var err error
	spec.Graph, err = b.Build()
	must(t, err)
	return spec
}

// deploy changes the design. An input's label comes off only once its marked values are gone.
func (p *platform) deploy(next design) {
	p.earlier = append(p.earlier, p.design)
	p.design = next
	for i, rows := range p.inputs {
		for row := range rows {
			if !next.Marked[i] {
				rows[row].Code = "public"
			}
		}
	}
}

func (p *platform) edit(t *rapid.T) {
	d := p.design
	switches := []*bool{
		&d.Masked[0], &d.Masked[0], &d.Masked[0], &d.Masked[1], &d.Marked[0], &d.Marked[0], &d.Marked[1],
		&d.ReadsB, &d.Windows[0], &d.Windows[1], &d.Relay, &d.Appends, &d.OneJob, &d.GroupRemovals,
	}
	flipped := switches[draw.Below(t, len(switches))]
	*flipped = !*flipped
	if draw.Below(t, 2) == 0 {
		d.Place = draw.Below(t, 8)
	}
	t.Logf("edit to %+v", d)
	p.deploy(d)
}

func (p *platform) revert(t *rapid.T) {
	if len(p.earlier) == 0 {
		t.Skip("there has been no edit")
	}
	p.deploy(p.earlier[len(p.earlier)-1-draw.Below(t, min(len(p.earlier), 2))])
	t.Logf("revert to %+v", p.design)
}

func (p *platform) approve(t *rapid.T) {
	if !p.design.safe() {
		t.Skip("no reviewer would")
	}
	p.approved = append(p.approved, compile(t, p.spec(t)).Outputs["x"].Seal)
}

// load adds a row to each input, and puts them in the store.
func (p *platform) load(t *rapid.T) {
	p.clock += draw.From[int64](t, 1, 100)
	for i, name := range []string{"a", "b"} {
		row := record{time.Unix(p.clock, 0), "public"}
		if p.design.Marked[i] {
			row.Code = canary
		}
		p.inputs[i] = append(p.inputs[i], row)
		must(t, p.store.Delete(name))
		stream, err := p.store.NewStream(name, memory.StreamConfig{Partitions: 1, Epoch: "always"})
		must(t, err)
		must(t, memory.Send(context.Background(), stream, 0, p.inputs[i]...))
	}
}

// build runs some of the jobs, and may have an accident. Whether they succeed does not matter.
func (p *platform) build(t *rapid.T) {
	p.load(t)
	compiled := compile(t, p.spec(t))
	ctx, cancel := context.WithTimeout(context.Background(), 2500*time.Millisecond) // The clock is false.
	defer cancel()
	m := &mishap{Source: p.store, Sink: p.store, cancel: cancel}
	if draw.Below(t, 5) == 0 {
		m.accident = accident{Call: draw.From(t, "write", "prepare", "commit", "committed"), Nth: 1 + draw.Below(t, 3), Effect: draw.From(t, stop, fail, crash)}
	}
	unlucky := struct {
		*mishap
		connect.Historian
	}{m, p.store}
	opts := execute.Options{Outputs: draw.From(t, nil, nil, []string{"mid"}, []string{"x"}), Restarts: -1}
	if p.mode == graph.Stream && draw.Below(t, 5) == 0 {
		opts.Resume = map[string]execute.Resume{compiled.Jobs[draw.Below(t, len(compiled.Jobs))].Name: draw.From(t, execute.Reset, execute.Replay)}
	}
	runner := local.New(local.Config{
		State: p.state, SnapshotEvery: time.Second,
		Sources: map[string]connect.Source{"memory": unlucky}, Sinks: map[string]connect.Sink{"memory": unlucky},
	})
	report, err := execute.Build(ctx, compiled, runner, opts)
	if report == nil {
		t.Fatal(err)
	}
	t.Logf("build %v %v %+v:\n%s", opts.Outputs, opts.Resume, m.accident, report)
}

func (p *platform) check(t *rapid.T) {
	for name := range p.written {
		h, found, err := p.store.History(context.Background(), "memory://"+name)
		must(t, err)
		if !found || !h.Label.IsZero() {
			continue
		}
		rows, err := p.store.GetBatch(name)
		must(t, err)
		for row := range rows.Len() {
			if rows.Column(rows.Schema().Index("code")).Text(row) == canary {
				t.Fatalf("%s is stored unmarked, and holds a marked value", name)
			}
		}
	}
}

func TestLaw8NoHistoryLaundersAMarking(t *testing.T) {
	t.Parallel()
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		t.Run(string(mode), rapid.MakeCheck(func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) {
				p := &platform{mode: mode, store: &memory.Store{}, written: map[string]bool{}}
				if mode == graph.Stream {
					p.state = folder(t)
				}
				often := func() bool { return draw.Below(t, 4) > 0 }
				p.design = design{
					Marked: [2]bool{true, often()}, Masked: [2]bool{draw.Below(t, 2) == 0, often()}, ReadsB: !often(),
					Windows: [2]bool{often(), !often()}, Relay: !often(), Appends: !often(), OneJob: !often(), GroupRemovals: often(),
				}
				andBuild := func(change func(*rapid.T)) func(*rapid.T) {
					return func(t *rapid.T) {
						change(t)
						p.build(t)
					}
				}
				t.Repeat(map[string]func(*rapid.T){
					"": p.check, "approve": p.approve, "edit": p.edit, "build": p.build,
					"edit and build": andBuild(p.edit), "revert and build": andBuild(p.revert),
				})
			})
		}))
	}
}

// An executor works seals out again from a job's derivation. It must come to the planner's own.
func TestRowsThatAreStoredAsPlannedNeedNoFurtherApproval(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		l := marked(t)
		stored := map[string]markings.Provenance{}
		for j := range len(slices.Compact(slices.Sorted(maps.Values(l.owner)))) {
			derivation := l.result.Derivation(j)
			planned, err := derivation.Trace(nil)
			must(t, err)
			written, err := derivation.Trace(stored)
			must(t, err)
			l.require(cmp.Equal(written, planned), "job %d takes the rows of its own plan for others", j)
			maps.Copy(stored, written)
		}
	})
}
