package expr

import (
	"math"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// settle gives a bare NULL the type t, and leaves anything else alone.
func settle(e *Expr, t value.Type) *Expr {
	if e.Type.Kind() == value.Unknown {
		return null(t)
	}
	return e
}

// widen converts e to t where no CAST need be written: a number to a float64 or
// to a decimal that keeps its digits, a date to a timestamp, and a literal string
// to a time. It reports whether it could.
func widen(e *Expr, t value.Type) (*Expr, bool) {
	from := e.Type
	if t.Kind() == value.Decimal {
		e = exactlyFor(e, t)
		from = e.Type
	}
	switch {
	case from == t:
		return e, true
	case from.Kind() == value.Unknown:
		return null(t), true
	case e.Op == Literal && from.Kind() == value.String && t.Temporal() && !e.Value.Null:
		v, err := value.Parse([]byte(e.Value.Text), t)
		return literal(t, v), err == nil
	case from.Exact() && t.Kind() == value.Float64,
		from.Exact() && t.Kind() == value.Decimal && from.Scale() <= t.Scale(),
		from.Kind() == value.Date && t.Kind() == value.Timestamp:
		return cast(e, t), true
	}
	return e, false
}

// cast converts e. A literal whose text is also a value of t stays a literal.
func cast(e *Expr, t value.Type) *Expr {
	if e.Type == t {
		return e
	}
	if e.Op == Literal && e.Value.Null {
		return null(t)
	}
	if e.Op == Literal && e.Type.Kind() != value.Float64 {
		if v, err := value.Parse([]byte(value.Format(e.Value, e.Type)), t); err == nil {
			folded := literal(t, v)
			if e.Type.Kind() == value.Int64 && t.Kind() == value.Float64 {
				folded.Name = value.Format(e.Value, e.Type)
			}
			return folded
		}
	}
	return node(Cast, t, e)
}

// as widens e to the type of a kind; role says what e is, for the error.
func as(e *Expr, k value.Kind, role string) (*Expr, error) {
	if widened, ok := widen(e, value.Of(k)); ok {
		return widened, nil
	}
	fix := "convert it with CAST(... AS " + k.String() + ")"
	if k == value.Bool {
		fix = "compare it with something"
	}
	return nil, fault(Mismatch, fix, "%s must be %s, not %s", role, k, e.Type)
}

func explicitCast(op Op, e *Expr, t value.Type) (*Expr, error) {
	if t.Kind() == value.Decimal {
		e = exactlyFor(e, t)
	}
	from := settle(e, t).Type
	pair := func(a, b value.Kind) bool {
		return from.Kind() == a && t.Kind() == b || from.Kind() == b && t.Kind() == a
	}
	switch {
	case from == t, from.Kind() == value.String, t.Kind() == value.String,
		from.Numeric() && t.Numeric(), pair(value.Bool, value.Int64), pair(value.Date, value.Timestamp):
	case from.Numeric() && t.Temporal(), from.Temporal() && t.Numeric():
		return nil, fault(Mismatch, "use from_epoch(n, unit) or to_epoch(t, unit)", "%s cannot be cast to %s", from, t)
	default:
		return nil, fault(Mismatch, "use a CASE or a function that says what you mean", "%s cannot be cast to %s", from, t)
	}
	converted := *cast(e, t)
	if converted.Op == Cast && from != t {
		converted.Op = op
	}
	converted.soft = false
	if converted.Op == Literal { // What was cast to a float is one, even beside a decimal.
		converted.Name = ""
	}
	return &converted, nil
}

// canBeExact reports whether e is made only of number literals.
func canBeExact(e *Expr) bool {
	return e.soft || e.Op == Literal && (e.Name != "" || e.Value.Null)
}

// exactly returns a soft float64 as a decimal, and anything else, or a number
// with too many digits, as it is.
func exactly(e *Expr) *Expr {
	if !e.soft {
		return e
	}
	if e.exact == nil {
		e.exact = e
		if exact, ok := rebuild(e); ok {
			e.exact = exact
		}
	}
	return e.exact
}

// exactlyFor is exactly, for a number that meets a decimal type. If that is wide, a literal may be too.
func exactlyFor(e *Expr, t value.Type) *Expr {
	e = exactly(e)
	if e.soft && e.Op == Literal && t.Wide() {
		if wide, ok := decimalLiteral(e.Name, value.MaxWidePrecision); ok {
			return wide
		}
	}
	return e
}

// decimalLiteral returns a number as the least decimal that holds it, of at most so many digits.
func decimalLiteral(text string, most int) (*Expr, bool) {
	for scale := fractionDigits(text); scale <= most; scale++ {
		if n, err := value.ParseWide([]byte(text), value.DecimalOf(most, scale)); err == nil {
			t := value.DecimalOf(max(len(value.AppendWide(nil, n.Abs(), 0)), scale), scale)
			return literal(t, n.Scalar(t)), true
		}
	}
	return nil, false
}

func rebuild(e *Expr) (*Expr, bool) {
	if e.Op == Literal {
		if e.Value.Null {
			return null(value.Type{}), true
		}
		return decimalLiteral(e.Name, value.MaxPrecision)
	}
	args := make([]*Expr, len(e.Args))
	for i, a := range e.Args {
		ok := true
		args[i] = a
		if a.Type.Kind() == value.Float64 {
			args[i], ok = rebuild(a)
		}
		if !ok {
			return nil, false
		}
	}
	var exact *Expr
	var err error
	if e.Op == Case {
		exact, err = choice(args)
	} else {
		exact, err = arithmetic(e.Op, args...)
	}
	return exact, err == nil
}

// fractionDigits counts the digits after the point of a literal with no exponent.
func fractionDigits(text string) int {
	if _, fraction, _ := strings.Cut(text, "."); !strings.Contains(text, "e") {
		return len(fraction)
	}
	return 0
}

func digits(n int64) int {
	count := 1
	for n /= 10; n != 0; n /= 10 {
		count++
	}
	return count
}

// wholeDigits returns how many digits an exact number may have before its point.
func wholeDigits(e *Expr) int {
	switch {
	case e.Type.Kind() == value.Decimal:
		return e.Type.Precision() - e.Type.Scale()
	case e.Op == Literal:
		return digits(e.Value.Int)
	}
	return digits(math.MaxInt64)
}

// mostDigits returns how many a decimal may have that is made of some values. It is wide only if one of them is.
func mostDigits(args []*Expr) int {
	if slices.ContainsFunc(args, func(a *Expr) bool { return a.Type.Wide() }) {
		return value.MaxWidePrecision
	}
	return value.MaxPrecision
}

func decimal(whole, scale, most int) value.Type {
	return value.DecimalOf(min(max(whole+scale, 1), most), scale)
}

// beside makes soft numbers exact if any of args is a decimal.
func beside(args []*Expr) {
	if slices.ContainsFunc(args, func(a *Expr) bool { return a.Type.Kind() == value.Decimal }) {
		widest := value.DecimalOf(mostDigits(args), 0)
		for i := range args {
			args[i] = exactlyFor(args[i], widest)
		}
	}
}

// unify widens args to one type, and returns it. It is Unknown if all are bare NULLs.
func unify(what string, args []*Expr) (value.Type, error) {
	beside(args)
	var t value.Type
	whole, most := 0, mostDigits(args)
	for _, a := range args {
		if a.Type.Exact() {
			whole = max(whole, wholeDigits(a))
		}
	}
	for _, a := range args {
		switch u := a.Type; {
		case u.Kind() == value.Unknown:
		case t.Exact() && u.Exact() && t != u:
			t = decimal(whole, max(t.Scale(), u.Scale()), most)
		case t.Kind() == value.Unknown, t.Numeric() && u.Kind() == value.Float64,
			t.Kind() == value.String && u.Temporal(), t.Temporal() && u.Kind() == value.Timestamp:
			t = u
		}
	}
	for i, a := range args {
		widened, ok := widen(a, t)
		if !ok {
			return t, fault(Mismatch, "convert one of them with CAST", "%s mixes %s and %s", what, t, a.Type)
		}
		args[i] = widened
	}
	return t, nil
}
