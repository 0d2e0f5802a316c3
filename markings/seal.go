package markings

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"github.com/pipeplan/pipeplan/graph"
)

// origins is a hash of where the markings in some data come from. It is a hash
// tree with the shape of the logic upstream, which holds at each node the label
// declared there and the label passed on. Unmarked data has the zero value.
//
// It names no node and no job, so renaming or regrouping changes it only if that
// changes what some node passes on. Approvals are bound to it, so its encoding must never change.
type origins [sha256.Size]byte

// hasher keeps a buffer between hashes.
type hasher struct {
	text   []byte
	labels joiner
}

// gather returns what flows into a step from its parents.
func (h *hasher) gather(parents []carried) carried {
	h.text = append(h.text[:0], 'g')
	for _, p := range parents {
		h.labels.add(p.label)
		h.text = append(h.text, p.origins[:]...)
	}
	flow := h.labels.take()
	if flow.IsZero() {
		return carried{}
	}
	return carried{flow, sha256.Sum256(h.text)}
}

// beside returns what flows into an output, given what labelled columns add to that from its parent.
func (h *hasher) beside(in, byColumn carried) carried {
	if byColumn.label.IsZero() {
		return in
	}
	h.text = append(append(append(h.text[:0], 'b'), in.origins[:]...), byColumn.origins[:]...)
	return carried{h.labels.join(in.label, byColumn.label), sha256.Sum256(h.text)}
}

// carry returns what a node passes on, given the origins of what reached it.
func (h *hasher) carry(passed, declared Label, reached origins) carried {
	if passed.IsZero() {
		return carried{}
	}
	h.text = append(append(h.text[:0], 'c'), reached[:]...)
	h.label(passed)
	h.label(declared)
	return carried{passed, sha256.Sum256(h.text)}
}

func (h *hasher) label(l Label) {
	h.names(l.Markings)
	h.text = binary.AppendUvarint(h.text, uint64(len(l.Organizations)))
	for _, list := range l.Organizations {
		h.names(list)
	}
}

func (h *hasher) names(list []string) {
	h.text = binary.AppendUvarint(h.text, uint64(len(list)))
	for _, name := range list {
		h.text = append(binary.AppendUvarint(h.text, uint64(len(name))), name...)
	}
}

func (h *hasher) seal(logic graph.Fingerprint, from origins) string {
	h.text = append(append(append(h.text[:0], 's'), logic[:]...), from[:]...)
	sum := sha256.Sum256(h.text)
	return hex.EncodeToString(sum[:])
}
