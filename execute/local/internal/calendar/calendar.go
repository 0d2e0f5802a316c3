// Package calendar counts local days, for the functions of time and for windows.
// Instants are microseconds since 1970, and days are counted from then too.
package calendar

import (
	"fmt"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Zone is a time zone. It remembers the last offset that it found, so it is not
// safe for concurrent use.
type Zone struct {
	location            *time.Location // nil for UTC
	from, until, offset int64
}

// Load returns the zone with an IANA name, or UTC for "".
func Load(name string) (*Zone, error) {
	if name == "" || name == "UTC" {
		return &Zone{}, nil
	}
	location, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("the time zone %q is not known here: correct its name, or have the program import time/tzdata", name)
	}
	return &Zone{location: location}, nil
}

// Offset returns how far local clocks are ahead of UTC at an instant.
func (z *Zone) Offset(t int64) int64 {
	if z.location != nil && (t < z.from || t >= z.until) {
		local := time.UnixMicro(t).In(z.location)
		_, seconds := local.Zone()
		start, end := local.ZoneBounds()
		z.offset, z.from, z.until = int64(seconds)*1e6, min(t, start.UnixMicro()), end.UnixMicro()
		if end.IsZero() {
			z.until = 2 * value.MaxTimestamp
		}
	}
	return z.offset
}

// Day returns the local day of an instant.
func (z *Zone) Day(t int64) int64 {
	if z.location != nil {
		t += z.Offset(t)
	}
	return value.FloorDiv(t, value.MicrosPerDay)
}

// Start returns the first instant at which local clocks show a day or a later one.
// That is midnight, unless the clocks skip it.
func (z *Zone) Start(day int64) int64 {
	midnight := day * value.MicrosPerDay
	for t := midnight - value.MicrosPerDay; ; {
		start := midnight - z.Offset(t)
		if z.location == nil || start < z.until || z.until <= t {
			return max(start, t)
		}
		t = z.until
	}
}

// Civil returns the year, month and day of the month of a day.
func Civil(day int64) (year, month, dayOfMonth int) {
	y, m, d := time.Unix(day*86400, 0).UTC().Date()
	return y, int(m), d
}

// FirstOfMonth returns the first day of a month that is counted from January of the year 0.
func FirstOfMonth(months int64) int64 {
	return time.Date(int(months/12), time.Month(months%12+1), 1, 0, 0, 0, 0, time.UTC).Unix() / 86400
}
