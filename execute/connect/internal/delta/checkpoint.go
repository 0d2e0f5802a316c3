package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
)

// checkpointHint is the file that says where in a long log to start listing.
type checkpointHint struct {
	Version int64 `json:"version"`
	Size    int   `json:"size"` // in actions
}

// checkpointRow is an action, or the name of a further file of them.
type checkpointRow struct {
	action
	Sidecar *struct {
		Path string `json:"path"`
	} `json:"sidecar"`
}

// readCheckpoint returns the actions in some files of the log, and in their sidecars.
func (t *table) readCheckpoint(ctx context.Context, names []string) (actions []action, _ error) {
	own := len(names)
	for i := 0; i < len(names); i++ {
		name := path.Join(dataset.DeltaLog, names[i])
		data, err := t.ReadFile(ctx, name)
		if err != nil {
			return nil, err
		}
		if path.Ext(name) == ".parquet" {
			data, err = parquetAsLines(data)
		}
		var rows []checkpointRow
		if err == nil {
			rows, err = decodeLines[checkpointRow](data)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		for _, row := range rows {
			if row.Sidecar != nil && i < own {
				names = append(slices.Clip(names), "_sidecars/"+path.Base(nameOf(row.Sidecar.Path)))
			}
			actions = append(actions, row.action)
		}
	}
	return actions, nil
}

// wantsCheckpoint reports whether the commit of a version is to be followed by one.
func (m *metadata) wantsCheckpoint(version int64) bool {
	interval, err := strconv.ParseInt(m.Configuration["delta.checkpointInterval"], 10, 64)
	if err != nil || interval < 1 {
		interval = 10
	}
	otherForm := m.enables("delta.checkpoint.writeStatsAsStruct") ||
		strings.EqualFold(m.Configuration["delta.checkpoint.writeStatsAsJson"], "false")
	return version > 0 && version%interval == 0 && !otherForm
}

// writeCheckpoint saves the table as it is now, so that readers can leave out the commits before.
func (t *table) writeCheckpoint(ctx context.Context) error {
	s, err := t.latest(ctx)
	if err == nil {
		err = s.checkWritable() // Otherwise its actions may have fields that we would drop.
	}
	if err != nil {
		return err
	}
	actions := s.actions(time.Now())
	var data bytes.Buffer
	if err := parquet.Write(&data, actions, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1)); err != nil {
		return err
	}
	if err := t.WriteFile(ctx, path.Join(dataset.DeltaLog, stem(s.version)+".checkpoint.parquet"), data.Bytes(), false); err != nil {
		return err
	}
	hint, err := json.Marshal(checkpointHint{Version: s.version, Size: len(actions)})
	if err != nil {
		return err
	}
	return t.WriteFile(ctx, lastCheckpoint, hint, true)
}

// actions returns those of a checkpoint. A tombstone is kept for a week, or for ever if the table sets a time of its own.
func (s *snapshot) actions(now time.Time) []action {
	actions := []action{{Protocol: s.protocol}, {Metadata: s.metadata}}
	for _, app := range slices.Sorted(maps.Keys(s.transactions)) {
		actions = append(actions, action{Txn: s.transactions[app]})
	}
	for _, file := range s.ordered() {
		held := *file
		held.DataChange = false
		actions = append(actions, action{Add: &held})
	}
	_, ownRetention := s.metadata.Configuration["delta.deletedFileRetentionDuration"]
	expired := now.AddDate(0, 0, -7).UnixMilli()
	for _, name := range slices.Sorted(maps.Keys(s.tombstones)) {
		tombstone := *s.tombstones[name]
		tombstone.DataChange = false
		if ownRetention || tombstone.Deleted >= expired {
			actions = append(actions, action{Remove: &tombstone})
		}
	}
	return actions
}
