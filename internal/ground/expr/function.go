package expr

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// call is one that is being checked. It keeps the first fault.
type call struct {
	name string
	args []*Expr
	err  error

	patterns *Patterns
}

func (c *call) fail(fix, format string, args ...any) {
	if c.err == nil {
		c.err = fault(Mismatch, fix, c.name+": "+format, args...)
	}
}

// count reports whether there are between least and most arguments.
func (c *call) count(least, most int) bool {
	if n := len(c.args); n < least || n > most {
		want := phrase.Count(least, "argument")
		if most > least {
			want = fmt.Sprintf("%d or %d arguments", least, most)
		}
		c.fail("give it "+want, "it is given %s", phrase.Count(n, "argument"))
	}
	return c.err == nil
}

// takes widens the arguments to the kinds, of which the last few are optional.
func (c *call) takes(optional int, kinds ...value.Kind) bool {
	for i := 0; c.count(len(kinds)-optional, len(kinds)) && i < len(c.args); i++ {
		c.args[i], c.err = as(c.args[i], kinds[i], fmt.Sprintf("argument %d of %s", i+1, c.name))
	}
	return c.err == nil
}

// number returns the type of the first argument, which must be a number.
func (c *call) number() value.Type {
	c.args[0] = settle(c.args[0], value.Of(value.Int64))
	if !c.args[0].Type.Numeric() {
		c.fail("convert it with CAST", "it needs a number, not %s", c.args[0].Type)
	}
	return c.args[0].Type
}

// constant returns argument i, which must be a literal or a parameter, if its value is known yet.
func (c *call) constant(i int, what string) (v value.Scalar, known bool) {
	if c.err != nil || i >= len(c.args) || c.args[i].Op == Param {
		return v, false
	}
	if c.args[i].Op != Literal || c.args[i].Value.Null {
		c.fail("write it as a literal", "the %s must be the same for every row", what)
		return v, false
	}
	return c.args[i].Value, true
}

func (c *call) result(t value.Type) (*Expr, error) {
	if c.err != nil {
		return nil, c.err
	}
	return named(Call, c.name, t, c.args...), nil
}

func (s Scope) call(name string, args []*Expr) (*Expr, error) {
	c := &call{name: name, args: args, patterns: s.Patterns}
	if f, declared := s.Functions[name]; declared {
		return c.host(f)
	}
	if b, ok := find(scalars(), name); ok {
		return b.check(c)
	}
	known := slices.Concat(slices.Sorted(slices.Values(names(Catalogue()))), slices.Sorted(maps.Keys(s.Functions)))
	return nil, fault(UnknownName, cmp.Or(instead(name), suggest.Fix(name, "functions", known)), "unknown function %q", name)
}

// gives checks a function whose arguments and result have fixed kinds. The last few arguments may be optional.
func gives(result value.Kind, optional int, kinds ...value.Kind) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		c.takes(optional, kinds...)
		return c.result(value.Of(result))
	}
}

// choosing checks a function that gives one of its arguments.
func choosing(c *call) (*Expr, error) {
	if !c.count(1, max(len(c.args), 2)) {
		return nil, c.err
	}
	t, err := unify(c.name, c.args)
	if err == nil && t.Kind() == value.Unknown {
		return null(t), nil
	}
	c.err = err
	return c.result(t)
}

func nullIf(c *call) (*Expr, error) {
	if !c.count(2, 2) {
		return nil, c.err
	}
	return choiceOf(c.args[0], []*Expr{c.args[1], null(value.Type{}), c.args[0]})
}

// sameNumber checks a function that gives a number of its one argument's type.
func sameNumber(c *call) (*Expr, error) {
	if !c.count(1, 1) {
		return nil, c.err
	}
	return c.result(c.number())
}

func (c *call) host(f Function) (*Expr, error) {
	for i := 0; c.count(len(f.Args), len(f.Args)) && i < len(c.args); i++ {
		widened, ok := widen(c.args[i], f.Args[i])
		if !ok {
			c.fail("convert it with CAST", "argument %d must be %s, not %s", i+1, f.Args[i], c.args[i].Type)
		}
		c.args[i] = widened
	}
	e, err := c.result(f.Result)
	if err == nil {
		e.Op, e.volatile = Host, e.volatile || f.Volatile
	}
	return e, err
}

// rounding checks floor, ceil and trunc, and round, which may have a second argument. Only a float64 is left to round itself.
func rounding(most int) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		if !c.count(1, most) {
			return nil, c.err
		}
		t, places := c.number(), 0
		if len(c.args) == 2 {
			places = c.places(1, mostDigits(c.args))
		}
		rounded := decimal(t.Precision()-t.Scale()+1, places, mostDigits(c.args))
		switch {
		case c.err != nil || t.Kind() == value.Float64:
			return c.result(t)
		case places >= t.Scale():
			return c.args[0], nil
		case c.name == "round":
			return node(Cast, rounded, c.args[0]), nil
		}
		return c.result(rounded)
	}
}

// sign gives an int64, whatever the number.
func sign(c *call) (*Expr, error) {
	_, _ = sameNumber(c) // The call keeps the fault.
	return c.result(value.Of(value.Int64))
}

// divide checks a quotient of exact numbers, whose scale is the third argument.
func divide(c *call) (*Expr, error) {
	if !c.count(3, 3) {
		return nil, c.err
	}
	widest := value.DecimalOf(mostDigits(c.args), 0)
	for i, a := range c.args[:2] {
		c.args[i] = exactlyFor(settle(a, value.Of(value.Int64)), widest)
		if t := c.args[i].Type; !t.Exact() {
			c.fail("convert it with CAST, or write round(a / b, digits) for a float", "it needs an int64 or a decimal, not %s", t)
		}
	}
	scale := c.places(2, widest.Precision())
	return c.result(value.DecimalOf(widest.Precision(), scale))
}

// places returns argument i, a count of digits after the point, which settles a type and so must be a literal.
func (c *call) places(i, most int) int {
	n := c.args[i]
	fix := fmt.Sprintf("write a whole number from 0 to %d", most)
	switch {
	case n.Op != Literal || n.Type.Kind() != value.Int64 || n.Value.Null:
		c.fail(fix, "the count of digits must be a literal")
	case n.Value.Int < 0 || n.Value.Int > value.MaxWidePrecision:
		c.fail(fix, "the count of digits is impossible")
	case n.Value.Int > int64(most):
		c.fail(fix+", or first CAST the number to a decimal of over 18 digits", "the count of digits is too large")
	}
	return int(n.Value.Int)
}

// patterned adds to a check that of a pattern, the second argument, and of any group of it, the third.
func patterned(check func(*call) (*Expr, error)) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		e, _ := check(c) // The call keeps the fault.
		size, groups, known := c.pattern()
		group, _ := c.constant(2, "group")
		if known && (group.Int < 0 || group.Int > int64(groups)) {
			c.fail("use 0 for the whole match", "the pattern has no group %d", group.Int)
		}
		if c.err == nil {
			e.patternSize = size
		}
		return e, c.err
	}
}

// pattern checks the second argument, and measures it if it is known yet.
func (c *call) pattern() (size, groups int, known bool) {
	pattern, known := c.constant(1, "pattern")
	if !known {
		return 0, 0, false
	}
	size, groups, err := c.patterns.measure(pattern.Text)
	if err != nil {
		c.fail("patterns are RE2's, as in Go's regexp", "%v", err)
	}
	return size, groups, err == nil
}
