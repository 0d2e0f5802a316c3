package reference

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

// span is the time from start up to end.
type span struct{ start, end int64 }

// pane is the rows of one key in one window.
type pane struct {
	span
	rows [][]cell
}

// panes puts the rows of one key in their windows.
func panes(op graph.Aggregate, t table, rows [][]cell) ([]pane, error) {
	if op.Window == nil {
		return []pane{{rows: rows}}, nil
	}
	z, err := loadZone(op.Window.Zone)
	if err != nil {
		return nil, err
	}
	bySpan := map[span][][]cell{}
	for _, row := range rows {
		times := t.pick(row, timeColumns(op))
		if slices.ContainsFunc(times, func(c cell) bool { return c.Null }) {
			return nil, errors.New("a row has no time for its window")
		}
		spans := []span{{times[0].Int, times[len(times)-1].Int}}
		if op.Phase != graph.Merge {
			spans = windows(*op.Window, z, times[0].Int)
		}
		for _, s := range spans {
			_, errStart := instant(s.start)
			if _, errEnd := instant(s.end); errStart != nil || errEnd != nil {
				return nil, errOverflow
			}
			bySpan[s] = append(bySpan[s], row)
		}
	}
	var all []pane
	for _, s := range slices.SortedFunc(maps.Keys(bySpan), func(a, b span) int { return cmp.Compare(a.start, b.start) }) {
		if last := len(all) - 1; op.Window.Gap > 0 && last >= 0 && s.start < all[last].end {
			all[last].end, all[last].rows = max(all[last].end, s.end), append(all[last].rows, bySpan[s]...)
		} else {
			all = append(all, pane{s, bySpan[s]})
		}
	}
	return all, nil
}

func timeColumns(op graph.Aggregate) []string {
	switch {
	case op.Window == nil:
		return nil
	case op.Phase == graph.Merge:
		return []string{graph.WindowStart, graph.WindowEnd}
	}
	return []string{op.Window.Column}
}

// windows returns those that hold the time t, or the session that it would be alone.
func windows(w graph.Window, z zone, t int64) (spans []span) {
	if w.Gap > 0 {
		return []span{{t, t + w.Gap.Microseconds()}}
	}
	if w.Unit != "" {
		return []span{z.unitAround(w.Unit, t)}
	}
	size, slide := w.Size.Microseconds(), cmp.Or(w.Slide, w.Size).Microseconds()
	for start := below(z.clock(t), slide); start+size > z.clock(t); start -= slide {
		spans = append(spans, span{z.dawn(start), z.dawn(start + size)})
	}
	return spans
}

// unitAround returns the unit of the calendar that holds t. One of a fixed length starts once in each such unit of UTC.
func (z zone) unitAround(unit string, t int64) span {
	length, fixed := map[string]int64{"second": second, "minute": minute, "hour": hour}[unit]
	if fixed {
		startIn := func(utc int64) int64 { return utc + below(z.clock(utc)+length-1, length) - z.clock(utc) }
		utc := below(t, length)
		if startIn(utc) > t {
			utc -= length
		}
		return span{start: startIn(utc), end: startIn(utc + length)}
	}
	start, _ := z.period(unit, t)
	for probe := start; ; probe += day / 2 {
		end, _ := z.period(unit, probe)
		switch {
		case end > t:
			return span{start: start, end: end}
		case end > start: // The clocks have gone back over midnight.
			start = end
		}
	}
}
