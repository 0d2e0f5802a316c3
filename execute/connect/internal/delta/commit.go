package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/markings"
)

// Commit implements [connect.Sink]. It makes the table's next version, and tries again if another writer has made that first.
func (ts *Tables) Commit(ctx context.Context, encoded connect.Token) error {
	t := new(token)
	err := tokenFormat().Decode(encoded, t)
	if err == nil && t.Sequence != 0 && (t.Origin.Writers < 1 || t.Origin.Writers > dataset.MostWriters) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return fmt.Errorf("the token of a Delta commit %w", err)
	}
	if t.Sequence == 0 {
		return nil
	}
	table, err := ts.table(t.Table)
	if err != nil {
		return err
	}
	defer table.Close()
	const mostTries = 1000
	for tries := range mostTries {
		s, err := table.latest(ctx)
		if err != nil || s.progress(writerApp(t.Writer)) >= t.Sequence {
			return err
		}
		if tries == 0 {
			err = t.checkFiles(ctx, table)
		}
		if err == nil {
			err = t.commit(ctx, table, s)
		}
		if !errors.Is(err, fs.ErrExist) {
			return table.blame(err)
		}
	}
	return table.blame(fmt.Errorf("other writers have come first %d times", mostTries))
}

// checkFiles keeps a table from naming files that are gone, which would fail all its readers.
func (t *token) checkFiles(ctx context.Context, table *table) error {
	return datafile.Each(ctx, t.Files, func(ctx context.Context, file stagedFile) error {
		data, err := table.Open(ctx, nameOf(file.Path))
		if errors.Is(err, dataset.ErrChanged) {
			return errors.New("the files that were staged for it have been removed before they were committed, as VACUUM does in time")
		} else if err != nil {
			return err
		}
		return data.Close()
	})
}

// commit makes the version after a snapshot.
func (t *token) commit(ctx context.Context, table *table, s *snapshot) error {
	actions, err := t.actions(ctx, table, s)
	if err != nil {
		return err
	}
	data, err := encodeLines(actions)
	if err != nil {
		return err
	}
	if !s.record.Guard.Covers(t.History.Label) {
		if err := table.addGuard(ctx, t.History.Label); err != nil {
			return err
		}
	}
	if err := table.WriteFile(ctx, commitName(s.version+1), data, false); err != nil {
		return err
	}
	if s.exists() && s.metadata.wantsCheckpoint(s.version+1) {
		_ = table.writeCheckpoint(ctx) // The commit stands without it, and a later one will try again.
	}
	return nil
}

// actions returns those of the version after a snapshot.
func (t *token) actions(ctx context.Context, table *table, s *snapshot) ([]action, error) {
	replaced, err := t.replaced(ctx, table, s)
	if err != nil {
		return nil, err
	}
	changed, err := t.metadata(s, t.Clear && len(replaced) == len(s.files))
	if err != nil {
		return nil, err
	}
	if len(replaced) > 0 && s.metadata.enables("delta.appendOnly") {
		return nil, refusal("it has delta.appendOnly, so its rows cannot be replaced: append to it, or write to another")
	}
	now := time.Now().UnixMilli()
	actions := []action{{Info: t.info(now)}}
	if !s.exists() {
		actions = append(actions, action{Protocol: &protocol{Reader: 1, Writer: 2}})
	}
	if changed != nil {
		actions = append(actions, action{Metadata: changed})
	}
	for _, file := range replaced {
		tombstone := &removed{Path: file.Path, Deleted: now, DataChange: true, Extended: true, Size: &file.Size}
		tombstone.Partition = map[string]*string{}
		maps.Copy(tombstone.Partition, file.Partition)
		actions = append(actions, action{Remove: tombstone})
	}
	actions = append(actions, t.additions(s, now)...)
	return append(actions, action{Txn: &transaction{App: writerApp(t.Writer), Version: t.Sequence, Updated: &now}}), nil
}

