package graph

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Aggregate gives a row for each group of its parent's rows: window_start and
// window_end if it has a Window, then the keys, then the Columns.
type Aggregate struct {
	// By lists the key columns. With none, all rows are one group.
	By []string `json:"by,omitempty"`
	// Columns are each "function(expression) AS name".
	Columns []string `json:"columns,omitempty"`
	Window  *Window  `json:"window,omitempty"`
	// Phase, unless empty, makes this one part of an aggregate that is split between pipelines.
	Phase Phase `json:"phase,omitempty"`
	// Of gives a Merge the columns that the Partial read, where that is in another
	// pipeline. They settle the type of a sum, min, max, min_by or max_by.
	Of Schema `json:"of,omitempty"`
}

// Phase is a part of an [Aggregate].
type Phase string

// The phases.
const (
	// Partial gives each column's state, as versioned text, in place of its result.
	Partial Phase = "partial"
	// Merge finishes the rows of Partials that have the same By, Columns and Window.
	Merge Phase = "merge"
	// Combine makes one row of the Partials' rows of each group, which is still for a Merge to finish.
	// It has no Window: put the windows' bounds in By.
	Combine Phase = "combine"
)

// takesStates reports whether the parent of an aggregate in this phase gives states, and not rows.
func (p Phase) takesStates() bool { return p == Merge || p == Combine }

// Name returns "aggregate".
func (Aggregate) Name() string { return "aggregate" }

func (op Aggregate) mapText(m textMap) Op {
	op.Columns = mapList("columns", op.Columns, m.column)
	return op
}

func (op Aggregate) canonical() Op {
	if op.Window != nil && op.Window.Slide == op.Window.Size {
		w := *op.Window
		w.Slide = 0
		op.Window = &w
	}
	return op
}

type aggregateOp struct {
	declared Aggregate
	expressions
}

func (op Aggregate) with(x expressions) parsed { return aggregateOp{declared: op, expressions: x} }

func (aggregateOp) Parents() (least, most int) { return 1, 1 }

func (op aggregateOp) Features() []string {
	if w := op.declared.Window; w != nil && w.Unit != "" {
		return []string{"window unit"}
	}
	if op.declared.Phase == Combine {
		return []string{operator.CombineFeature}
	}
	return nil
}

func (op aggregateOp) check(n *nodeCheck) Schema {
	d := op.declared
	oneOf(n, d.Phase, "phase", Partial, Merge, Combine)
	if d.Phase == Combine && d.Window != nil {
		n.fail(field("window"), "bad-field", `put "window_start" and "window_end" in by`, "the phase combine has no window")
		return nil
	}
	if len(d.By) == 0 && len(d.Columns) == 0 && d.Window == nil {
		n.fail(field("columns"), "bad-field", `give it keys in "by", or columns such as "count(*) AS n"`, "it gives nothing")
	}
	if d.Of != nil && d.Phase != Merge {
		n.fail(field("of"), "bad-field", "remove it", `only a merge has "of"`)
	}
	if n.tooMany(len(d.Columns), "columns") || !n.affordSearches(len(d.Columns), len(n.in[0])+len(d.By)) {
		return nil
	}
	var schema Schema
	if d.Window != nil {
		n.window(*d.Window, d.Phase)
		schema = Schema{{WindowStart, Timestamp()}, {WindowEnd, Timestamp()}}
	}
	keys := n.columns(n.in[0], d.By, "by")
	schema = append(schema, keys...)
	known := len(keys) == len(d.By) && len(op.Columns) == len(d.Columns)
	for _, item := range op.Columns {
		if n.meter.Stopped() {
			return nil
		}
		c, ok := n.aggregateColumn(d, item)
		schema, known = append(schema, c), known && ok
	}
	if !known {
		return nil
	}
	return schema
}

