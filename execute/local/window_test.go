package local_test

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestWindowsAreTheSameInBatchAndStream(t *testing.T) {
	const s = time.Second
	over := func(w graph.Window) []graph.Node {
		w.Column = "at"
		return []graph.Node{windowed("x", "in", w, "sum(v) AS v")}
	}
	near := func(kind graph.JoinType) []graph.Node {
		return []graph.Node{
			node("asks", graph.Filter{Where: "v < 0"}, "in"), node("answers", graph.Filter{Where: "v > 0"}, "in"), project("right", "answers", "k", "at AS seen", "v AS w"),
			node("j", graph.Join{Type: kind, On: [][2]string{{"k", "k"}}, Within: &graph.Within{Left: "at", Right: "seen", Span: 5 * s}}, "asks", "right"),
			project("x", "j", "k", "v", "w"),
		}
	}
	for name, c := range map[string]struct {
		files string // in which @ is the first minute of 1970
		steps []graph.Node
		want  string
	}{
		"one partition runs ahead": {"@01Z,a,1 @55Z,a,2|@02Z,a,4 @03Z,a,8", over(graph.Window{Size: 10 * s}), "00:00,00:10,a,13 00:50,01:00,a,2"},
		"before 1970":              {"1969-12-31T23:59:59Z,a,1 @00Z,a,2", over(graph.Window{Size: 10 * s}), "1969-12-31T23:59:50Z,00:00,a,1 00:00,00:10,a,2"},
		"sliding, on a boundary":   {"@10Z,a,1|@14Z,a,2 @15Z,a,4", over(graph.Window{Size: 10 * s, Slide: 5 * s}), "00:05,00:15,a,3 00:10,00:20,a,7 00:15,00:25,a,4"},
		"a row bridges sessions":   {"@00Z,a,1 @08Z,a,2 @13Z,a,8|@04Z,a,4", over(graph.Window{Gap: 5 * s}), "00:00,00:13,a,7 00:13,00:18,a,8"},
		"a day of 23 hours": {"2025-03-29T23:00:00Z,a,1 2025-03-30T22:00:00Z,a,4|2025-03-30T21:59:59Z,a,2", over(graph.Window{Size: 24 * time.Hour, Zone: "Europe/Paris"}),
			"2025-03-29T23:00:00Z,2025-03-30T22:00:00Z,a,3 2025-03-30T22:00:00Z,2025-03-31T22:00:00Z,a,4"},
		"uneven windows of windows": {"@01Z,a,1 @16Z,a,2 @19Z,a,4 @21Z,a,8", []graph.Node{sums("s", "in"), windowed("x", "s", graph.Window{Column: "window_start", Size: 15 * s}, "sum(v) AS v")},
			"00:00,00:15,a,7 00:15,00:30,a,8"},
		"the top of each window": {"@01Z,a,3 @02Z,c,2 @11Z,a,1|@03Z,c,2", []graph.Node{sums("s", "in"), node("x", graph.Sort{Order: []string{"v DESC"}, Limit: 1, Per: []string{"window_end"}}, "s")},
			"00:00,00:10,c,4 00:10,00:20,a,1"},
		"duplicates are dropped":     {"@01Z,a,1 @11Z,a,1|@02Z,a,1", []graph.Node{windowed("x", "in", graph.Window{Column: "at", Size: 10 * s})}, "00:00,00:10,a 00:10,00:20,a"},
		"pairs within a span":        {"@10Z,a,-1 @30Z,a,-2|@05Z,a,1 @15Z,a,2 @16Z,a,3", near(graph.LeftJoin), "a,-1,1 a,-1,2 a,-2,"},
		"both sides' unmatched rows": {"@10Z,a,-1 @30Z,a,-2|@15Z,a,2 @16Z,a,3", near(graph.FullJoin), "a,-1,2 a,-2, a,,3"},
	} {
		inBothModes(t, name, c.files, c.steps, c.want)
	}
}

// inBothModes checks the rows of the step "x" in a batch and in a stream. In the files of "in", @ is the first minute of 1970.
func inBothModes(t *testing.T, name, files string, steps []graph.Node, want string) {
	eachSize(t, name, func(r *rig, spec plan.Spec) {
		in, _ := r.table("in", eventColumns, strings.ReplaceAll(files, "@", "1970-01-01T00:00:"))
		in.Time = &graph.EventTime{Column: "at"}
		for _, spec.Mode = range []graph.Mode{graph.Batch, graph.Stream} {
			uri := "memory://" + string(spec.Mode)
			r.run(compile(r.t, spec, append(steps, node("in", in), output("out", uri, "x"))...))
			r.holds(uri, strings.Fields(want)...)
		}
	})
}

func TestStreamSortedByTime(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 2)
		in.send(0, at(4, "a", 1), at(2, "a", 2), at(20, "a", 3))
		in.send(1, at(3, "a", 4), at(9, "a", 5))
		b := r.start(compile(t, streaming(2), timed("in", "memory://in", graph.EventTime{Delay: 2 * time.Second}),
			node("x", graph.Sort{Order: []string{"at"}}, "in"), output("out", "memory://out", "x")))
		equal(t, "rows", brief(r.lines("memory://out")), []string{"00:02,a,2", "00:03,a,4", "00:04,a,1"})
		b.stop()
	})
}

func TestStateIsFreedAsBoundsPass(t *testing.T) {
	for name, steps := range map[string][]graph.Node{
		"windows":  {node("x", graph.Aggregate{By: []string{"k"}, Window: &graph.Window{Column: "at", Size: time.Second}}, "in")},
		"sessions": {node("x", graph.Aggregate{By: []string{"k"}, Window: &graph.Window{Column: "at", Gap: time.Second}}, "in")},
		"over":     {node("x", graph.Over{Per: []string{"k"}, Order: []string{"at"}, Gap: time.Second, Columns: []string{"lag(v) AS n"}}, "in")},
		"asof":     {node("x", latest(time.Second), "in", "in")},
		"sort":     {node("x", graph.Sort{Order: []string{"at"}}, "in")},
		"join":     {node("x", graph.Join{Type: graph.SemiJoin, On: [][2]string{{"k", "k"}}, Within: &graph.Within{Left: "at", Right: "at", Span: time.Second}}, "in", "in")},
	} {
		const rows = 300_000 // each with a key of its own, so keeping them would pass the limit
		r, out, spec := newRig(t), &drain{}, streaming(1)
		r.Sources["ticks"], r.Sinks["drain"], spec.Profiles = ticker{partitions: 1, rows: rows, keys: rows}, out, sized(1, 4<<20)
		r.run(compile(t, spec, append(steps, node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at"}}), output("out", "drain://out", "x"))...))
		equal(t, "rows of "+name, out.rows.Load(), rows)
	}
}
