package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/preview"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// PreviewOptions say how much to show, and to whom. The zero value shows 20 rows, if they are unmarked.
type PreviewOptions struct {
	// Rows is the most to give. Zero means 20.
	Rows int
	// Allows, unless nil, says whether the viewer may see marked rows. It is asked before any is read.
	Allows func(markings.Label) bool
}

// Preview is the first rows of a node.
type Preview struct {
	Schema graph.Schema
	// Label is that of the rows, with no removal applied.
	Label markings.Label
	// Rows is nil after an error.
	Rows *column.Batch
	// Notes are as a job's are.
	Notes []string
}

// ErrNotAllowed is in the error of a preview whose rows the viewer may not see. The [Preview] then has its schema and its label.
var ErrNotAllowed = errors.New("the viewer may not see them")

// Preview computes some rows of any node, from the inputs as they are now, and stops reading once it has them. It writes
// nothing, and needs no output to be built, but for one upstream that keeps old rows. A stream is read as a batch
// would read it. It checks stored labels as a build does, and refuses a source that cannot be rewound.
func (r *Executor) Preview(ctx context.Context, spec plan.Spec, node string, opts PreviewOptions) (Preview, error) {
	if opts.Rows < 0 {
		return Preview{}, errors.New("a preview's Rows cannot be negative")
	}
	first := &firstRows{most: cmp.Or(opts.Rows, 20)}
	job, err := preview.Job(ctx, spec, node, first.most)
	if err != nil {
		return Preview{}, err
	}
	sink := job.Steps[len(job.Steps)-1]
	p := Preview{Schema: sink.Schema, Label: job.Label}
	if !p.Label.IsZero() && (opts.Allows == nil || !opts.Allows(p.Label)) {
		return p, fmt.Errorf("the rows of %q are marked %s, and %w", node, p.Label, ErrNotAllowed)
	}
	if err := r.check(job, func(int) error { return nil }); err != nil {
		return p, err
	}
	if err := r.checkBuilt(ctx, job); err != nil {
		return p, err
	}
	first.rows = column.NewBatch(p.Schema)
	viewer := *r // It keeps no bad row, and spills outside the root.
	viewer.config.Root, viewer.config.SetAside = "", nil
	a := viewer.newAttempt(execute.Request{Job: job})
	result, err := a.admitted(ctx, func(ctx context.Context) (execute.Result, error) { return a.preview(ctx, sink.ID, first) })
	p.Notes = result.Notes
	at, _ := spec.Graph.Index(node)
	if op, isOutput := spec.Graph.Node(at).Op.(graph.Output); isOutput && logic.KeepsRows(op) {
		const note = "these are the rows that %q is given, and not those that it holds after the %s; preview a node that reads it for those"
		p.Notes = append(p.Notes, fmt.Sprintf(note, node, op.Write))
	}
	if err == nil {
		p.Rows = first.rows
	}
	return p, err
}

// checkBuilt refuses to preview from an output that is known to hold nothing yet.
func (r *Executor) checkBuilt(ctx context.Context, job plan.Job) error {
	for _, step := range job.Steps {
		if !step.IsSource() || !step.Dataset.Stored {
			continue
		}
		h, found, err := r.places.History(ctx, step)
		if err != nil {
			return err
		}
		if !found && !h.Unrecorded {
			return fmt.Errorf("output %q keeps old rows, so a preview reads it from where it is stored: build it first", step.ID)
		}
	}
	return nil
}

func (a *attempt) preview(ctx context.Context, sink string, first *firstRows) (execute.Result, error) {
	a.running = a.places.Rewrite(ctx, a.Job)
	a.running.Job.Profile.Memory = a.memory
	err := fault.Guard(func() error {
		_, err := a.compute(ctx, a.running, a.flowConfigOf(a.running, map[string]connect.Output{sink: first}))
		return err
	})
	if errors.Is(err, errEnough) {
		err = nil
	}
	return a.finish(ctx, execute.Result{}, err)
}

// errEnough stops a preview's job.
var errEnough = errors.New("the preview has its rows")

// firstRows keeps the rows of a preview. A job only writes to its outputs, so it has no other method.
type firstRows struct {
	connect.Output
	mu   sync.Mutex
	rows *column.Batch
	most int
}

func (f *firstRows) Write(_ context.Context, _ int, b *column.Batch) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for row := range min(b.Len(), f.most-f.rows.Len()) {
		if err := f.rows.AppendFrom(b, row); err != nil {
			return err
		}
	}
	if f.rows.Len() == f.most {
		return errEnough
	}
	return nil
}
