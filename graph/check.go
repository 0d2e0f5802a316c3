package graph

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxColumns is the most columns that a node may give.
const maxColumns = 10_000

const typeFix = "use bool, int64, float64, decimal(p,s) with p up to 38, string, date or timestamp"

func (t Type) valid() bool { return value.Type(t).Valid() }

// checker builds a Graph.
type checker struct {
	*Graph
	known  []Op
	scope  expr.Scope
	codec  *docjson.Codec
	buffer []byte
	faults []Diagnostic
	sound  []bool // by node: its schema can be trusted
	// doubted has the IDs that several nodes have, and misdeclared the parameters and functions that have a fault.
	doubted     map[string]bool
	misdeclared map[reference]bool
	// reprinted means that the expressions are not as they were written, so their bytes tell nobody where a fault is.
	reprinted bool

	meter      *meter.Meter
	errorBytes int // of the errors among faults
	// names and declaredNames are the bytes of the present node's parents' columns, and of the parameters and functions.
	names, declaredNames int
}

// reference is a parameter or a call in an expression.
type reference struct {
	op   expr.Op
	name string
}

func newChecker(m *meter.Meter) *checker {
	return &checker{
		Graph: &Graph{params: map[string]Type{}}, known: Operators().All(), codec: docjson.New[Op](nil), meter: m,
		doubted: map[string]bool{}, misdeclared: map[reference]bool{},
	}
}

func newScope(columns Schema, functions []Function) expr.Scope {
	s := expr.Scope{Columns: fieldsOf(columns), Positions: positionsOf(columns)}
	if len(functions) > 0 {
		s.Functions = make(map[string]expr.Function, len(functions))
	}
	for _, f := range functions {
		s.Functions[f.Name] = expr.Function{
			Args: each(f.Args, func(t Type) value.Type { return value.Type(t) }), Result: value.Type(f.Result),
			Aggregate: f.Aggregate, Mergeable: f.Mergeable, Volatile: f.Volatile,
		}
	}
	return s
}

func fieldsOf(schema Schema) []value.Field {
	return each(schema, func(c Column) value.Field { return value.Field{Name: c.Name, Type: value.Type(c.Type)} })
}

// positionsOf returns nil for a schema that is as quick to search.
func positionsOf(schema Schema) map[string]int {
	const narrow = 64
	if len(schema) <= narrow {
		return nil
	}
	positions := make(map[string]int, len(schema))
	for i, c := range slices.Backward(schema) {
		positions[c.Name] = i
	}
	return positions
}

// nodeCheck checks one node.
type nodeCheck struct {
	*checker
	at     int
	node   Node
	in     []Schema // nil where a parent's columns are unknown
	blind  bool     // a fault upstream hides the parents' columns, so faults about them would be noise
	failed bool

	passesOn  bool     // its columns are its parent's, whatever is wrong with it
	declares  bool     // its columns are those that it lists, whatever else is wrong with it or upstream
	placeless bool     // nothing but its ID tells it from another node
	uriParams []string // the parameters in its URI

	written        int    // the terms of its expressions as they are written
	patternsBefore int    // the meter's PatternSize before this node
	scoped         Schema // the schema that scopeOf was last asked about, and its answer
	lastScope      expr.Scope
}

func (c *checker) checkNode(i int) {
	n := &nodeCheck{checker: c, at: i, node: c.nodes[i], in: make([]Schema, len(c.nodes[i].From))}
	n.blind = len(c.Parents(i)) < len(n.in) || slices.ContainsFunc(c.Parents(i), func(p int) bool { return !c.sound[p] })
	for k := 0; !n.blind && k < len(n.in); k++ {
		n.in[k] = c.Schema(c.Parents(i)[k])
	}
	c.meter.At(n.node.ID)
	c.names = 0
	n.patternsBefore = c.meter.Used(meter.PatternSize)
	if !n.affordParents() {
		return
	}
	schema := n.operator()
	if c.meter.Stopped() {
		return
	}
	wellNamed := n.columnNames(schema)
	computes := !n.failed
	n.annotations()
	c.facts[i].schema = schema
	if !n.failed {
		n.identify()
	}
	n.countNode()
	switch {
	case c.doubted[n.node.ID]:
	case n.declares:
		c.sound[i] = wellNamed
	case n.passesOn:
		c.sound[i] = !n.blind
	default:
		c.sound[i] = !n.blind && computes
	}
}

func (n *nodeCheck) fail(at Place, code, fix, format string, args ...any) {
	n.failed = true
	n.say(Error, at, code, fix, format, args...)
}

func (n *nodeCheck) say(severity Severity, at Place, code, fix, format string, args ...any) {
	if n.meter.Stopped() {
		return
	}
	kind := "node"
	if n.node.Op != nil {
		kind = n.node.Op.Name()
	}
	if n.reprinted {
		at.Start, at.End = 0, 0
	}
	n.report(severity, at, code, []string{n.node.ID}, fix, "%s %q: %s", kind, n.node.ID, phrase.Clipf(format, args...))
}

// operator checks the node's operator, and returns its schema.
func (n *nodeCheck) operator() Schema {
	op := n.node.Op
	ours := func(known Op) bool { return reflect.TypeOf(known) == reflect.TypeOf(op) }
	if !slices.ContainsFunc(n.known, ours) {
		n.node.Op = nil
		n.fail(field("op"), "bad-operator", "give it one of package graph's operators", "it has no operator")
		return nil
	}
	p := parse(op, func(piece expr.Item, err error) { n.ok(piece, err) }, n.affordParsed)
	if n.meter.Stopped() {
		return nil
	}
	n.facts[n.at].parsed = p
	n.reads(p.Parents())
	if len(n.misdeclared) > 0 {
		p.Parsed().Walk(func(e *expr.Expr) { n.blind = n.blind || n.misdeclared[reference{e.Op, e.Name}] })
	}
	return p.check(n)
}

