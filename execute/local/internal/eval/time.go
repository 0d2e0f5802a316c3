package eval

import (
	"cmp"
	"strings"
	"time"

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
			return outsideYears(what, in, i)
		}
		out.AppendInt(x)
		return nil
	})
}

func outsideYears(what string, in []*vec.Vector, i int) error {
	return failure("overflow: the result of "+what+" is outside the years 1 to 9999", "filter such rows out first", in, i)
}

func shift(by int64) kernel {
	return ofTimes("adding an interval", func(in []*vec.Vector, i int) int64 { return in[0].Ints[i] + by })
}

// temporal is a function of times. It is given the call's zone, and its unit if that is its first argument.
func temporal(f func(u calendar.Unit, in []*vec.Vector, i int) int64) function {
	return func(s *scratch, e *expr.Expr) (kernel, error) {
		zone, err := s.zone(e.Zone)
		u := zone.Unit(e.Args[0].Value.Text)
		return ofTimes(e.Name, func(in []*vec.Vector, i int) int64 { return f(u, in, i) }), err
	}
}

// knownDay is a day, and one part of its date.
type knownDay struct{ day, part int32 }

// civil is a function that gives a part of a time's date. Its calls remember those of recent days.
func civil(part func(day time.Time) int) function {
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
					*k = knownDay{day: int32(day), part: int32(part(time.UnixMicro(day * value.MicrosPerDay).UTC()))}
				}
				out.Ints[i] = int64(k.part)
			}
			return nil
		}, err
	}
}

// ofClock is a function that counts some length of time within a day, and starts again after so many.
func ofClock(length, count int64) function {
	return temporal(func(u calendar.Unit, in []*vec.Vector, i int) int64 {
		t := in[0].Ints[i]
		return (t + u.Offset(t) - u.Day(t)*value.MicrosPerDay) / length % count
	})
}

func strftime(s *scratch, e *expr.Expr) (kernel, error) {
	zone, errZone := s.zone(e.Zone)
	parts, errFormat := expr.ParseTimeFormat(e.Args[1].Value.Text, false)
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		t := in[0].Ints[i]
		if !value.InRange(t+zone.Offset(t), in[0].Type) {
			return outsideYears(e.Name, in, i)
		}
		out.Bytes = calendar.Format(parts).Append(out.Bytes, t, zone)
		out.EndText()
		return nil
	}), cmp.Or(errZone, errFormat)
}

func strptime(_ *scratch, e *expr.Expr) (kernel, error) {
	parts, err := expr.ParseTimeFormat(e.Args[1].Value.Text, true)
	fails := e.FailsItself()
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		t, ok := calendar.Format(parts).Parse(in[0].Text(i))
		if !ok && fails {
			return failure("strptime was given text that is not a time in its format", "use try_strptime to get NULL instead", in, i)
		}
		out.AppendScalar(value.Scalar{Int: t, Null: !ok})
		return nil
	}), err
}

// epochUnit returns a call's unit, as so many microseconds divided by so many.
func epochUnit(e *expr.Expr) (times, over int64) {
	nanoseconds := expr.EpochUnits()[strings.ToLower(e.Args[1].Value.Text)]
	return max(nanoseconds/1000, 1), max(1000/nanoseconds, 1)
}

func fromEpoch(_ *scratch, e *expr.Expr) (kernel, error) {
	times, over := epochUnit(e)
	return ofTimes(e.Name, func(in []*vec.Vector, i int) int64 { return value.FloorDiv(saturate(in[0].Ints[i], times), over) }), nil
}

func toEpoch(_ *scratch, e *expr.Expr) (kernel, error) {
	over, times := epochUnit(e)
	return exactUnary(e.Name, func(t int64) (int64, bool) { return multiply(value.FloorDiv(t, over), times) }), nil
}
