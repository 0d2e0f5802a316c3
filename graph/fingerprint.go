package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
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

// newIdentity finds which of the declared parameters and functions an operator's expressions use.
func newIdentity(op Op, x expressions, params map[string]Type, functions []Function) identity {
	id := identity{Op: op.Name(), Params: map[string]Type{}}
	calls := map[string]bool{}
	x.Walk(func(e *expr.Expr) {
		switch e.Op {
		case expr.Param:
			id.Params[e.Name] = params[e.Name]
		case expr.Call:
			calls[e.Name] = true
		}
	})
	for _, declared := range functions {
		if calls[declared.Name] {
			id.Functions = append(id.Functions, declared)
		}
	}
	return id
}

// appendText appends all that is hashed of a node but for its parents.
func (id identity) appendText(text []byte, codec *docjson.Codec, op Op, x expressions) ([]byte, error) {
	text, errID := codec.Append(text, id)
	text, errOp := codec.Append(text, reprint(op, x, nil).canonical())
	return text, errors.Join(errID, errOp)
}

// identifyStep returns that text for a step, whose parameters are bound.
func identifyStep(codec *docjson.Codec, op Op, x expressions, stepID string, functions []Function) ([]byte, error) {
	id := newIdentity(op, x, nil, functions)
	id.ID = stepID
	return id.appendText(nil, codec, op, x)
}

// identify records the node's fingerprint and the functions that it calls.
func (n *nodeCheck) identify() {
	f := &n.facts[n.at]
	id := newIdentity(n.node.Op, f.parsed.Parsed(), n.params, n.functions)
	for _, name := range n.uriParams {
		id.Params[name] = n.params[name]
	}
	if n.placeless {
		id.ID = n.node.ID
	}
	f.calls = id.Functions
	for _, called := range f.calls {
		f.volatile = f.volatile || called.Volatile
	}
	text, err := id.appendText(n.buffer[:0], n.codec, n.node.Op, f.parsed.Parsed())
	if err != nil {
		n.fail(Place{}, "bad-field", "use UTF-8 text", "%v", err)
	}
	f.canonical = string(text)
	for _, p := range n.Parents(n.at) {
		text = append(text, n.facts[p].fingerprint[:]...)
	}
	f.fingerprint, n.buffer = sha256.Sum256(text), text
	f.logic = f.fingerprint
}