func (t *token) info(now int64) *commitInfo {
	operation, mode := "WRITE", "Append"
	if t.Stream {
		operation = "STREAMING UPDATE"
	}
	if t.replaces() {
		mode = overwrite
	}
	return &commitInfo{
		"timestamp": now, "operation": operation, "operationParameters": map[string]string{"mode": mode},
		"isBlindAppend": !t.replaces(), "engineInfo": "pipeplan",
	}
}

// additions adds the files, as their writers' next parts.
func (t *token) additions(s *snapshot, now int64) (actions []action) {
	counts := map[int]int64{}
	for _, staged := range t.Files {
		if _, counted := counts[staged.Writer]; !counted {
			counts[staged.Writer] = s.progress(partsApp(staged.Writer))
		}
		file := staged.added
		file.Modified = now
		file.Tags = map[string]*string{partTag: part{writer: staged.Writer, number: int(counts[staged.Writer])}.tag()}
		counts[staged.Writer]++
		actions = append(actions, action{Add: &file})
	}
	for _, writer := range slices.Sorted(maps.Keys(counts)) {
		actions = append(actions, action{Txn: &transaction{App: partsApp(writer), Version: counts[writer], Updated: &now}})
	}
	return actions
}

// fields returns the table's after the commit, which may leave none of its old rows.
func (t *token) fields(s *snapshot, alone bool) ([]field, error) {
	if !s.exists() {
		return replacing(nil, t.History.Schema), nil
	}
	if err := s.checkWritable(); err != nil {
		return nil, err
	}
	old, err := s.metadata.fields()
	last := s.record.Last
	switch {
	case err != nil:
		return nil, err
	case alone:
		return replacing(old, t.History.Schema), nil
	case !slices.Equal(s.metadata.PartitionBy, t.PartitionBy):
		const cause = "it is partitioned by %q, and the output by %q: give that the same partition_by, or replace or replay it"
		return nil, refusal(cause, s.metadata.PartitionBy, t.PartitionBy)
	case len(s.files) > 0 && (last.Partitioned != t.Origin.Partitioned || last.Partitioned && last.Writers != t.Origin.Writers):
		return nil, refusal("its rows were written with other declared partitions than the output has: keep those, or replace or replay it")
	}
	return extending(old, t.History.Schema)
}

// metadata returns the table's after the commit, or nil if that is as it was.
func (t *token) metadata(s *snapshot, alone bool) (*metadata, error) {
	fields, err := t.fields(s, alone)
	if err != nil {
		return nil, err
	}
	next := metadata{ID: uuid.NewString(), Created: new(time.Now().UnixMilli())}
	if s.exists() {
		next = *s.metadata
	}
	next.Format, next.PartitionBy = fileFormat{Provider: "parquet", Options: map[string]string{}}, append([]string{}, t.PartitionBy...)
	if next.Schema, err = encodeSchema(fields); err != nil {
		return nil, err
	}
	properties := map[string]string{}
	maps.Copy(properties, next.Configuration)
	next.Configuration = properties
	if properties[recordProperty], err = t.record(s, alone).encode(); err != nil {
		return nil, err
	}
	same := s.exists() && next.Schema == s.metadata.Schema && slices.Equal(next.PartitionBy, s.metadata.PartitionBy)
	if same && maps.Equal(properties, s.metadata.Configuration) {
		return nil, nil
	}
	return &next, nil
}

// record returns the table's after the commit.
func (t *token) record(s *snapshot, alone bool) record {
	r := s.record
	if t.Clear || r.Generation == "" {
		r.Generation, r.Streamed = fmt.Sprintf("%s-%d", t.Writer, t.Sequence), t.Stream
	}
	if alone {
		r.History, r.MostWriters = connect.History{}, 0
	}
	r.History = r.History.Append(t.History)
	if t.Upsert && s.version != t.Base { // It stands before the appends since then, which the next upsert has yet to merge.
		r.History = r.History.Append(s.record.History)
	}
	r.History.Schema = nil // It is the table's.
	r.Guard = markings.Combine(r.Guard, r.History.Label)
	r.MostWriters, r.Last = max(r.MostWriters, t.Origin.Writers), t.Origin
	if t.Origin.Partitioned { // Any other writers have no files.
		r.MostWriters = t.Origin.Writers
	}
	return r
}
