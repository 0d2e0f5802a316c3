package commit

import (
	"context"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// remembered is how many builds of each job are kept.
const remembered = 100

// Receipt is what is remembered of a build's commit.
type Receipt struct {
	// Logic identifies what was committed. The first release recorded none.
	Logic  string `json:"logic,omitempty"`
	Result []byte `json:"result,omitempty"`
}

type build struct {
	ID string `json:"build"` // a digest
	Receipt
}

func buildsFormat() disk.Format { return disk.Format{Kind: "builds", Version: 1} }

// Done reports whether the job has committed under a build ID, as one of its last
// hundred builds, and with what receipt. Call [Log.Recover] first.
func (l *Log) Done(job, build string) (r Receipt, ok bool, err error) {
	if build == "" {
		return r, false, nil
	}
	builds, err := l.buildsOf(digest(job))
	id := digest(build)
	for _, b := range builds {
		if b.ID == id {
			return b.Receipt, true, nil
		}
	}
	return r, false, err
}

func (l *Log) buildsOf(job string) ([]build, error) {
	stored, err := l.builds.read(job)
	if disk.Missing(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var builds []build
	if err := buildsFormat().Decode(stored, &builds); err != nil {
		return nil, fmt.Errorf("the list of the job's builds, %s, %w; delete it if no earlier build will be retried", l.builds.where(job), err)
	}
	return builds, nil
}

func (l *Log) remember(ctx context.Context, job string, b build) error {
	// The lock is kept among the decisions, where Recover clears one that is left.
	release, err := l.decisions.hold(ctx, job, true)
	if err != nil {
		return err
	}
	defer release()
	builds, err := l.buildsOf(job)
	if err != nil {
		return err
	}
	builds = append(slices.DeleteFunc(builds, func(old build) bool { return old.ID == b.ID }), b)
	stored, err := buildsFormat().Encode(builds[max(0, len(builds)-remembered):])
	if err != nil {
		return err
	}
	return l.builds.write(job, stored)
}
