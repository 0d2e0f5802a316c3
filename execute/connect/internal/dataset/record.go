package dataset

import (
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Record is what one commit says of its rows.
type Record struct {
	// History has no label, since that is stored by itself.
	History connect.History `json:"history"`
	// Options are those that the files were written with.
	Options map[string]string `json:"options,omitempty"`
}

// Layout is how a run of a folder's parts was written.
type Layout struct {
	Schema  graph.Schema      `json:"schema"`
	Options map[string]string `json:"options,omitempty"`
	// From gives the number of each writer's first part in the run. It is 0 for the writers that it lacks.
	From []int `json:"from,omitempty"`
}

func (m *manifest) history() connect.History {
	if m.Record == nil {
		return connect.History{Unrecorded: len(m.Files) > 0}
	}
	return m.Record.History
}

// committed returns the history of the commits that are done, without the label.
func (s State) committed() connect.History {
	if s.Recorded == nil {
		return connect.History{Unrecorded: s.Generation != ""}
	}
	return *s.Recorded
}

// History covers every file that can be seen, as the label does.
func (s State) History() connect.History {
	h := s.committed()
	if s.Pending != nil {
		h = h.Append(s.Pending.history())
	}
	h.Label = s.Label
	return h
}

// Layout returns how a part was written, unless that was before layouts were recorded.
func (s State) Layout(p Part) (Layout, bool) {
	for _, l := range slices.Backward(s.Layouts) {
		if p.Writer >= len(l.From) || p.Number >= l.From[p.Writer] {
			return l, l.Schema != nil
		}
	}
	return Layout{}, false
}

// layoutsAfter returns the layouts of a folder once a commit's parts have been added.
func (s State) layoutsAfter(m *manifest) []Layout {
	next := Layout{From: slices.Clone(s.Parts)}
	if m.Record != nil {
		next.Schema, next.Options = logic.Without(m.Record.History.Schema, m.PartitionBy.Names()), m.Record.Options
	}
	var last Layout
	if len(s.Layouts) > 0 {
		last = s.Layouts[len(s.Layouts)-1]
	}
	if len(m.Files) == 0 || m.Place.File != "" || slices.Equal(last.Schema, next.Schema) && maps.Equal(last.Options, next.Options) {
		return s.Layouts
	}
	return append(slices.Clip(s.Layouts), next)
}
