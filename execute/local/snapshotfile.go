package local

import (
	"io"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func snapshotFormat() disk.Format { return disk.Format{Kind: "snapshot", Version: 2} }

// snapshot is a stream job's decision to commit: once it is durable, its tokens will be
// committed, by this process or the next, and the job goes on from its positions.
type snapshot struct {
	// Label guards the rows in it, and the names of the partitions.
	Label  markings.Label `json:"label"`
	State  []plan.State   `json:"state"`
	Saved  *flow.Saved    `json:"saved"`
	Tokens []commit.Entry `json:"tokens"`
	// Histories has that of each output's rows, by its step, for those that wait to be written in order. Version 1 has none.
	Histories map[int]connect.History `json:"histories"`
	connections.Replay
	// Static gives the version of each static table, by URI.
	Static map[string]string `json:"static,omitempty"`
	// Sent says how much of each contribution has been, by URI.
	Sent map[string]contribution.Position `json:"sent,omitempty"`
	// Retired has an entry for each output that the job once wrote, by URI.
	Retired map[string]handover `json:"retired,omitempty"`
}

// writeSnapshot durably replaces a job's snapshot. The rows of its state go from the operators to the file, a batch at a time.
func (s stateDir) writeSnapshot(job string, snap snapshot) error {
	name := s.path(snapshotFormat(), job)
	return s.ReplaceWith(name, name+".new", func(w io.Writer) error {
		return snapshotFormat().EncodeWith(w, snap, snap.Saved.WriteRows)
	})
}

func (s stateDir) readSnapshot(job string) (snap snapshot, found bool, err error) {
	found, err = s.readWith(snapshotFormat(), job, func(data []byte) error {
		rows, err := snapshotFormat().DecodeWith(data, &snap)
		if err == nil && (snap.Saved == nil || !snap.Saved.ReadRows(rows)) {
			return disk.ErrDamaged
		}
		return err
	})
	return snap, found, err
}
