package commit

import (
	"context"
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Recover finishes every decided commit whose owner has died or given up, and
// waits for running ones that may touch uris: the places that the caller will read
// or write. A commit that cannot be finished is an error only if it may touch them.
func (l *Log) Recover(ctx context.Context, sinks Sinks, uris []string) error {
	ids, err := l.decisions.list()
	if err != nil {
		return fmt.Errorf("looking for unfinished commits: %w", err)
	}
	var faults []error
	for _, id := range ids {
		if !disk.IsID(id) && !isDigest(id) {
			continue
		}
		stored, err := l.decisions.read(id)
		matters := len(uris) > 0 && !disk.Missing(err) && (err != nil || mayTouch(stored, uris))
		err = l.adopt(ctx, sinks, id, matters)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil && matters {
			faults = append(faults, fmt.Errorf("an earlier commit, %s, cannot be finished: %w; "+
				"mend that and run again, or delete that record and rebuild all of its outputs", l.decisions.where(id), err))
		}
	}
	return errors.Join(faults...)
}

// adopt finishes a decision, or clears what is left of one that was never made.
func (l *Log) adopt(ctx context.Context, sinks Sinks, id string, wait bool) error {
	release, err := l.decisions.hold(ctx, id, wait)
	if err != nil {
		return err
	}
	defer release()
	stored, err := l.decisions.read(id)
	if disk.Missing(err) {
		return l.decisions.remove(id)
	} else if err != nil {
		return err
	}
	d, err := decodeDecision(stored)
	if err != nil {
		return fmt.Errorf("its record %w", err)
	}
	targets, err := l.targets(d, sinks)
	if err != nil {
		return err
	}
	// Its owner may have died before the record was durable.
	if err := l.decisions.sync(); err != nil {
		return err
	}
	return l.finish(ctx, id, d, targets)
}
