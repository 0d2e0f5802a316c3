package calendar

import (
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Unit is a length of time in a zone: so many microseconds, days or months.
type Unit struct {
	*Zone
	micros, days, months int64
}

// Unit returns one by its name, such as "week". For any other name, only the zone is of use.
func (z *Zone) Unit(name string) Unit {
	u := map[string]Unit{
		"second": {micros: 1e6}, "minute": {micros: 60e6}, "hour": {micros: 3600e6},
		"day": {days: 1}, "week": {days: 7}, "month": {months: 1}, "quarter": {months: 3}, "year": {months: 12},
	}[strings.ToLower(name)]
	u.Zone = z
	return u
}

// monday is a day on which a week starts.
const monday = -3

// Number counts the units up to the one that holds t, by what local clocks show then.
func (u Unit) Number(t int64) int64 {
	switch {
	case u.micros > 0:
		number := value.FloorDiv(t, u.micros)
		if t < u.StartOf(number) {
			number--
		}
		return number
	case u.days > 0:
		return value.FloorDiv(u.Day(t)-monday, u.days)
	}
	year, month, _ := Civil(u.Day(t))
	return value.FloorDiv(int64(year*12+month-1), u.months)
}

// StartOf returns the start of the unit with a number. One that is shorter than a day starts once in each such unit of UTC.
func (u Unit) StartOf(number int64) int64 {
	switch {
	case u.micros > 0:
		offset := u.Offset(number * u.micros)
		return (number-value.FloorDiv(-offset, u.micros))*u.micros - offset
	case u.days > 0:
		return u.Start(number*u.days + monday)
	}
	return u.Start(FirstOfMonth(number * u.months))
}

// Truncate returns the start of the unit that holds t.
func (u Unit) Truncate(t int64) int64 {
	if u.micros == 0 {
		return u.StartOf(u.Number(t))
	}
	offset := u.Offset(t)
	return value.FloorDiv(t+offset, u.micros)*u.micros - offset
}

// Between counts the units' boundaries from a to b.
func (u Unit) Between(a, b int64) int64 {
	if u.micros > 0 {
		// The starts are a whole number of units apart only if the zone's offset has changed by such a number.
		return value.FloorDiv(u.Truncate(b), u.micros) - value.FloorDiv(u.Truncate(a), u.micros)
	}
	return u.Number(b) - u.Number(a)
}

// Add moves t by n units. Days and months keep the time that local clocks show. A result far outside our years may be any other such.
func (u Unit) Add(t, n int64) int64 {
	const shortestMonth = 28 * value.MicrosPerDay
	limit := 2 * value.MaxTimestamp / (u.micros + u.days*value.MicrosPerDay + u.months*shortestMonth)
	n = min(max(n, -limit), limit)
	if u.micros > 0 || n == 0 {
		return t + n*u.micros
	}
	day := u.Day(t)
	target := day + n*u.days
	if u.months > 0 {
		year, month, dayOfMonth := Civil(day)
		months := int64(year*12+month-1) + n*u.months
		target = min(FirstOfMonth(months)+int64(dayOfMonth)-1, FirstOfMonth(months+1)-1)
	}
	return u.instant(t + u.Offset(t) + (target-day)*value.MicrosPerDay)
}

// instant returns the one at which local clocks show a reading: the earlier of two, and for one that they skip, as long after the change.
func (z *Zone) instant(clock int64) int64 {
	before, after := z.Offset(clock-value.MicrosPerDay), z.Offset(clock+value.MicrosPerDay)
	if z.Offset(clock-before) != before && z.Offset(clock-after) == after {
		return clock - after
	}
	return clock - before
}

// Clock returns a time in UTC that shows what local clocks do at t.
func (z *Zone) Clock(t int64) time.Time { return time.UnixMicro(t + z.Offset(t)).UTC() }
