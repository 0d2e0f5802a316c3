// Package expr is the expression language: SQL's scalar expressions and aggregate
// calls. It parses text, prints it in canonical form and checks types. Evaluating
// is left to the runners.
package expr

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// MaxDepth is how deep an expression may nest. A chain of one of AND and OR counts once.
const MaxDepth = 1000

// Op is what an expression does.
type Op string

// The operations of a checked expression.
const (
	Column  Op = "column"  // Name
	Literal Op = "literal" // Value
	Param   Op = "param"   // Name; gone once parameters are bound

	// Arithmetic is on two float64s, or on two exact numbers of any scales. Div is
	// only on float64s.
	Neg Op = "neg"
	Add Op = "+"
	Sub Op = "-"
	Mul Op = "*"
	Div Op = "/"
	Mod Op = "%"

	Shift  Op = "shift" // a timestamp, moved by Value.Int microseconds
	Concat Op = "||"

	// Comparison is of two values of one type, or two exact numbers of any scales.
	Eq Op = "="
	Ne Op = "<>"
	Lt Op = "<"
	Le Op = "<="
	Gt Op = ">"
	Ge Op = ">="

	// And and Or take two or more operands, and stop at the first that settles them.
	And    Op = "AND"
	Or     Op = "OR"
	Not    Op = "NOT"
	IsNull Op = "IS NULL"
	In     Op = "IN"   // a value, then literals of its kind and scale, none NULL
	Like   Op = "LIKE" // text and pattern; % is any run, _ one character, and there is no escape

	Case    Op = "CASE" // condition, result, condition, result, ..., otherwise
	Cast    Op = "CAST" // to Type
	TryCast Op = "TRY_CAST"
	Call    Op = "call" // the built-in function Name
	Host    Op = "host" // the host's function Name
)

// These occur only before checking.
const (
	number   Op = "number"   // a literal with a point, as Name
	interval Op = "interval" // Value.Int microseconds
	between  Op = "BETWEEN"
	caseOf   Op = "CASE OF" // operand, value, result, ..., otherwise
	star     Op = "star"
	iLike    Op = "ILIKE" // Like and it may have a third operand, an escape
	differs  Op = "IS DISTINCT FROM"
	filtered Op = "FILTER" // a call of an aggregate, and a condition
)

// Expr is an expression. Before checking only literals and casts have a Type.
// A checked expression may share subtrees, and must not be changed.
type Expr struct {
	Op       Op
	Type     value.Type
	Args     []*Expr
	Name     string
	Value    value.Scalar
	Zone     string // that a checked call names, if any
	Operand  *Expr  // what a checked AND, OR or CASE repeats in its Args, if it was a shorthand; the first of them computes it
	distinct bool

	// start and end are the bytes of the text that a parsed one was read from.
	start, end int32

	depth    int
	size     int  // nodes, with shared subtrees counted each time
	volatile bool // it calls a volatile function
	soft     bool // a float64 made only of literals, which is exact beside a decimal

	exact       *Expr // what exactly has made of a soft one, which may be compared many times
	patternSize int
}

func node(op Op, t value.Type, args ...*Expr) *Expr {
	e := &Expr{Op: op, Type: t, Args: args, depth: 1, size: 1}
	for _, a := range args {
		e.depth, e.size, e.volatile = max(e.depth, a.depth+1), e.size+a.size, e.volatile || a.volatile
	}
	return e
}

func named(op Op, name string, t value.Type, args ...*Expr) *Expr {
	e := node(op, t, args...)
	e.Name = name
	return e
}

func literal(t value.Type, v value.Scalar) *Expr {
	e := node(Literal, t)
	e.Value = v
	return e
}

func null(t value.Type) *Expr { return literal(t, value.Scalar{Null: true}) }

// Walk calls visit for e and for each expression inside it.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, a := range e.Args {
		a.Walk(visit)
	}
}

// Feature names what e itself, unchecked, uses that the first release lacked, or is "". Hosts' functions are not told apart.
func (e *Expr) Feature() string {
	switch {
	case e.Op == Call && !IsTaken(e.Name):
		return "function " + e.Name
	case e.Op == iLike, e.Op == differs, e.Op == filtered:
		return "syntax " + string(e.Op)
	case e.Op == Like && len(e.Args) > 2:
		return "syntax ESCAPE"
	}
	return ""
}

// Columns appends the columns that e reads, if names lacks them.
func (e *Expr) Columns(names []string) []string {
	given := names
	seen := map[string]bool{}
	e.Walk(func(x *Expr) {
		if x.Op != Column || seen[x.Name] {
			return
		}
		seen[x.Name] = true
		if !slices.Contains(given, x.Name) {
			names = append(names, x.Name)
		}
	})
	return names
}

// Bind returns an unchecked expression with each parameter replaced by its value.
func (e *Expr) Bind(lookup func(name string) (value.Type, value.Scalar)) *Expr {
	if e.Op == Param {
		t, v := lookup(e.Name)
		if k := t.Kind(); k == value.Float64 || k == value.Decimal { // These have no literal of their own.
			return node(Cast, t, literal(value.Of(value.String), value.Scalar{Text: value.Format(v, t)}))
		}
		return literal(t, v)
	}
	bound := *e
	bound.Args = make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		bound.Args[i] = a.Bind(lookup)
	}
	return &bound
}

// Error is a fault in an expression.
type Error struct {
	Kind         ErrorKind
	Message, Fix string
	// Start and End are the bytes of the text that are at fault.
	Start, End int

	placed bool
}

// blame gives a fault the place of a parsed expression, unless one inside that has been blamed.
func (e *Expr) blame(err error) error {
	if fault, ok := errors.AsType[*Error](err); ok && !fault.placed && e != nil {
		fault.Start, fault.End, fault.placed = int(e.start), int(e.end), true
	}
	return err
}

// ErrorKind sorts faults for diagnostics' codes.
type ErrorKind int

// The kinds of fault.
const (
	Syntax ErrorKind = iota
	UnknownColumn
	UnknownName
	Mismatch
)

func (e *Error) Error() string { return e.Message + "; " + e.Fix }

func fault(kind ErrorKind, fix, format string, args ...any) error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...), Fix: fix}
}
