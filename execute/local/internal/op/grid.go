package op

import (
	"cmp"
	"time"

	"github.com/pipeplan/pipeplan/execute/local/internal/calendar"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// grid cuts time into numbered panes, so that each window is a run of whole panes.
// A window is known by its first pane, which is a multiple of slide.
type grid struct {
	size, slide int64          // in panes
	pane        int64          // in microseconds, or in local days if there is a zone
	zone        *calendar.Zone // or nil
	unit        *calendar.Unit // or nil; in place of those two

	last, from, until int64 // the pane that was last found, and its start and end
}

func newGrid(w graph.Window) (_ *grid, err error) {
	g, unit := &grid{}, time.Microsecond
	if w.Unit != "" {
		zone, err := calendar.Load(w.Zone)
		return &grid{size: 1, slide: 1, unit: new(zone.Unit(w.Unit))}, err
	}
	if w.Zone != "" {
		g.zone, err = calendar.Load(w.Zone)
		unit = value.Day
	}
	size, slide := int64(w.Size/unit), int64(cmp.Or(w.Slide, w.Size)/unit)
	g.pane = size
	for rest := slide; rest != 0; {
		g.pane, rest = rest, g.pane%rest
	}
	g.size, g.slide = size/g.pane, slide/g.pane
	return g, err
}

// start returns the first instant of a pane.
func (g *grid) start(pane int64) int64 {
	switch {
	case g.unit != nil:
		return g.unit.StartOf(pane)
	case g.zone != nil:
		return g.zone.Start(pane * g.pane)
	}
	return pane * g.pane
}

// at returns the pane that holds an instant.
func (g *grid) at(t int64) int64 {
	if t >= g.from && t < g.until {
		return g.last
	}
	switch {
	case g.unit != nil:
		g.last = g.unit.Number(t)
	case g.zone != nil:
		g.last = value.FloorDiv(g.zone.Day(t), g.pane)
	default:
		g.last = value.FloorDiv(t, g.pane)
	}
	for t >= g.start(g.last+1) { // Where clocks go back over midnight, an instant shows the day before the one that it is in.
		g.last++
	}
	g.from, g.until = g.start(g.last), g.start(g.last+1)
	return g.last
}

// latest returns the last window that holds a pane. The others are each slide earlier.
func (g *grid) latest(pane int64) int64 {
	if g.slide == 1 {
		return pane
	}
	return value.FloorDiv(pane, g.slide) * g.slide
}

// earliest returns the first window that holds a pane.
func (g *grid) earliest(pane int64) int64 { return g.latest(pane-g.size) + g.slide }
