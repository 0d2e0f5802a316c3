package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"slices"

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

// identify records the node's fingerprint and the functions that it calls.
func (n *nodeCheck) identify() {
	id, f := identity{Op: n.node.Op.Name(), Params: map[string]Type{}}, &n.facts[n.at]
	use := func(name string) string {
		id.Params[name] = n.params[name]
		return "${" + name + "}"
	}
	calls := map[string]bool{}
	op := rewrite(n.node.Op, use, func(e *expr.Expr) *expr.Expr {
		e.Walk(func(x *expr.Expr) {
			if x.Op == expr.Param {
				use(x.Name)
			}
			calls[x.Name] = calls[x.Name] || x.Op == expr.Call
		})
		return e
	})
	for _, declared := range n.functions {
		if calls[declared.Name] {
			f.calls, f.volatile = append(f.calls, declared), f.volatile || declared.Volatile
		}
	}
	id.Functions = f.calls
	op, byID := canonical(op, len(n.in))
	if byID {
		id.ID = n.node.ID
	}
	if custom, ok := op.(Custom); ok {
		f.volatile = custom.Volatile
	}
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

// canonical spells each default one way, and says whether the node is known by its ID.
func canonical(op Op, parents int) (_ Op, byID bool) {
	switch op := op.(type) {
	case Input:
		return op, op.URI == ""
	case Join:
		if op.Type == InnerJoin {
			op.Type = ""
		}
		return op, false
	case Aggregate:
		if op.Window != nil && op.Window.Slide == op.Window.Size {
			w := *op.Window
			w.Slide, op.Window = 0, &w
		}
		return op, false
	case Sort:
		op.Order = slices.Clone(op.Order)
		for i, text := range op.Order {
			order, _ := expr.ParseOrder(text)
			op.Order[i] = order.String()
		}
		return op, false
	case Custom:
		if op.State == Global {
			op.State = ""
		}
		op.Config = docjson.Canonical(op.Config)
		return op, parents == 0
	case Output:
		if op.Write == Replace {
			op.Write = ""
		}
		return op, op.URI == ""
	}
	return op, false
}

// rewrite passes a checked operator's URI parameters and expressions through two
// functions, and prints the expressions in canonical form.
func rewrite(op Op, param func(name string) string, change func(*expr.Expr) *expr.Expr) Op {
	condition := func(text string) string {
		e, _ := expr.Parse(text)
		return change(e).String()
	}
	item := func(text string) string {
		it, _ := expr.ParseItem(text)
		if it.Expr != nil {
			it.Expr = change(it.Expr)
		}
		return it.String()
	}
	each := func(texts []string, f func(string) string) (out []string) {
		for _, text := range texts {
			out = append(out, f(text))
		}
		return out
	}
	switch op := op.(type) {
	case Input:
		op.URI, _ = expandURI(op.URI, param)
		return op
	case Select:
		return Select{Columns: each(op.Columns, item)}
	case Filter:
		return Filter{Where: condition(op.Where)}
	case Aggregate:
		op.Columns = each(op.Columns, item)
		return op
	case Output:
		op.URI, _ = expandURI(op.URI, param)
		if op.Expect != nil {
			expect := *op.Expect
			expect.Checks, op.Expect = each(expect.Checks, condition), &expect
		}
		return op
	}
	return op
}