func (n *nodeCheck) aggregateColumn(op Aggregate, item expr.Item) (Column, bool) {
	var call *expr.Aggregate
	var err error
	if op.Phase.takesStates() {
		call, err = n.mergeCall(op, item)
	} else {
		call, err = n.scopeOf(n.in[0]).CheckAggregate(item.Expr)
	}
	if !n.ok(item, err) {
		return Column{}, false
	}
	for _, arg := range call.Args {
		n.countChecked(arg)
	}
	if sessions := op.Window != nil && op.Window.Gap > 0; !call.Mergeable && (op.Phase != "" || sessions && call.Host) {
		n.fail(placeOf(item), "not-mergeable", "use a mergeable function (approx_quantile for a median), or drop the phase or the sessions",
			"the states of %s cannot be merged, as phases and sessions need", call.Func)
	}
	if op.Phase == Partial || op.Phase == Combine {
		return Column{item.Name, String()}, true
	}
	return Column{item.Name, Type(call.Type)}, true
}

// mergeCall types a column of a merge, whose own parent holds only states.
func (n *nodeCheck) mergeCall(op Aggregate, item expr.Item) (*expr.Aggregate, error) {
	call, err := n.scope.CheckMerge(item.Expr, nil)
	if err != nil {
		return nil, err
	}
	if c, ok := n.column(n.in[0], item.Name, placeOf(item), "columns"); ok && c.Type != String() {
		n.fail(placeOf(item), "type-mismatch", "declare it as a string", "the states in %q are text, not %s", c.Name, c.Type)
	}
	if op.Phase == Combine { // It gives states again, whatever their types.
		return call, nil
	}
	of := op.Of
	if of == nil && call.TypedByArgument {
		of = n.partialRead()
	}
	switch {
	case !call.TypedByArgument:
	case of != nil:
		n.names = max(n.names, len(of)*meter.Insert) // A fault searches these too.
		return n.scopeOf(of).CheckAggregate(item.Expr)
	case !n.blind:
		n.say(Warning, placeOf(item), "assumed-type", `list the columns that the partial phase read in "of"`,
			"column %q is taken to be an int64, and the job fails if its states are of another type", item.Name)
	}
	return call, nil
}

// partialRead returns the columns that a partial phase upstream read, if there is one.
func (n *nodeCheck) partialRead() Schema {
	for at := n.at; !n.blind && len(n.Parents(at)) > 0; {
		if !n.meter.Add(meter.Work, meter.Lookup/4) {
			break
		}
		at = n.Parents(at)[0]
		if op, ok := n.nodes[at].Op.(Aggregate); ok && op.Phase == Partial {
			return n.Schema(n.Parents(at)[0])
		}
	}
	return nil
}

func (aggregateOp) GivesAll() bool { return false }

func (op aggregateOp) Reads(_ int, _, gives Schema) (names []string, all bool) {
	d := op.declared
	names = slices.Clone(d.By)
	if d.Window != nil && d.Phase == Merge {
		names = append(names, WindowStart, WindowEnd)
	} else if d.Window != nil {
		names = append(names, d.Window.Column)
	}
	for _, item := range op.Columns {
		switch {
		case gives.Index(item.Name) < 0:
		case d.Phase.takesStates():
			names = append(names, item.Name)
		default:
			names = item.Expr.Columns(names)
		}
	}
	return names, false
}

func (op aggregateOp) Origins(k int, parent, gives Schema) (direct, indirect []string) {
	d := op.declared
	indirect, _ = op.Reads(k, parent, nil)
	direct = gives.only(d.By).Names()
	if bounds := gives.only([]string{WindowStart, WindowEnd}).Names(); d.Window != nil && d.Phase == Merge {
		direct = append(direct, bounds...)
	} else if d.Window != nil && len(bounds) > 0 {
		direct = append(direct, d.Window.Column)
	}
	for _, item := range giving(op.Columns, gives) {
		arguments, filter := item.Expr.CallColumns()
		if d.Phase.takesStates() {
			arguments, filter = []string{item.Name}, nil
		}
		direct = append(direct, arguments...)
		indirect = append(indirect, filter...)
	}
	return direct, indirect
}

