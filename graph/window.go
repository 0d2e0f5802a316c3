package graph

import (
	"cmp"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// The columns that a windowed [Aggregate] adds. A window is [start, end).
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
)

// Window groups rows by a timestamp. Set one of Size, Unit and Gap.
type Window struct {
	Column string `json:"column" doc:"required"`
	// Size is each window's length. Windows are aligned to 1970.
	Size time.Duration `json:"size,omitempty"`
	// Slide is the time between two windows' starts. Zero means Size.
	Slide time.Duration `json:"slide,omitempty"`
	// Zone, an IANA name, makes a Unit, or a Size and Slide of whole days, go by local clocks.
	Zone string `json:"zone,omitempty"`
	// Gap makes sessions, each of which ends this long after its last row.
	Gap time.Duration `json:"gap,omitempty"`
	// Unit makes the windows those of the calendar. It is one of date_trunc's, such as "week" or "month".
	Unit string `json:"unit,omitempty"`
}

// maxOverlap is the most sliding windows that one row may be in.
const maxOverlap = 10_000

func (n *nodeCheck) window(w Window, phase Phase) {
	if phase == Merge {
		n.timeColumn(n.in[0], WindowStart, field("window"), "a windowed merge")
		n.timeColumn(n.in[0], WindowEnd, field("window"), "a windowed merge")
	} else {
		n.timeColumn(n.in[0], w.Column, named("window.column", 0, w.Column), "window")
	}
	n.duration(w.Size, "window.size")
	n.duration(w.Slide, "window.slide")
	n.duration(w.Gap, "window.gap")
	switch slide := cmp.Or(w.Slide, w.Size); {
	case min(w.Size, w.Slide, w.Gap) < 0:
	case w.Gap > 0 && (slide > 0 || w.Zone+w.Unit != ""), w.Unit != "" && slide > 0, w.Gap == 0 && w.Size == 0 && w.Unit == "":
		const fix = "give it a size (with a slide or a zone if need be), a unit (with a zone if need be), or else only a gap"
		n.fail(field("window"), "bad-window", fix, "its window is not of one size, of the calendar or a session")
	case w.Zone != "" && !expr.IsZone(w.Zone):
		n.fail(field("window.zone"), "bad-window", `use a name such as "Europe/Berlin"`, "%q is not a time zone", w.Zone)
	case w.Gap > 0, w.Unit != "":
		oneOf(n, w.Unit, "window.unit", expr.Units()...)
	case slide > w.Size:
		n.fail(field("window.slide"), "bad-window", "make the slide at most the size",
			"its windows leave gaps, and would drop the rows in them")
	case w.Size/slide > maxOverlap:
		n.fail(field("window.slide"), "bad-window", "use a longer slide", "each row would be in over %d windows", maxOverlap)
	case w.Zone != "" && (w.Size%value.Day != 0 || slide%value.Day != 0):
		n.fail(field("window.zone"), "bad-window", "remove the zone, use whole days, or give it a unit in place of its size",
			"only windows of whole days have a zone")
	}
}

// longest returns the most time that one of the windows, or the quiet after a session, can last.
func (w Window) longest() time.Duration {
	length := w.Size + w.Gap + map[string]time.Duration{
		"second": time.Second, "minute": time.Minute, "hour": time.Hour, "day": value.Day, "week": 7 * value.Day,
		"month": 31 * value.Day, "quarter": 92 * value.Day, "year": 366 * value.Day,
	}[w.Unit]
	if w.Zone != "" {
		length += time.Hour // The clocks may change.
	}
	return length
}
