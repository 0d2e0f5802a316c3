package sqlgen

import (
	"fmt"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/plan"
)

// Clock maps a job's times to Flink's, which count milliseconds and go wrong in a join
// before 1970. Flink's count is of ticks since long before the year 1. A tick is a microsecond
// wherever that could change a row, and half of one in a job with sessions.
type Clock struct{ halves int64 } // the halves of a microsecond in a tick

func clockOf(job plan.Job) Clock {
	c := Clock{2000}
	for _, step := range job.Steps {
		join, _ := step.Op.(graph.Join)
		_, isOver := step.Op.(graph.Over)
		var w graph.Window
		if op, _ := step.Op.(graph.Aggregate); op.Window != nil {
			w = *op.Window
		}
		if w.Gap > 0 {
			c.halves = 1
		} else if isOver || join.Within != nil || w.Size%time.Millisecond != 0 || w.Slide%time.Millisecond != 0 {
			c.halves = min(c.halves, 2)
		}
	}
	return c
}

// Rowtime returns Flink's time for one of ours.
func (c Clock) Rowtime(micros int64) int64 {
	return value.FloorDiv(2*(micros-value.MinTimestamp+10*value.MicrosPerDay), c.halves)
}

// Watermark turns one of ours, the earliest time that may still come, into Flink's: the latest rowtime that may not.
func (c Clock) Watermark(ours int64) int64 { return c.Rowtime(ours) - 1 }

func (c Clock) ticks(span time.Duration) int64 { return 2 * span.Microseconds() / c.halves }

// micros writes the microseconds in a count of ticks, which make a whole number of them.
func (c Clock) micros(ticks string) string { return fmt.Sprintf("(%s) * %d / 2", ticks, c.halves) }

// interval writes some ticks, as the milliseconds that Flink takes them for.
func (g *flink) interval(ticks int64) string {
	const day, mostDays = 86_400_000, 1000
	if ticks >= mostDays*day {
		g.refuse("measure %s or more in this job", value.FormatDuration(time.Duration(mostDays*day*g.script.Clock.halves/2)*time.Microsecond))
	}
	return fmt.Sprintf("INTERVAL '%d %s' DAY(3) TO SECOND(3)", ticks/day, time.UnixMilli(ticks%day).UTC().Format("15:04:05.000"))
}

func (g *flink) shifted(ticks int64) string {
	if ticks < 0 {
		return " - " + g.interval(-ticks)
	}
	return " + " + g.interval(ticks)
}
