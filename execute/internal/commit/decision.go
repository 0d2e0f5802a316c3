package commit

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
)

// decision is stored as two records: its URIs, and then all of it. So one that is
// damaged or too new can usually still say which jobs it must stop.
type decision struct {
	Job   string `json:"job,omitempty"`   // a digest
	Build string `json:"build,omitempty"` // a digest
	Receipt
	Entries []Entry `json:"entries"`
}

func placesFormat() disk.Format   { return disk.Format{Kind: "places", Version: 1} }
func decisionFormat() disk.Format { return disk.Format{Kind: "commit", Version: 1} }

func (d decision) encode() ([]byte, error) {
	uris := make([]string, len(d.Entries))
	for i, e := range d.Entries {
		uris[i] = e.URI
	}
	head, err := placesFormat().Encode(uris)
	if err != nil {
		return nil, err
	}
	body, err := decisionFormat().Encode(d)
	return append(head, body...), err
}

func cutHead(stored []byte) (head, body []byte) {
	end := bytes.IndexByte(stored, '\n') + 1
	return stored[:end], stored[end:]
}

func decodeDecision(stored []byte) (d decision, err error) {
	_, body := cutHead(stored)
	if err := decisionFormat().Decode(body, &d); err != nil {
		return d, err
	}
	if d.Build != "" && !isDigest(d.Job) { // it becomes a file's name
		return d, disk.ErrDamaged
	}
	return d, nil
}

// mayTouch reports whether a stored decision may concern any of uris.
func mayTouch(stored []byte, uris []string) bool {
	head, _ := cutHead(stored)
	var places []string
	if placesFormat().Decode(head, &places) != nil {
		return len(uris) > 0
	}
	return slices.ContainsFunc(places, func(p string) bool {
		return slices.ContainsFunc(uris, func(location string) bool { return uri.Overlap(p, location) })
	})
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:])
}

func isDigest(s string) bool {
	return len(s) == 2*sha256.Size && strings.Trim(s, "0123456789abcdef") == ""
}
