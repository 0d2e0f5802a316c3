package graph

import (
	"cmp"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxOverlap is the most sliding windows that one row may be in.
const maxOverlap = 10_000

func (n *nodeCheck) aggregate(op Aggregate) Schema {
	oneOf(n, op.Phase, "phase", Partial, Merge)
	if len(op.By) == 0 && len(op.Columns) == 0 && op.Window == nil {
		n.fail("bad-field", `give it keys in "by", or columns such as "count(*) AS n"`, "it gives nothing")
	}
	if op.Of != nil && op.Phase != Merge {
		n.fail("bad-field", "remove it", `only a merge has "of"`)
	}
	if n.tooMany(len(op.Columns), "columns") {
		return nil
	}
	var schema Schema
	if op.Window != nil {
		n.window(*op.Window, op.Phase)
		schema = Schema{{WindowStart, Timestamp()}, {WindowEnd, Timestamp()}}
	}
	keys := n.columns(n.in[0], op.By, "by")
	schema = append(schema, keys...)
	known := len(keys) == len(op.By)
	for _, text := range op.Columns {
		c, ok := n.aggregateColumn(op, text)
		schema, known = append(schema, c), known && ok
	}
	if !known {
		return nil
	}
	return schema
}

func (n *nodeCheck) aggregateColumn(op Aggregate, text string) (Column, bool) {
	item, err := expr.ParseItem(text)
	if !n.ok(text, err) {
		return Column{}, false
	}
	var call *expr.Aggregate
	if op.Phase == Merge {
		call, err = n.mergeCall(op, item)
	} else {
		call, err = n.scopeOf(n.in[0]).CheckAggregate(item.Expr)
	}
	if !n.ok(text, err) {
		return Column{}, false
	}
	if sessions := op.Window != nil && op.Window.Gap > 0; !call.Mergeable && (op.Phase != "" || sessions && call.Host) {
		n.fail("not-mergeable", "use a mergeable function (approx_quantile for a median), or drop the phase or the sessions",
			"the states of %s cannot be merged, as phases and sessions need", call.Func)
	}
	if op.Phase == Partial {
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
	if c, ok := n.column(n.in[0], item.Name, "columns"); ok && c.Type != String() {
		n.fail("type-mismatch", "declare it as a string", "the states in %q are text, not %s", c.Name, c.Type)
	}
	of := op.Of
	if of == nil && call.TypedByArgument {
		of = n.partialRead()
	}
	switch {
	case !call.TypedByArgument:
	case of != nil:
		return n.scopeOf(of).CheckAggregate(item.Expr)
	case !n.blind:
		n.say(Warning, "assumed-type", `list the columns that the partial phase read in "of"`,
			"column %q is taken to be an int64, and the job fails if its states are of another type", item.Name)
	}
	return call, nil
}

// partialRead returns the columns that a partial phase upstream read, if there is one.
func (n *nodeCheck) partialRead() Schema {
	for at := n.at; !n.blind && len(n.Parents(at)) > 0; {
		at = n.Parents(at)[0]
		if op, ok := n.nodes[at].Op.(Aggregate); ok && op.Phase == Partial {
			return n.Schema(n.Parents(at)[0])
		}
	}
	return nil
}

func (n *nodeCheck) window(w Window, phase Phase) {
	if phase == Merge {
		n.timeColumn(n.in[0], WindowStart, "a windowed merge")
		n.timeColumn(n.in[0], WindowEnd, "a windowed merge")
	} else {
		n.timeColumn(n.in[0], w.Column, "window")
	}
	n.duration(w.Size, "size")
	n.duration(w.Slide, "slide")
	n.duration(w.Gap, "gap")
	switch slide := cmp.Or(w.Slide, w.Size); {
	case min(w.Size, w.Slide, w.Gap) < 0:
	case w.Gap > 0 && (slide > 0 || w.Zone != ""), w.Gap == 0 && w.Size == 0:
		n.fail("bad-window", "give it a size (with a slide or a zone if need be), or else only a gap", "its window is neither of one size nor a session")
	case w.Gap > 0:
	case slide > w.Size:
		n.fail("bad-window", "make the slide at most the size", "its windows leave gaps, and would drop the rows in them")
	case w.Size/slide > maxOverlap:
		n.fail("bad-window", "use a longer slide", "each row would be in over %d windows", maxOverlap)
	case w.Zone != "" && !expr.IsZone(w.Zone):
		n.fail("bad-window", `use a name such as "Europe/Berlin"`, "%q is not a time zone", w.Zone)
	case w.Zone != "" && (w.Size%value.Day != 0 || slide%value.Day != 0):
		n.fail("bad-window", "remove the zone, or use whole days", "only windows of whole days have a zone")
	}
}
