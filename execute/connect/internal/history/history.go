// Package history is what the file connector and the memory store share about keeping an output's history.
package history

import (
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/markings"
)

// Of returns the history of the rows of one commit. An append of no rows leaves no mark on the logic of those that are there.
func Of(write connect.WriteRequest, prepare connect.PrepareRequest, hasRows bool) connect.History {
	h := connect.History{Unrecorded: true}
	if prepare.History != nil {
		h = *prepare.History
		h.Foreign = false
	} else if write.Build != "" {
		h.Builds = []connect.Build{{ID: write.Build}}
	}
	h.Label, h.Schema = markings.Combine(write.Label, h.Label), write.Schema
	keeps := write.Append || prepare.Keep || write.ReplacePartitions && len(write.UpsertKey) == 0
	if keeps && !hasRows {
		h.Provenance, h.Unrecorded = nil, false
	}
	return h
}
