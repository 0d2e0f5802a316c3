package cell

import (
	"time"

	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Zone is where the times that have no offset were read off a clock. The zero Zone is UTC.
type Zone struct {
	location  *time.Location
	ambiguous string // which instant a time that came twice is, or "" to refuse it
}

const earlier, later = "earlier", "later"

// TakeZone takes the options zone and ambiguous_time.
func TakeZone(o *option.Parser) Zone {
	z := Zone{ambiguous: o.Choice("ambiguous_time", earlier, later)}
	name, given := o.Text("zone")
	if !given {
		return z
	}
	var err error
	z.location, err = time.LoadLocation(name)
	if err != nil || name == "" || name == "Local" {
		o.Refuse("zone", `a zone's name, such as "UTC" or "Europe/Paris"`)
	}
	return z
}

// Given reports whether the option zone was.
func (z Zone) Given() bool { return z.location != nil }

// Instant returns when the zone's clocks showed a time. Both are in microseconds. It keeps the order of times.
func (z Zone) Instant(wall int64) (int64, Problem) {
	if z.location == nil {
		return inYears(wall)
	}
	offset, p := z.offset(value.FloorDiv(wall, 1e6))
	if p != None {
		return 0, p
	}
	return inYears(wall - offset*1e6)
}

// offset returns the zone's, in seconds, when its clocks showed wall.
func (z Zone) offset(wall int64) (int64, Problem) {
	at := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(z.location).Zone()
		return int64(offset)
	}
	before, after := at(wall-86400), at(wall+86400)
	early, late := at(wall-before) == before, at(wall-after) == after
	twice := early && late && before != after
	switch {
	case twice && z.ambiguous == "":
		return 0, repeatedTime
	case twice && z.ambiguous == later:
		return after, None
	case early:
		return before, None
	case late:
		return after, None
	}
	return 0, skippedTime
}
