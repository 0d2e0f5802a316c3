package expr

import (
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Units lists those of the calendar, from the shortest.
func Units() []string { return strings.Fields("second minute hour day week month quarter year") }

// IsClockUnit reports whether a unit is shorter than a day, and so always has one length.
func IsClockUnit(unit string) bool { return slices.Contains(Units()[:3], strings.ToLower(unit)) }

// EpochUnits gives the nanoseconds in each unit of from_epoch and to_epoch.
func EpochUnits() map[string]int64 {
	return map[string]int64{"d": 86400e9, "s": 1e9, "ms": 1e6, "us": 1e3, "ns": 1}
}

// calendar checks a function of times. A string before them is a unit, and a zone may follow the arguments.
// Dates are widened to timestamps, and take no zone; a timestamp that is made from one is a date again.
func calendar(result value.Kind, kinds ...value.Kind) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		ofDate := slices.ContainsFunc(c.args, func(a *Expr) bool { return a.Type.Kind() == value.Date })
		if c.takes(1, append(kinds, value.String)...) && ofDate && len(c.args) > len(kinds) {
			c.fail("leave the zone out", "a date is the same day in every zone")
		}
		zone, known := c.constant(len(kinds), "zone")
		if known && !IsZone(zone.Text) {
			c.fail("use a name such as 'Europe/Berlin' or 'UTC'", "%q is not a time zone", zone.Text)
		}
		if kinds[0] == value.String {
			c.oneOf(0, "unit", Units())
		}
		e, err := c.result(value.Of(result))
		if err != nil {
			return nil, err
		}
		e.Zone = zone.Text
		if ofDate && result == value.Timestamp {
			return node(Cast, value.Of(value.Date), e), nil
		}
		return e, nil
	}
}

// oneOf checks that argument i is a constant among some words, in any case.
func (c *call) oneOf(i int, what string, words []string) {
	if word, known := c.constant(i, what); known && !slices.Contains(words, strings.ToLower(word.Text)) {
		c.fail(suggest.Fix(word.Text, what+"s", words), "unknown %s %q", what, word.Text)
	}
}

func dateAdd(c *call) (*Expr, error) {
	if len(c.args) > 2 && c.args[2].Type.Kind() == value.Date && IsClockUnit(c.args[0].Value.Text) {
		c.fail("make it a timestamp first, with CAST", "a date has no %ss", c.args[0].Value.Text)
	}
	return calendar(value.Timestamp, value.String, value.Int64, value.Timestamp)(c)
}

func strftime(c *call) (*Expr, error) {
	e, _ := calendar(value.String, value.Timestamp, value.String)(c) // The call keeps the fault.
	c.timeFormat(false)
	return e, c.err
}

func strptime(c *call) (*Expr, error) {
	c.takes(0, value.String, value.String)
	c.timeFormat(true)
	return c.result(value.Of(value.Timestamp))
}

// timeFormat checks the second argument.
func (c *call) timeFormat(reading bool) {
	const fix = "write it like '%Y-%m-%d %H:%M:%S'"
	format, _ := c.constant(1, "format")
	if _, err := ParseTimeFormat(format.Text, reading); err != nil {
		c.fail(fix, "in the format %q, %v", format.Text, err)
	}
	if format.Text != "" && !strings.Contains(format.Text, "%") { // It is another dialect's, such as 'yyyy-MM-dd'.
		c.fail(fix, "the format %q has no field", format.Text)
	}
}

// epoch checks a conversion between a time and a count of some unit.
func epoch(result, from value.Kind) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		c.takes(0, from, value.String)
		c.oneOf(1, "unit", slices.Sorted(maps.Keys(EpochUnits())))
		return c.result(value.Of(result))
	}
}

func coarserThanNanoseconds(e *Expr) bool {
	return e.Args[1].Op == Literal && !strings.EqualFold(e.Args[1].Value.Text, "ns")
}

// IsZone reports whether name has the form of an IANA zone. Whether there is such a
// zone is for the executor to say, since finding out means reading files.
func IsZone(name string) bool {
	odd := func(r rune) bool { return r > 127 || !isWordPart(r) && !strings.ContainsRune("/+-", r) }
	return name != "Local" && span(name, isWordStart) > 0 && !strings.ContainsFunc(name, odd)
}
