package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Fingerprint identifies a computation: it is the SHA-256 of a node's operator in
// canonical form, of the functions and parameters that it uses, and of its parents'
// fingerprints. IDs, spacing, the order of declaration, meta and estimates do not
// change it, except that a node with no parent and no URI, or an output with no
// URI, is known by its ID.
type Fingerprint [sha256.Size]byte

// String returns the fingerprint in hexadecimal.
func (f Fingerprint) String() string { return hex.EncodeToString(f[:]) }

// MarshalText writes the fingerprint in hexadecimal.
func (f Fingerprint) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, f[:]), nil }

// UnmarshalText reads 64 hexadecimal digits.
func (f *Fingerprint) UnmarshalText(text []byte) error {
	decoded, err := hex.AppendDecode(nil, text)
	if err != nil || len(decoded) != len(f) {
		return errors.New("a fingerprint is 64 hexadecimal digits")
	}
	*f = Fingerprint(decoded)
	return nil
}

// identity is what is hashed. Fields at their zero value are left out of its JSON,
// so a field that is added to an operator changes no existing fingerprint.
type identity struct {
	Op        string          `json:"op"`
	ID        string          `json:"id,omitempty"`
	Params    map[string]Type `json:"params,omitempty"`
	Functions []Function      `json:"functions,omitempty"`
}

// identify records the node's fingerprint and the functions that it calls.
func (n *nodeCheck) identify() {
	id, f := identity{Op: n.node.Op.Name(), Params: map[string]Type{}}, &n.facts[n.at]
	for _, name := range n.uriParams {
		id.Params[name] = n.params[name]
	}
	calls := map[string]bool{}
	f.parsed.Parsed().Walk(func(x *expr.Expr) {
		switch x.Op {
		case expr.Param:
			id.Params[x.Name] = n.params[x.Name]
		case expr.Call:
			calls[x.Name] = true
		}
	})
	for _, declared := range n.functions {
		if calls[declared.Name] {
			f.calls, f.volatile = append(f.calls, declared), f.volatile || declared.Volatile
		}
	}
	id.Functions = f.calls
	if n.placeless {
		id.ID = n.node.ID
	}
	op := reprint(n.node.Op, f.parsed.Parsed(), nil).canonical()
	text, errID := n.codec.Append(n.buffer[:0], id)
	text, errOp := n.codec.Append(text, op)
	if err := errors.Join(errID, errOp); err != nil {
		n.fail("bad-field", "use UTF-8 text", "%v", err)
	}
	f.canonical = string(text)
	for _, p := range n.Parents(n.at) {
		text = append(text, n.facts[p].fingerprint[:]...)
	}
	f.fingerprint, n.buffer = sha256.Sum256(text), text
	f.logic = f.fingerprint
}
