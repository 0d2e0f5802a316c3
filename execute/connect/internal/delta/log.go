package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

const lastCheckpoint = dataset.DeltaLog + "/_last_checkpoint"

// stem is how the names of a version's files in the log begin.
func stem(version int64) string { return fmt.Sprintf("%020d", version) }

func commitName(version int64) string { return dataset.DeltaLog + "/" + stem(version) + ".json" }

// logListing is what a log has from some version on.
type logListing struct {
	last   int64            // -1 if it has nothing
	stamps map[int64]string // of its commits
	// checkpoint names the files of the latest that is whole, which is of the version checkpointed.
	checkpoint   []string
	checkpointed int64
}

func (t *table) listLog(ctx context.Context, from int64) (logListing, error) {
	entries, err := t.List(ctx, dataset.DeltaLog, stem(from))
	l := logListing{last: -1, checkpointed: -1, stamps: map[int64]string{}}
	parts := map[string][]string{} // of checkpoints, by their version and their count of parts
	for _, e := range entries {
		fields := strings.Split(e.Name, ".")
		version, err := strconv.ParseInt(fields[0], 10, 64)
		if err != nil || version < 0 || fields[0] != stem(version) || len(fields) < 2 {
			continue
		}
		var whole []string
		switch extension := fields[len(fields)-1]; {
		case len(fields) == 2 && extension == "json":
			l.stamps[version], l.last = e.Version, max(l.last, version)
		case fields[1] != "checkpoint" || extension != "parquet" && extension != "json":
		case len(fields) == 5: // n.checkpoint.part.parts.parquet
			key := fields[0] + fields[3]
			parts[key] = append(parts[key], e.Name)
			if count, _ := strconv.Atoi(fields[3]); count == len(parts[key]) {
				whole = parts[key]
			}
		case len(fields) <= 4:
			whole = []string{e.Name}
		}
		if whole != nil && version > l.checkpointed {
			l.checkpoint, l.checkpointed, l.last = whole, version, max(l.last, version)
		}
	}
	return l, err
}

// latest returns the table as it is now. It does not ask whether we can read it.
func (t *table) latest(ctx context.Context) (*snapshot, error) {
	s, err := t.advance(ctx, t.tables.recall(t.name))
	if s == nil && err == nil {
		s, err = t.load(ctx)
	}
	if err != nil {
		return nil, t.blame(err)
	}
	t.tables.remember(t.name, s)
	return s, nil
}

// advance brings an earlier snapshot up to date. It returns nil if that is not of this log, or a later checkpoint is nearer.
func (t *table) advance(ctx context.Context, known *snapshot) (*snapshot, error) {
	if known == nil || known.stamp == "" {
		return nil, nil
	}
	const farBehind = 100
	l, err := t.listLog(ctx, known.version)
	switch {
	case err != nil || l.stamps[known.version] != known.stamp || l.checkpointed > known.version+farBehind:
		return nil, err
	case l.last == known.version:
		return known, nil
	}
	return t.replay(ctx, known.clone(), l)
}

// load starts from the latest checkpoint, if there is one.
func (t *table) load(ctx context.Context) (*snapshot, error) {
	text, err := t.ReadFile(ctx, lastCheckpoint)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var hint checkpointHint
	_ = json.Unmarshal(text, &hint) // With none, the whole log is listed.
	l, err := t.listLog(ctx, max(hint.Version, 0))
	if err == nil && l.checkpoint == nil && hint.Version > 0 {
		l, err = t.listLog(ctx, 0)
	}
	if err != nil {
		return nil, err
	}
	s := emptySnapshot()
	if l.checkpoint != nil {
		actions, err := t.readCheckpoint(ctx, l.checkpoint)
		if err != nil {
			return nil, err
		}
		s.apply(l.checkpointed, actions)
		if s.metadata == nil { // Its label would pass for none.
			return nil, fmt.Errorf("its checkpoint of version %d has no metaData, and so %w", l.checkpointed, disk.ErrDamaged)
		}
	}
	return t.replay(ctx, s, l)
}

// replay applies the commits that follow s. It reads them by name, since a listing may miss one that was made meanwhile.
func (t *table) replay(ctx context.Context, s *snapshot, l logListing) (_ *snapshot, err error) {
	for s.version < l.last {
		actions, err := t.readCommit(ctx, s.version+1)
		if err != nil {
			return nil, err
		}
		s.apply(s.version+1, actions)
	}
	s.stamp = l.stamps[s.version]
	s.record, err = recordOf(s.metadata)
	return s, err
}

var errNoCommit = errors.New("is missing from its log")

func (t *table) readCommit(ctx context.Context, version int64) ([]action, error) {
	data, err := t.ReadFile(ctx, commitName(version))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the commit of version %d %w", version, errNoCommit)
	} else if err != nil {
		return nil, err
	}
	actions, err := decodeLines[action](data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", commitName(version), err)
	}
	return actions, nil
}
