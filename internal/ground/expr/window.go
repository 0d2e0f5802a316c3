package expr

import (
	"math"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// The functions that only an over node has.
const (
	RowNumber = "row_number"
	Rank      = "rank"
	DenseRank = "dense_rank"
	Lag       = "lag"
	Lead      = "lead"
)

// WindowFunctions describes those.
func WindowFunctions() []Builtin {
	return []Builtin{
		{Name: RowNumber, Help: "the row's number in its group, from 1"},
		{Name: Rank, Help: "the number of the first row that ties with this one"},
		{Name: DenseRank, Help: "the rank, with no gaps after ties"},
		{Name: Lag, Args: "x[, offset]", Help: "the x of the row before, or of so many before"},
		{Name: Lead, Args: "x[, offset]", Help: "the x of the row after, or of so many after"},
	}
}

// WindowCall is a checked column of an over node.
type WindowCall struct {
	// Aggregate is nil for the other functions.
	Aggregate *Aggregate
	Func      string
	Args      []*Expr
	Type      value.Type
	// Offset is how many rows lag looks back, or lead ahead.
	Offset int
}

// windowFunction returns the name of the function that a parsed column calls, if that is one of an over node's own.
func (s Scope) windowFunction(e *Expr) string {
	if e == nil || e.Op != Call {
		return ""
	}
	_, hidden := s.Functions[e.Name]
	switch e.Name {
	case RowNumber, Rank, DenseRank, Lag, Lead:
		if !hidden {
			return e.Name
		}
	}
	return ""
}

// CheckWindowCall checks a parsed column of an over node.
func (s Scope) CheckWindowCall(e *Expr) (WindowCall, error) {
	call, err := s.checkWindowCall(e)
	return call, e.blame(err)
}

func (s Scope) checkWindowCall(e *Expr) (WindowCall, error) {
	if call, condition := unfiltered(e); condition != nil && s.windowFunction(call) != "" {
		return WindowCall{}, fault(Mismatch, "filter the rows before, or remove it", "%s takes no FILTER", call.Name)
	}
	name := s.windowFunction(e)
	if name == "" {
		a, err := s.CheckAggregate(e)
		if err != nil {
			return WindowCall{}, err
		}
		return WindowCall{Aggregate: a, Func: a.Func, Args: a.Args, Type: a.Type}, nil
	}
	args, err := s.checkAll(e.Args)
	c := &call{name: name, args: args, err: err}
	if e.distinct {
		c.fail("remove it", "it does not take DISTINCT")
	}
	if name != Lag && name != Lead {
		c.count(0, 0)
		return WindowCall{Func: name, Type: value.Of(value.Int64)}, c.err
	}
	if len(args) > 2 {
		c.fail("for a default, write CASE WHEN n > offset THEN ... in a select after this, where n is a row_number()", "it takes only a value and an offset")
	}
	if !c.count(1, 2) {
		return WindowCall{}, c.err
	}
	offset, known := c.constant(1, "offset")
	if !known {
		offset.Int = 1
	}
	if len(args) == 2 && (args[1].Type.Kind() != value.Int64 || offset.Int < 0 || offset.Int > math.MaxInt32) {
		c.fail("write a whole number from 0", "its offset is impossible")
	}
	x := settle(args[0], value.Of(value.Int64))
	return WindowCall{Func: name, Args: []*Expr{x}, Type: x.Type, Offset: int(offset.Int)}, c.err
}

// BreaksTies reports whether a parsed column of an over node can tell apart rows that tie in its order.
// An aggregate can if its frame counts rows. A host's function that hides one of ours is taken for that.
func BreaksTies(e *Expr, frameCountsRows bool) bool {
	switch e.Name {
	case RowNumber, Lag, Lead:
		return true
	}
	return frameCountsRows
}
