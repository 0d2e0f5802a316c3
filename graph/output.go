package graph

import (
	"slices"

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

	// PartitionBy lays a folder out as subfolders named key=value, with a level for each of these columns.
	PartitionBy []string `json:"partition_by,omitempty"`

	// Key lists the columns that identify a row of an [Upsert]. NULLs equal each other.
	Key []string `json:"key,omitempty"`
	// LatestBy lists the columns by which the greatest row of a key stays. NULL is the least, and on a tie
	// the new row stays. With none, a new row replaces the stored one, and two that differ fail the job.
	LatestBy []string `json:"latest_by,omitempty"`
	// DeleteWhere, unless empty, is a condition under which the row that would stay deletes its key. An older row cannot bring that back.
	DeleteWhere string `json:"delete_where,omitempty"`
}

// WriteMode says what becomes of what an [Output] held before. The zero value is
// Replace in a batch and Append in a stream.
type WriteMode string

// The ways to write.
const (
	Replace           WriteMode = "replace"
	Append            WriteMode = "append"
	ReplacePartitions WriteMode = "replace_partitions" // only the subfolders that get rows are replaced
	Upsert            WriteMode = "upsert"             // of the stored and the new rows of a key, one stays
)

// Expect is what must hold of an output's rows: of those that one run writes, if it appends or replaces partitions.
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
		expect.Checks = mapList("expect.checks", expect.Checks, m.condition)
		op.Expect = &expect
	}
	if op.DeleteWhere != "" { // It is the last of the conditions.
		op.DeleteWhere = m.condition(field("delete_where"), op.DeleteWhere)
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
func (outputOp) Key(int) []string           { return nil }

func (op outputOp) Features() []string {
	features := op.Contribution.features()
	if op.Write == ReplacePartitions {
		features = append(features, operator.ReplacePartitionsFeature)
	}
	if op.Write == Upsert || op.hasUpsertFields() {
		features = append(features, operator.UpsertFeature)
	}
	if len(op.PartitionBy) > 0 {
		features = append(features, operator.PartitionByFeature)
	}
	return features
}

func (op outputOp) check(n *nodeCheck) Schema {
	n.uri(op.URI, true)
	oneOf(n, op.Write, "write", Replace, Append, ReplacePartitions, Upsert)
	op.checkPartitionBy(n)
	op.checkUpsert(n)
	n.conditions(op.Conditions)
	if op.Expect != nil {
		n.columns(n.in[0], op.Expect.Unique, "expect.unique")
		if r := op.Expect.Rows; r != nil && (r.Min < 0 || r.Max != nil && *r.Max < r.Min) {
			n.fail(field("expect.rows"), "bad-field", "make min at least 0, and max at least min",
				"no count of rows is in the expected range")
		}
	}
	if op.Contribution != nil {
		n.sentContribution(*op.Contribution)
	}
	return n.passOn()
}

func (op outputOp) checkPartitionBy(n *nodeCheck) {
	columns := n.columns(n.in[0], op.PartitionBy, "partition_by")
	isFloat := func(c Column) bool { return c.Type == Float64() }
	switch {
	case len(op.PartitionBy) == 0 && op.Write == ReplacePartitions:
		n.fail(field("write"), "bad-field", `list their columns in "partition_by"`, "it replaces partitions, and has none")
	case len(op.PartitionBy) == 0:
	case op.Contribution != nil:
		n.fail(field("partition_by"), "bad-field", "remove it", "a contribution has no partition_by")
	case len(columns) == len(n.in[0]) && n.in[0] != nil:
		n.fail(field("partition_by"), "bad-field", "leave one out of it, or add a column",
			"partition_by has every column, which leaves none for the files")
	case op.Write == Upsert && slices.ContainsFunc(columns, isFloat):
		n.fail(field("partition_by"), "type-mismatch", "cast it to a decimal first",
			"an upsert cannot be partitioned by a float64, since 0 and -0 are two folders")
	}
}

func (op Output) hasUpsertFields() bool {
	return len(op.Key)+len(op.LatestBy) > 0 || op.DeleteWhere != ""
}

func (op outputOp) checkUpsert(n *nodeCheck) {
	n.columns(n.in[0], op.Output.Key, "key")
	n.columns(n.in[0], op.LatestBy, "latest_by")
	switch {
	case op.Write != Upsert && op.hasUpsertFields():
		n.fail(field("write"), "bad-field", `set write to "upsert", or remove them`, "only an upsert has a key, latest_by and delete_where")
	case op.Write != Upsert:
	case len(op.Output.Key) == 0:
		n.fail(field("key"), "bad-field", `list the columns that identify a row in "key"`, "an upsert needs a key")
	case op.Contribution != nil:
		n.fail(field("write"), "bad-field", "upsert in the merge", "a contribution cannot be upserted")
	}
}

func (outputOp) GivesAll() bool                                       { return true }
func (outputOp) Reads(int, Schema, Schema) (names []string, all bool) { return nil, true }
func (outputOp) Copies(column string) []string                        { return unchanged(column) }

func (op outputOp) Origins(_ int, _, gives Schema) (direct, indirect []string) {
	indirect = slices.Concat(op.Output.Key, op.LatestBy)
	if op.Write == ReplacePartitions {
		indirect = append(indirect, op.PartitionBy...)
	}
	if op.DeleteWhere != "" {
		indirect = op.Conditions[len(op.Conditions)-1].Expr.Columns(indirect)
	}
	return gives.Names(), indirect
}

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

// Digest knows an output that another job writes only by its place.
func (op outputOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	if len(in) == 0 {
		return opaque(t, t.Hash("stored", op.URI), s.Out), nil
	}
	return in[0], nil
}