func (op aggregateOp) Copies(column string) []string { return keeping(op.declared.By, column) }
func (aggregateOp) Sorts() []expr.Order              { return nil }
func (aggregateOp) Stateful() bool                   { return true }
func (op aggregateOp) Key(int) []string              { return op.declared.By }

func (op aggregateOp) Before(_ int, parent Schema, column string) *expr.Expr {
	return byGroup(op.declared.By, parent, column)
}

func (op aggregateOp) Strategies(s step) strategies {
	wanted := func(name string) bool { return s.Unknown || s.Out.Index(name) >= 0 }
	calls, err := op.Calls(s.Scope, op.declared.Phase.takesStates(), wanted)
	allowed := strategies{
		Rollup:  operator.Choice{Safe: err == nil},
		Whole:   "an aggregate with no key needs all rows together",
		Partial: op.declared.Phase == Partial || op.declared.Phase == Combine,
	}
	for _, call := range calls {
		if !call.Mergeable {
			allowed.Rollup = operator.Choice{Why: call.Func + " cannot be computed in parts"}
		}
	}
	if !s.Unknown {
		allowed.States = new(op.states(s.In[0], calls))
	}
	return allowed
}

// states returns the columns in which its groups cross between shards and are saved: the
// bounds of a slice of time if it has a window, the keys, and then each call's state.
func (op aggregateOp) states(in Schema, calls []operator.Call) (schema Schema) {
	if op.declared.Window != nil {
		schema = Schema{{WindowStart, Timestamp()}, {WindowEnd, Timestamp()}}
	}
	schema = append(schema, in.pick(op.declared.By)...)
	for _, call := range calls {
		fields := call.State
		if op.declared.Phase.takesStates() { // Its states say their own types, and stay as text.
			fields = []value.Field{{Name: "state", Type: value.Of(value.String)}}
		}
		for _, f := range fields {
			name := call.Name + "." + f.Name
			for schema.Index(name) >= 0 {
				name += "'"
			}
			schema = append(schema, Column{name, Type(f.Type)})
		}
	}
	return schema
}

// closedBy returns the column whose watermark closes a window.
func (op aggregateOp) closedBy() string {
	switch d := op.declared; {
	case d.Phase != Merge:
		return d.Window.Column
	case d.Window.Gap > 0:
		return WindowStart
	}
	return WindowEnd
}

func (op aggregateOp) Watermarks(t operator.Timeline) {
	t.Give(WindowStart)
	t.Give(WindowEnd)
	switch {
	case op.declared.Window == nil:
		t.Endless("give it a window, or make its input static", "with no window it would never emit")
	case op.declared.Phase == Merge && !t.Has(0, WindowEnd):
		t.Require(0, WindowStart)
	default:
		t.Require(0, op.closedBy())
	}
}

func (op aggregateOp) Retention(step) operator.Retention {
	w := op.declared.Window
	if w == nil {
		return operator.Retention{Saved: true}
	}
	return operator.Retention{Saved: true, Until: []string{op.closedBy()}, Span: w.longest()}
}

func (op aggregateOp) Digest(s step, t operator.Tracer, in []digest) (digest, []operator.Columns) {
	d := op.declared.canonical().(Aggregate)
	keys := d.By
	if d.Window != nil {
		keys = append(slices.Clip(keys), d.Window.Column)
		if d.Phase == Merge {
			keys = append(keys, WindowStart, WindowEnd)
		}
	}
	calls := operator.Columns{}
	for _, item := range op.Columns {
		switch {
		case s.Out.Index(item.Name) < 0:
		case d.Phase.takesStates():
			calls[item.Name] = t.Hash(item.Expr.String(), in[0].Columns[item.Name])
		default:
			calls[item.Name] = t.Expression(item.Expr, in[0])
		}
	}
	out := digest{Rows: t.Hash("aggregate", d.By, d.Window, d.Phase, in[0].Rows, in[0].Columns.Of(keys)), Columns: operator.Columns{}}
	for _, c := range s.Out {
		out.Columns[c.Name] = t.Hash(out.Rows, c.Name, calls[c.Name])
	}
	return out, []operator.Columns{calls}
}
