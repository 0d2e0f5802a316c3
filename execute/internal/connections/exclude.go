package connections

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// exclude keeps out the runs that would commit a batch job's rows a second time: one of the same build, and one that takes what
// is new for the same output. A sink need not do that, since it may let several jobs write at once, as a Delta table does.
func (o *Outputs) exclude(ctx context.Context) error {
	if o.job.Mode == graph.Stream { // Its state has a lock.
		return nil
	}
	for _, step := range o.job.Steps {
		if !step.IsSink() {
			continue
		}
		place := uri.Clean(logic.URI(step.Op))
		what := fmt.Sprintf("%q %q %q", place, o.key, o.ledger.build)
		if how := step.Dataset.Incremental; how != nil && how.Method != plan.FullBuild {
			what = fmt.Sprintf("%q", place)
		}
		release, err := o.registry.log.Hold(ctx, what)
		if errors.Is(err, disk.ErrHeld) {
			err = fmt.Errorf("another job is writing %q: wait for it to end", logic.URI(step.Op))
		}
		if err != nil {
			return fault.Blame(step, err)
		}
		o.releases = append(o.releases, release)
	}
	return nil
}
