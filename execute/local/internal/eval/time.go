package eval

import (
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/calendar"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// ofTimes makes a kernel of a function of one row, whose result must fit its type.
func ofTimes(what string, f func(in []*vec.Vector, i int) int64) kernel {
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		x := f(in, i)
		if !value.InRange(x, out.Type) {
			return failure("overflow: the result of "+what+" is outside the years 1 to 9999", "filter such rows out first", in, i)
		}
		out.AppendInt(x)
		return nil
	})
}

func shift(by int64) kernel {
	return ofTimes("adding an interval", func(in []*vec.Vector, i int) int64 { return in[0].Ints[i] + by })
}

// temporal is a function of times. It is given the call's zone, and its unit if that is its first argument.
func temporal(f func(u unit, in []*vec.Vector, i int) int64) function {
	return func(s *scratch, e *expr.Expr) (kernel, error) {
		zone, err := s.zone(e.Zone)
		u := unitOf(strings.ToLower(e.Args[0].Value.Text), zone)
		return ofTimes(e.Name, func(in []*vec.Vector, i int) int64 { return f(u, in, i) }), err
	}
}

// knownDay is a day, and one part of its date.
type knownDay struct{ day, part int32 }

// civil is a function that gives a part of a time's date. Its calls remember those of recent days.
func civil(part func(year, month, day int) int) function {
	return func(s *scratch, e *expr.Expr) (kernel, error) {
		const days = 4096
		s.days[e.Name] = vec.Extend(s.days[e.Name], days)
		recent := (*[days]knownDay)(s.days[e.Name])
		zone, err := s.zone(e.Zone)
		return func(out *register, in []*vec.Vector, nulls []bool) error {
			out.Ints = vec.Resize(out.Ints, len(in[0].Ints))
			for i, t := range in[0].Ints {
				if marked(nulls, i) {
					continue
				}
				day := zone.Day(t)
				k := &recent[uint64(day)%days]
				if k.day != int32(day) || k.part == 0 {
					*k = knownDay{day: int32(day), part: int32(part(calendar.Civil(day)))}
				}
				out.Ints[i] = int64(k.part)
			}
			return nil
		}, err
	}
}

// unit is a length of time: so many microseconds, days or months.
type unit struct {
	zone                 *calendar.Zone
	micros, days, months int64
}

func unitOf(name string, zone *calendar.Zone) unit {
	u := map[string]unit{
		"second": {micros: 1e6}, "minute": {micros: 60e6}, "hour": {micros: 3600e6},
		"day": {days: 1}, "week": {days: 7}, "month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
	}[name]
	u.zone = zone
	return u
}

func (u unit) hour(t int64) int64 {
	return (t + u.zone.Offset(t) - u.zone.Day(t)*value.MicrosPerDay) / 3600e6
}

// monday is a day on which a week starts.
const monday = -3

// number counts units of days or months up to the one that holds t.
func (u unit) number(t int64) int64 {
	if u.days > 0 {
		return value.FloorDiv(u.zone.Day(t)-monday, u.days)
	}
	year, month, _ := calendar.Civil(u.zone.Day(t))
	return int64(year*12+month-1) / u.months
}

func (u unit) truncate(t int64) int64 {
	switch {
	case u.micros > 0:
		offset := u.zone.Offset(t)
		return value.FloorDiv(t+offset, u.micros)*u.micros - offset
	case u.days > 0:
		return u.zone.Start(u.number(t)*u.days + monday)
	}
	return u.zone.Start(calendar.FirstOfMonth(u.number(t) * u.months))
}

// between counts the units' boundaries from a to b.
func (u unit) between(a, b int64) int64 {
	if u.micros > 0 {
		return (u.truncate(b) - u.truncate(a)) / u.micros
	}
	return u.number(b) - u.number(a)
}
