package reference

import (
	"cmp"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Lengths of time, in microseconds.
const (
	second = int64(1e6)
	minute = 60 * second
	hour   = 60 * minute
	day    = 24 * hour
)

// below returns the greatest multiple of step that is at most n.
func below(n, step int64) int64 { return n - (n%step+step)%step }

func instant(micros int64) (value.Scalar, error) {
	if year := time.UnixMicro(micros).UTC().Year(); year < 1 || year > 9999 {
		return null(), errOverflow
	}
	return value.Scalar{Int: micros}, nil
}

// zone turns instants into readings of its clocks, and days back into instants.
type zone struct{ *time.Location }

func loadZone(name string) (zone, error) {
	location, err := time.LoadLocation(cmp.Or(name, "UTC"))
	return zone{location}, err
}

// clock returns the instant at which clocks in UTC show what the zone's show at t.
func (z zone) clock(t int64) int64 {
	_, offset := time.UnixMicro(t).In(z.Location).Zone()
	return t + int64(offset)*second
}

// dawn returns the first instant at which the clocks show midnight or later.
func (z zone) dawn(midnight int64) int64 {
	for t := midnight - day; ; {
		if z.clock(t) >= midnight {
			return t
		}
		next := t + midnight - z.clock(t)
		if _, change := time.UnixMicro(t).In(z.Location).ZoneBounds(); !change.IsZero() && change.UnixMicro() > t {
			next = min(next, change.UnixMicro())
		}
		t = next
	}
}

// period returns the start of the unit of time that holds t, and its number among such units.
func (z zone) period(unit string, t int64) (start, number int64) {
	clock := z.clock(t)
	if length, ok := map[string]int64{"second": second, "minute": minute, "hour": hour}[unit]; ok {
		start = t - (clock - below(clock, length))
		return start, below(start, length) / length
	}
	date := time.UnixMicro(below(clock, day)).UTC()
	if months, ok := map[string]int{"month": 1, "quarter": 3, "year": 12}[unit]; ok {
		month := below(int64(date.Year()*12+int(date.Month())-1), int64(months))
		return z.dawn(time.Date(0, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC).UnixMicro()), month / int64(months)
	}
	length := day
	if unit == "week" {
		for length = 7 * day; date.Weekday() != time.Monday; {
			date = date.AddDate(0, 0, -1)
		}
	}
	return z.dawn(date.UnixMicro()), below(date.UnixMicro(), length) / length
}

func calendarFunction(x *expr.Expr, args Row) (value.Scalar, error) {
	var name string
	if last := len(args) - 1; x.Args[last].Type.Kind() == value.String {
		name = args[last].Text
	}
	z, err := loadZone(name)
	if err != nil {
		return null(), err
	}
	switch local := time.UnixMicro(args[0].Int).In(z.Location); x.Name {
	case "year":
		return integer(local.Year()), nil
	case "month":
		return integer(int(local.Month())), nil
	case "day":
		return integer(local.Day()), nil
	case "hour":
		return integer(local.Hour()), nil
	case "minute":
		return integer(local.Minute()), nil
	case "second":
		return integer(local.Second()), nil
	case "quarter":
		return integer(int(local.Month()-1)/3 + 1), nil
	case "week":
		_, week := local.ISOWeek()
		return integer(week), nil
	case "isodow":
		return integer(weekday(local)), nil
	case "date":
		midnight, err := instant(below(z.clock(args[0].Int), day))
		return value.Scalar{Int: midnight.Int / day}, err
	}
	unit := strings.ToLower(args[0].Text)
	start, from := z.period(unit, args[1].Int)
	if x.Name == "date_trunc" {
		return instant(start)
	}
	_, to := z.period(unit, args[2].Int)
	return value.Scalar{Int: to - from}, nil
}

func dateAdd(x *expr.Expr, args Row) (value.Scalar, error) {
	unit, n, t := strings.ToLower(args[0].Text), args[1].Int, args[2].Int
	z, err := loadZone(x.Zone)
	length, fixed := map[string]int64{"second": second, "minute": minute, "hour": hour}[unit]
	switch {
	case err != nil:
		return null(), err
	case math.Abs(float64(n))*float64(cmp.Or(length, day)) > 11_000*365*float64(day):
		return null(), errOverflow
	case fixed || n == 0:
		return instant(t + n*length)
	}
	clock := time.UnixMicro(z.clock(t)).UTC()
	months := int(n) * map[string]int{"month": 1, "quarter": 3, "year": 12}[unit]
	moved := clock.AddDate(0, months, int(n)*map[string]int{"day": 1, "week": 7}[unit])
	if months != 0 && moved.Day() != clock.Day() { // It has run into the next month.
		moved = moved.AddDate(0, 0, -moved.Day())
	}
	if moved.Year() < 0 || moved.Year() > 10_000 {
		return null(), errOverflow
	}
	return instant(z.showing(moved.UnixMicro()))
}

// showing returns the first instant at which the clocks show a reading, or else that at which they would have, had they not changed.
func (z zone) showing(reading int64) int64 {
	by := func(near int64) int64 { return reading - (z.clock(near) - near) }
	for _, t := range []int64{by(reading - day), by(reading + day)} {
		if z.clock(t) == reading {
			return t
		}
	}
	return by(reading - day)
}

func epoch(x *expr.Expr, args Row) (value.Scalar, error) {
	micros := big.NewRat(expr.EpochUnits()[strings.ToLower(args[1].Text)], 1000)
	n := new(big.Rat).SetInt64(args[0].Int)
	if x.Name == "to_epoch" {
		return fit(floor(n.Quo(n, micros)), x.Type)
	}
	t, err := fit(floor(n.Mul(n, micros)), x.Type)
	if err != nil {
		return t, err
	}
	return instant(t.Int)
}
