package graph

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// Select computes columns from each row of its parent.
type Select struct {
	// Columns are each "*", "* EXCLUDE (a, b)", a column, or "expression AS name". Beside "*", a name
	// that the parent has replaces that column in place.
	Columns []string `json:"columns"`
}

// Name returns "select".
func (Select) Name() string { return "select" }

func (op Select) mapText(m textMap) Op {
	return Select{Columns: mapList("columns", op.Columns, m.column)}
}
func (op Select) canonical() Op { return op }

type selectOp struct {
	declared Select
	expressions
	stateless
	firstRelease
}

func (op Select) with(x expressions) parsed { return selectOp{declared: op, expressions: x} }

func (selectOp) Parents() (least, most int) { return 1, 1 }

func (op selectOp) check(n *nodeCheck) Schema {
	if len(op.declared.Columns) == 0 {
		n.fail(field("columns"), "bad-field", `list them, or write "*" for all`, "it has no columns")
	}
	if n.tooMany(len(op.declared.Columns), "columns") {
		return nil
	}
	scope, known, stars := n.scopeOf(n.in[0]), !n.failed, 0
	types := make(map[*expr.Expr]Type, len(op.Columns))
	for _, item := range op.Columns {
		switch {
		case n.meter.Stopped():
			return nil
		case n.in[0] == nil && (item.IsStar() || item.Expr.Op == expr.Column):
			known = false // Passing a column on needs no type.
		case item.IsStar():
			stars++
			n.columnsAt(n.in[0], item.Except, "EXCLUDE", func(int) Place { return placeOf(item) })
		default:
			checked, err := scope.Check(item.Expr)
			if !n.ok(item, err) {
				known = false
				continue
			}
			n.countChecked(checked)
			types[item.Expr] = Type(checked.Type)
		}
	}
	if stars > 1 {
		n.fail(field("columns"), "bad-expression", "keep only one", "* is given twice")
	}
	if !known || n.failed {
		return nil
	}
	var schema Schema
	for _, item := range expr.Expand(op.Columns, n.in[0].Names()) {
		t, written := types[item.Expr]
		if !written { // It comes by *.
			t = n.in[0][position(scope, n.in[0], item.Name)].Type
		}
		schema = append(schema, Column{item.Name, t})
	}
	if schema == nil {
		n.fail(field("columns"), "bad-expression", "keep at least one", "it excludes every column")
	}
	return schema
}

func position(scope expr.Scope, schema Schema, name string) int {
	if i, ok := scope.Positions[name]; ok {
		return i
	}
	return schema.Index(name)
}

// needed returns the items that give some columns.
func (op selectOp) needed(parent, gives Schema) []expr.Item {
	return giving(expr.Expand(op.Columns, parent.Names()), gives)
}

func (selectOp) GivesAll() bool { return false }

func (op selectOp) Reads(_ int, parent, gives Schema) (names []string, all bool) {
	for _, item := range op.needed(parent, gives) {
		names = append(names, item.Expr.Columns(nil)...)
	}
	return names, false
}

func (op selectOp) Origins(k int, parent, gives Schema) (direct, indirect []string) {
	direct, _ = op.Reads(k, parent, gives)
	return direct, nil
}

func (op selectOp) Copies(column string) (names []string) {
	for _, item := range expr.Expand(op.Columns, []string{column}) {
		if item.Expr.Op == expr.Column && item.Expr.Name == column && !slices.Contains(names, item.Name) {
			names = append(names, item.Name)
		}
	}
	return names
}

func (op selectOp) Before(_ int, _ Schema, column string) *expr.Expr {
	for _, item := range op.Columns {
		if item.Name == column {
			return item.Expr
		}
	}
	return expr.Reference(column) // It comes by *.
}

func (op selectOp) Watermarks(t operator.Timeline) { t.Pass(op.Copies) }

func (op selectOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	out := digest{Rows: in[0].Rows, Columns: operator.Columns{}}
	for _, item := range op.needed(s.In[0], s.Out) {
		out.Columns[item.Name] = t.Expression(item.Expr, in[0])
	}
	return out, nil
}
