package sqlgen

import (
	"fmt"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/value"
	"github.com/pipeplan/pipeplan/plan"
)

// Clock maps a job's times to Flink's, which count milliseconds and go wrong in a join
// before 1970. Flink's count is of ticks since long before the year 1, and a tick is a
// microsecond wherever that could change a row.
type Clock struct {
	tick     int64 // in microseconds
	sessions bool
}

func clockOf(job plan.Job) Clock {
	c := Clock{tick: 1000}
	for _, step := range job.Steps {
		join, _ := step.Op.(graph.Join)
		var w graph.Window
		if op, _ := step.Op.(graph.Aggregate); op.Window != nil {
			w = *op.Window
		}
		if join.Within != nil || w.Gap > 0 || w.Size%time.Millisecond != 0 || w.Slide%time.Millisecond != 0 {
			c.tick, c.sessions = 1, c.sessions || w.Gap > 0
		}
	}
	return c
}

// Rowtime returns Flink's time for one of ours.
func (c Clock) Rowtime(micros int64) int64 {
	return value.FloorDiv(micros-value.MinTimestamp+10*value.MicrosPerDay, c.tick)
}

// Watermark returns the latest rowtime that a bound rules out.
func (c Clock) Watermark(bound int64) int64 {
	if c.sessions { // Their gaps are given a tick short, so they must be held for one.
		return c.Rowtime(bound) - 2
	}
	return c.Rowtime(bound) - 1
}

// interval writes some ticks, as the milliseconds that Flink takes them for.
func (g *flink) interval(ticks int64) string {
	const day, mostDays = 86_400_000, 1000
	if ticks >= mostDays*day {
		g.refuse("measure %s or more in this job", value.FormatDuration(time.Duration(mostDays*day*g.script.Clock.tick)*time.Microsecond))
	}
	return fmt.Sprintf("INTERVAL '%d %s' DAY(3) TO SECOND(3)", ticks/day, time.UnixMilli(ticks%day).UTC().Format("15:04:05.000"))
}

func (g *flink) shifted(ticks int64) string {
	if ticks < 0 {
		return " - " + g.interval(-ticks)
	}
	return " + " + g.interval(ticks)
}
