package graph

import (
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Output stores its parent's rows. Further nodes may read them from it.
type Output struct {
	// URI is a file, a folder (ending in "/"), or a connection; see [Input].
	URI     string            `json:"uri,omitempty"`
	Options map[string]string `json:"options,omitempty" doc:"scalars"`
	Write   WriteMode         `json:"write,omitempty"`
	// Expect, unless nil, is checked before the rows are published.
	Expect *Expect `json:"expect,omitempty"`
	// Contribution, unless nil, makes this what one node of a federation sends to the merge.
	Contribution *Contribution `json:"contribution,omitempty"`
}

// WriteMode says what becomes of what an [Output] held before. The zero value is
// Replace in a batch and Append in a stream.
type WriteMode string

// The ways to write.
const (
	Replace WriteMode = "replace"
	Append  WriteMode = "append"
)

// Expect is what must hold of the rows that one run writes.
type Expect struct {
	// Unique lists columns in which no two rows are equal. NULLs equal each other.
	Unique []string  `json:"unique,omitempty"`
	Rows   *RowRange `json:"rows,omitempty"`
	// Checks are conditions that must be true, and so not NULL, for every row.
	Checks []string `json:"checks,omitempty"`
}

// RowRange bounds a count of rows. A nil Max sets no upper bound.
type RowRange struct {
	Min int64  `json:"min,omitempty"`
	Max *int64 `json:"max,omitempty"`
}

// Name returns "output".
func (Output) Name() string { return "output" }

func (op Output) mapText(m textMap) Op {
	op.URI = m.uri(op.URI)
	if op.Expect != nil {
		expect := *op.Expect
		expect.Checks = each(expect.Checks, m.condition)
		op.Expect = &expect
	}
	return op
}

func (op Output) canonical() Op {
	if op.Write == Replace {
		op.Write = ""
	}
	return op
}

type outputOp struct {
	Output
	expressions
	stateless
}

func (op Output) with(x expressions) parsed { return outputOp{Output: op, expressions: x} }

func (outputOp) Parents() (least, most int) { return 1, 1 }
func (op outputOp) Features() []string      { return op.Contribution.features() }

func (op outputOp) check(n *nodeCheck) Schema {
	n.uri(op.URI, true)
	oneOf(n, op.Write, "write", Replace, Append)
	n.conditions(op.Conditions)
	if op.Expect != nil {
		n.columns(n.in[0], op.Expect.Unique, "unique")
		if r := op.Expect.Rows; r != nil && (r.Min < 0 || r.Max != nil && *r.Max < r.Min) {
			n.fail("bad-field", "make min at least 0, and max at least min", "no count of rows is in the expected range")
		}
	}
	if op.Contribution != nil {
		n.sentContribution(*op.Contribution)
	}
	return n.passOn()
}

func (outputOp) GivesAll() bool                                       { return true }
func (outputOp) Reads(int, Schema, Schema) (names []string, all bool) { return nil, true }
func (outputOp) Copies(column string) []string                        { return unchanged(column) }

func (outputOp) Before(int, Schema, string) *expr.Expr { return nil }

func (op outputOp) Watermarks(t operator.Timeline) {
	t.Pass(unchanged)
	if c := op.Contribution; c != nil && c.Time != "" {
		t.Require(0, c.Time)
	}
	if op.Expect != nil && (len(op.Expect.Unique) > 0 || op.Expect.Rows != nil) {
		t.Endless("keep only its checks", "its rows never end, so their count and uniqueness cannot be checked")
	}
}

// Lineage knows an output that another job writes only by its place.
func (op outputOp) Lineage(s step, t operator.Tracer, in []lineage) (lineage, []operator.Columns) {
	if len(in) == 0 {
		return opaque(t, t.Hash("stored", op.URI), s.Out), nil
	}
	return in[0], nil
}