// declare returns the columns that the node lists as its own.
func (n *nodeCheck) declare(schema Schema) Schema {
	n.declares = true
	return schema
}

// passOn returns the parent's columns as the node's own.
func (n *nodeCheck) passOn() Schema {
	n.passesOn = true
	return n.in[0]
}

// reads checks the number of parents, and leaves at least so many schemas in n.in.
func (n *nodeCheck) reads(least, most int) {
	if len(n.in) >= least && len(n.in) <= most {
		return
	}
	want := phrase.Count(least, "node")
	if most > least {
		want = "at least " + want
	}
	n.fail(field("from"), "wrong-parents", "make it read "+want, "it reads %s", phrase.Count(len(n.in), "node"))
	n.in, n.blind = make([]Schema, least), true
}

func (n *nodeCheck) annotations() {
	if e := n.node.Estimate; !(e.Cost >= 0) || math.IsInf(e.Cost, 0) || e.Rows < 0 || e.Bytes < 0 {
		n.fail(field("estimate"), "bad-field", "use finite numbers that are not negative", "its estimate is impossible")
	}
	if n.node.Meta != nil && !isJSON(n.node.Meta) {
		n.fail(field("meta"), "bad-field", "encode it with encoding/json", "its meta is not JSON")
	}
}

// isJSON also refuses text that is not UTF-8, which encoding/json would change in silence.
func isJSON(raw []byte) bool { return json.Valid(raw) && utf8.Valid(raw) }

// sharesSchema reports whether a schema is the first parent's own.
func (n *nodeCheck) sharesSchema(schema Schema) bool {
	return len(n.in) > 0 && identical(schema, n.in[0])
}

func identical(a, b Schema) bool { return len(a) > 0 && len(a) == len(b) && &a[0] == &b[0] }

// columnNames checks the columns that the node gives, and reports whether they are in order.
func (n *nodeCheck) columnNames(schema Schema) (ok bool) {
	if n.sharesSchema(schema) {
		return true // The parent's was checked.
	}
	ok = true
	fail := func(i int, code, fix, format string, args ...any) {
		ok = false
		n.fail(n.columnPlace(schema, i), code, fix, format, args...)
	}
	if len(schema) > maxColumns {
		fail(maxColumns, "too-many-columns", "split the table", "it gives %d columns, and the limit is %d", len(schema), maxColumns)
	}
	seen := make(map[string]bool, len(schema))
	for i, c := range schema {
		switch {
		case c.Name == "":
			fail(i, "bad-field", "name every column", "a column has no name")
		case seen[c.Name]:
			const fix = "rename one of them, in a select before it or by a join's right_prefix if need be"
			fail(i, "duplicate-column", fix, "it gives two columns named %q", c.Name)
		case !c.Type.valid():
			fail(i, "bad-field", typeFix, "column %q has no valid type", c.Name)
		}
		seen[c.Name] = true
	}
	return ok
}

// columnPlace returns where the node's i'th column is declared, or else the last expression of its name is, if either is.
func (n *nodeCheck) columnPlace(schema Schema, i int) Place {
	if n.declares {
		return Place{Field: "schema", Index: i}
	}
	for _, item := range slices.Backward(n.facts[n.at].parsed.Parsed().Columns) {
		if item.Name == schema[i].Name {
			return placeOf(item)
		}
	}
	return Place{}
}

// scopeOf returns the scope of expressions over a schema.
func (n *nodeCheck) scopeOf(schema Schema) expr.Scope {
	if !identical(schema, n.scoped) {
		n.scoped = schema
		n.lastScope = n.scope
		n.lastScope.Columns = fieldsOf(schema)
		n.lastScope.Positions = positionsOf(schema)
	}
	return n.lastScope
}

// ok reports a fault in an expression, if err is one.
func (n *nodeCheck) ok(item expr.Item, err error) bool {
	fault, isFault := errors.AsType[*expr.Error](err)
	if !isFault {
		return true
	}
	text, at := item.Text, Place{Field: item.Field, Index: item.Index, Start: fault.Start, End: fault.End}
	if runes := []rune(text); len(runes) > 80 {
		text = string(runes[:80]) + "..."
	}
	message := fmt.Sprintf("%s, in `%s`", fault.Message, strings.Join(strings.Fields(text), " "))
	switch {
	case fault.Kind == expr.Syntax:
		n.fail(at, "bad-expression", fault.Fix, "%s", message)
	case fault.Kind == expr.UnknownName:
		n.fail(at, "unknown-name", fault.Fix, "%s", message)
	case fault.Kind == expr.Mismatch:
		n.fail(at, "type-mismatch", fault.Fix, "%s", message)
	case !n.blind:
		n.fail(at, "unknown-column", fault.Fix, "%s", message)
	}
	return false
}

func (n *nodeCheck) conditions(items []expr.Item) { n.conditionsOn(n.in[0], items) }

func (n *nodeCheck) conditionsOn(columns Schema, items []expr.Item) {
	for _, item := range items {
		if n.meter.Stopped() {
			return
		}
		checked, err := n.scopeOf(columns).CheckCondition(item.Expr)
		if n.ok(item, err) {
			n.countChecked(checked)
		}
	}
}
