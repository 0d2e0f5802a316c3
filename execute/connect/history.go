package connect

import (
	"context"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
)

// Historian is a connector that keeps a [History] beside each output. Its sink stores the one in a
// [PrepareRequest] together with the rows, and its source calls [ReadRequest.Witness].
//
// With any other connector, an approval cannot be held to the logic that wrote the stored rows, and the report says so.
type Historian interface {
	// History returns what is recorded of the data at a URI, and whether there is any data or record.
	History(ctx context.Context, uri string) (h History, found bool, err error)
}

// History is what is recorded beside a stored output. It survives encoding/json.
type History struct {
	// Label says who may read the rows that are there. After an append it can be stricter than the plan's.
	Label markings.Label `json:"label,omitzero"`
	// Schema has each column that some of the rows were written with, and its latest type.
	Schema graph.Schema `json:"schema,omitempty"`
	// Builds are the latest 100 that wrote there since it was last replaced, oldest first.
	Builds []Build `json:"builds,omitempty"`
	// Provenance says which logic wrote the rows.
	Provenance markings.Provenance `json:"provenance,omitempty"`
	// Unrecorded means that some of the rows, or of those that they were computed from, were stored with no history.
	Unrecorded bool `json:"unrecorded,omitempty"`
	// Foreign means that another program has written some of the rows that are there now, as far as the connector can tell. It is not stored.
	Foreign bool `json:"-"`
}

// Build is one build's part in a [History].
type Build struct {
	ID string `json:"id"`
	// Params are the values of the pipeline's parameters.
	Params map[string]string `json:"params,omitempty"`
	// Takes gives the share that a duplicate read of each input that the output is computed from, by the input's ID.
	Takes map[string]partition.Take `json:"takes,omitempty"`
	// Version is a hash of the versions of those inputs, if the build was a batch and their connectors could tell.
	Version string `json:"version,omitempty"`
}

const mostBuilds = 100

// Append returns the history of a place once rows with the next one have been added to it. It changes neither.
func (h History) Append(next History) History {
	h.Label = markings.Combine(h.Label, next.Label)
	h.Provenance = h.Provenance.Add(next.Provenance)
	h.Unrecorded = h.Unrecorded || next.Unrecorded

	h.Schema = slices.Clone(h.Schema)
	for _, c := range next.Schema {
		if i := h.Schema.Index(c.Name); i >= 0 {
			h.Schema[i] = c
		} else {
			h.Schema = append(h.Schema, c)
		}
	}

	h.Builds = slices.Clone(h.Builds)
	for _, b := range next.Builds {
		h.Builds = append(slices.DeleteFunc(h.Builds, b.same), b)
	}
	h.Builds = h.Builds[max(0, len(h.Builds)-mostBuilds):]
	return h
}

func (b Build) same(other Build) bool {
	return b.ID == other.ID && maps.Equal(b.Params, other.Params) && maps.Equal(b.Takes, other.Takes)
}
