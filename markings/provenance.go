package markings

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

// Provenance says which logic wrote some stored rows, through every stored output that they
// were computed from. It is opaque: store it as JSON, and give it back to [Derivation.Trace].
// The zero Provenance is that of no rows.
type Provenance []stamp

// maxStamps is the most kinds of logic that a Provenance tells apart.
const maxStamps = 256

// stamp is one logic that has written an output: all that a seal downstream takes from it.
// The zero stamp stands for more kinds of logic than are kept, and no approval covers it.
type stamp struct {
	Logic   graph.Fingerprint `json:"logic,omitzero"`
	Origins graph.Fingerprint `json:"origins,omitzero"`
	Label   Label             `json:"label,omitzero"`
	// Through holds the IDs of the outputs upstream whose rows were not those that the plan stood for.
	Through []string `json:"through,omitempty"`
}

func (s stamp) same(other stamp) bool { return s.Logic == other.Logic && s.Origins == other.Origins }

func (s stamp) untraced() bool { return s.Logic == graph.Fingerprint{} }

// Add returns the provenance of p's rows together with other's.
func (p Provenance) Add(other Provenance) Provenance {
	all := slices.Clip(p)
	for _, s := range other {
		if !slices.ContainsFunc(all, s.same) {
			all = append(all, s)
		}
	}
	if len(all) > maxStamps || slices.ContainsFunc(all, stamp.untraced) {
		return Provenance{{}}
	}
	return all
}
