package expr

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func scalarNames() []string {
	return strings.Fields(`abs ceil coalesce date date_diff date_trunc day floor hour length lower month nullif
		regexp_extract regexp_like replace round sha256 split_part sqrt substring trim upper year`)
}

// IsBuiltIn reports whether a function's name is taken.
func IsBuiltIn(name string) bool {
	return slices.Contains(scalarNames(), name) || slices.Contains(aggregateNames(), name) || name == "cast" || name == "try_cast"
}

// signature is a call being checked. It keeps the first fault.
type signature struct {
	name string
	args []*Expr
	err  error
}

func (c *signature) fail(fix, format string, args ...any) {
	if c.err == nil {
		c.err = fault(Mismatch, fix, c.name+": "+format, args...)
	}
}

// count reports whether there are between least and most arguments.
func (c *signature) count(least, most int) bool {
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
func (c *signature) takes(optional int, kinds ...value.Kind) bool {
	for i := 0; c.count(len(kinds)-optional, len(kinds)) && i < len(c.args); i++ {
		c.args[i], c.err = as(c.args[i], kinds[i], fmt.Sprintf("argument %d of %s", i+1, c.name))
	}
	return c.err == nil
}

// number returns the type of the first argument, which must be a number.
func (c *signature) number() value.Type {
	c.args[0] = settle(c.args[0], value.Of(value.Int64))
	if !c.args[0].Type.Numeric() {
		c.fail("convert it with CAST", "it needs a number, not %s", c.args[0].Type)
	}
	return c.args[0].Type
}

// constant returns argument i, which must be a literal or a parameter, if its value is known yet.
func (c *signature) constant(i int, what string) (v value.Scalar, known bool) {
	if c.err != nil || i >= len(c.args) || c.args[i].Op == Param {
		return v, false
	}
	if c.args[i].Op != Literal || c.args[i].Value.Null {
		c.fail("write it as a literal", "the %s must be the same for every row", what)
		return v, false
	}
	return c.args[i].Value, true
}

func (c *signature) result(t value.Type) (*Expr, error) {
	if c.err != nil {
		return nil, c.err
	}
	return named(Call, c.name, t, c.args...), nil
}

func (s Scope) call(name string, args []*Expr) (*Expr, error) {
	const text, integer = value.String, value.Int64
	c := &signature{name: name, args: args}
	if f, declared := s.Functions[name]; declared {
		return c.host(f)
	}
	switch name {
	case "coalesce":
		if !c.count(1, max(len(args), 2)) {
			return nil, c.err
		}
		t, err := unify(name, args)
		if c.err = err; err == nil && t.Kind() == value.Unknown {
			return null(t), nil
		}
		return c.result(t)
	case "nullif":
		if !c.count(2, 2) {
			return nil, c.err
		}
		return choiceOf(args[0], []*Expr{args[1], null(value.Type{}), args[0]})
	case "abs", "floor", "ceil", "round":
		return c.rounding()
	case "sqrt":
		c.takes(0, value.Float64)
		return c.result(value.Of(value.Float64))
	case "length":
		c.takes(0, text)
		return c.result(value.Of(integer))
	case "lower", "upper", "trim", "sha256":
		c.takes(0, text)
	case "substring":
		c.takes(1, text, integer, integer)
	case "replace":
		c.takes(0, text, text, text)
	case "split_part":
		c.takes(0, text, text, integer)
	case "regexp_like":
		c.takes(0, text, text)
		c.pattern()
		return c.result(value.Of(value.Bool))
	case "regexp_extract":
		c.takes(1, text, text, integer)
		c.pattern()
	case "year", "month", "day", "hour", "date", "date_trunc", "date_diff":
		return c.calendar()
	default:
		known := slices.Concat(scalarNames(), aggregateNames(), slices.Sorted(maps.Keys(s.Functions)))
		return nil, fault(UnknownName, suggest.Fix(name, "functions", known), "unknown function %q", name)
	}
	return c.result(value.Of(text))
}

func (c *signature) host(f Function) (*Expr, error) {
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

// rounding checks abs, floor, ceil and round. Only a float64 is left to round itself.
func (c *signature) rounding() (*Expr, error) {
	most := 1
	if c.name == "round" {
		most = 2
	}
	if !c.count(1, most) {
		return nil, c.err
	}
	t, places := c.number(), int64(0)
	if len(c.args) == 2 {
		n := c.args[1]
		places = n.Value.Int
		if n.Op != Literal || n.Type.Kind() != value.Int64 || n.Value.Null || places < 0 || places > value.MaxPrecision {
			c.fail(fmt.Sprintf("write a whole number from 0 to %d", value.MaxPrecision), "the count of digits must be a literal")
		}
	}
	switch {
	case c.err != nil || c.name == "abs" || t.Kind() == value.Float64:
		return c.result(t)
	case int(places) >= t.Scale():
		return c.args[0], nil
	case c.name == "round":
		return node(Cast, decimal(t.Precision()-t.Scale()+1, int(places)), c.args[0]), nil
	}
	return c.result(decimal(t.Precision()-t.Scale()+1, 0))
}

func (c *signature) pattern() {
	pattern, known := c.constant(1, "pattern")
	group, _ := c.constant(2, "group")
	if !known {
		return
	}
	if re, err := regexp.Compile(pattern.Text); err != nil {
		c.fail("patterns are RE2's, as in Go's regexp", "%v", err)
	} else if group.Int < 0 || group.Int > int64(re.NumSubexp()) {
		c.fail("use 0 for the whole match", "the pattern has no group %d", group.Int)
	}
}

// calendar checks the functions of time. Dates are widened to timestamps, and take no zone.
func (c *signature) calendar() (*Expr, error) {
	const text, instant = value.String, value.Timestamp
	kinds, result := []value.Kind{instant, text}, value.Of(value.Int64)
	switch c.name {
	case "date":
		result = value.Of(value.Date)
	case "date_trunc":
		kinds, result = []value.Kind{text, instant, text}, value.Of(instant)
	case "date_diff":
		kinds = []value.Kind{text, instant, instant, text}
	}
	ofDate := slices.ContainsFunc(c.args, func(a *Expr) bool { return a.Type.Kind() == value.Date })
	if c.takes(1, kinds...) && ofDate && len(c.args) == len(kinds) {
		c.fail("leave the zone out", "a date is the same day in every zone")
	}
	if zone, known := c.constant(len(kinds)-1, "zone"); known && !IsZone(zone.Text) {
		c.fail("use a name such as 'Europe/Berlin' or 'UTC'", "%q is not a time zone", zone.Text)
	}
	if kinds[0] == text {
		units := strings.Fields("second minute hour day week month quarter year")
		if unit, known := c.constant(0, "unit"); known && !slices.Contains(units, strings.ToLower(unit.Text)) {
			c.fail(suggest.Fix(unit.Text, "units", units), "unknown unit %q", unit.Text)
		}
	}
	e, err := c.result(result)
	if err == nil && ofDate && c.name == "date_trunc" {
		e = node(Cast, value.Of(value.Date), e)
	}
	return e, err
}

// IsZone reports whether name has the form of an IANA zone. Whether there is such a
// zone is for the executor to say, since finding out means reading files.
func IsZone(name string) bool {
	odd := func(r rune) bool { return r > 127 || !isWordPart(r) && !strings.ContainsRune("/+-", r) }
	return name != "Local" && span(name, isWordStart) > 0 && !strings.ContainsFunc(name, odd)
}

// Zone returns the zone that a checked call names, or "" if it names none.
func (e *Expr) Zone() string {
	if e.Op == Call && len(e.Args) > 1 {
		switch last := e.Args[len(e.Args)-1]; e.Name {
		case "year", "month", "day", "hour", "date", "date_trunc", "date_diff":
			return last.Value.Text
		}
	}
	return ""
}
