package local_test

import (
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// recent is an over node of each key's last ten seconds.
func recent(columns ...string) graph.Over {
	return graph.Over{Per: []string{"k"}, Order: []string{"at"}, Frame: &graph.Frame{Span: 10 * time.Second}, Columns: columns}
}

// latest is an as-of join of rows that have the same columns.
func latest(span time.Duration) graph.Join {
	return graph.Join{On: [][2]string{{"k", "k"}}, RightPrefix: "r_", AsOf: &graph.AsOf{Left: "at", Right: "at", Span: span}}
}

func TestAnalyticsAreTheSameInBatchAndStream(t *testing.T) {
	const s = time.Second
	over := func(op graph.Over) []graph.Node {
		return []graph.Node{node("o", op, "in"), project("x", "o", "* EXCLUDE (at, k)")}
	}
	runs := func(frame *graph.Frame, columns ...string) []graph.Node {
		return over(graph.Over{Per: []string{"k"}, Order: []string{"at"}, Gap: 5 * s, Frame: frame, Columns: columns})
	}
	asOf := func(kind graph.JoinType, where string) []graph.Node {
		op := latest(5 * s)
		op.Type, op.Where = kind, where
		return []graph.Node{
			node("asks", graph.Filter{Where: "v < 0"}, "in"), node("rates", graph.Filter{Where: "v > 0"}, "in"),
			node("j", op, "asks", "rates"), project("x", "j", "v", "r_v"),
		}
	}
	const priced = "@04Z,a,-1 @10Z,a,-2 @15Z,a,-3 @16Z,a,-4|@05Z,a,1 @10Z,a,3 @10Z,a,2 @11Z,b,4"
	for name, c := range map[string]struct {
		files string // in which @ is the first minute of 1970
		steps []graph.Node
		want  string
	}{
		"a span has both its ends": {"@00Z,a,1 @10Z,a,2 @11Z,a,4|@10Z,a,8 @10Z,b,16", over(recent("sum(v) AS n")), "1,1 2,11 8,11 4,14 16,16"},
		"ties share a rank and a total": {"@00Z,a,1 @01Z,a,4|@01Z,a,2 @02Z,a,8",
			runs(nil, "row_number() AS n", "rank() AS r", "dense_rank() AS d", "sum(v) AS s"), "1,1,1,1,1 2,2,2,2,7 4,3,2,2,7 8,4,4,3,15"},
		"only more than a gap starts afresh": {"@00Z,a,1 @11Z,a,4|@05Z,a,2 @12Z,a,8", runs(nil, "lag(v) AS l"), "1, 2,1 4, 8,4"},
		"a frame of rows": {"@00Z,a,4 @01Z,a,1|@02Z,a,2 @03Z,a,1", runs(&graph.Frame{Rows: 1}, "max(v) AS m"),
			"4,4 1,4 2,2 1,2"},
		"the greatest of the latest":    {priced, asOf(graph.LeftJoin, ""), "-1, -2,3 -3,3 -4,"},
		"where comes before the choice": {priced, asOf(graph.InnerJoin, "r_v = 1"), "-2,1"},
		"weeks start on Monday": {"1970-01-04T23:59:59Z,a,1 1970-01-05T00:00:00Z,a,2|@00Z,a,4", []graph.Node{
			windowed("w", "in", graph.Window{Column: "at", Unit: "week"}, "sum(v) AS v"), project("x", "w", "date(window_start) AS monday", "v"),
		}, "1969-12-29,5 1970-01-05,2"},
		"an array becomes rows": {"@00Z,a,1 @01Z,b,", []graph.Node{
			project("lists", "in", `'[' || CAST(v AS string) || ', "' || k || '", null]' AS list`),
			node("e", graph.Explode{Column: "list", As: "element"}, "lists"), project("x", "e", "coalesce(element, 'none') AS element"),
		}, "1 a none"},
	} {
		inBothModes(t, name, c.files, c.steps, c.want)
	}
}

func TestOverGivesARowOnceTheWatermarkIsPastIt(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 1)
		in.send(0, at(1, "a", 1), at(5, "a", 2))
		b := r.start(compile(t, streaming(2), events("in"), node("x", recent("sum(v) AS n"), "in"), output("out", "memory://out", "x")))
		r.holds("memory://out", "00:01,a,1,1")
		in.send(0, at(5, "a", 4), at(6, "b", 8))
		settle()
		r.holds("memory://out", "00:01,a,1,1", "00:05,a,2,7", "00:05,a,4,7")
		b.stop()
	})
}

// The rows at 00:12 and 00:13 would lack those that the reset has dropped.
func TestAnEditedOverWithholdsTheRowsWhoseFramesAreNotWhole(t *testing.T) {
	moving := func(t *testing.T, call string) *plan.Plan {
		return compile(t, streaming(2), events("in"), node("x", recent(call+" AS n"), "in"), output("out", "memory://out", "x"))
	}
	live(t, func(t *testing.T, r *rig) {
		midway(r, moving(t, "sum(v)"))
		edited := moving(t, "sum(v * 10)")
		_ = r.fails(edited, `"x": the logic that feeds it has changed`)
		r.resuming(execute.Reset).run(edited)
		r.holds("memory://out", "00:01,a,1,1", "00:25,a,8,80")
	})
}

// BenchmarkAnalyticsMemory is BenchmarkStreamMemory for an over node and an as-of join.
func BenchmarkAnalyticsMemory(b *testing.B) {
	in := node("in", graph.Input{URI: "ticks://all", Schema: schema(tickColumns), Time: &graph.EventTime{Column: "at", Delay: time.Second}})
	steps := []graph.Node{node("over", recent("avg(v) AS mean", "max(v) AS most"), "in"), node("asof", latest(10*time.Second), "in", "in")}
	for _, step := range steps {
		for name, keys := range map[string]int64{"1000-keys": 1000, "new-keys": 1 << 40} {
			b.Run(step.ID+"/"+name, func(b *testing.B) {
				p := compile(b, streaming(2), in, step, output("out", "drain://out", step.ID))
				compareMemory(b, 10, func(r *rig, events int64) {
					out := &drain{}
					r.Sources["ticks"], r.Sinks["drain"] = ticker{partitions: 4, rows: events / 4, keys: keys, stall: 10 * time.Millisecond}, out
					r.run(p)
					equal(b, "rows", out.rows.Load(), events)
				})
			})
		}
	}
}
