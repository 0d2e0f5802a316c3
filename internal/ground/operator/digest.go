package operator

import (
	"crypto/sha256"
	"encoding/hex"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Digest is a finer fingerprint: one hash for which rows a step gives, and one for the values of each
// column. So a column that a stateful step never sees can come and go without disturbing it.
type Digest struct {
	Rows    Hash
	Columns Columns
}

// Columns has a hash for each of some columns, by name.
type Columns map[string]Hash

// Of returns the hashes of some of them.
func (c Columns) Of(names []string) []Hash {
	hashes := make([]Hash, len(names))
	for i, name := range names {
		hashes[i] = c[name]
	}
	return hashes
}

// Hash is a SHA-256.
type Hash [sha256.Size]byte

// MarshalText writes the hash in hexadecimal.
func (h Hash) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, h[:]), nil }

// Tracer makes the hashes of one step.
type Tracer interface {
	// Hash hashes the JSON of each part.
	Hash(parts ...any) Hash
	// Expression hashes what an expression computes over a parent, with the functions that it calls.
	Expression(e *expr.Expr, parent Digest) Hash
	// Take returns the share of a source that the pipeline reads, to be hashed.
	Take() any
}
