package local_test

import (
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func summing(t *testing.T, spec plan.Spec, columns string, more ...graph.Node) *plan.Plan {
	return compile(t, spec, append(more, events("in"), project("rows", "in", "at", "k", columns), sums("s", "rows"), output("out", "memory://out", "s"))...)
}

// midway runs a pipeline until one window has closed and the next is open, and then ends its input with two more rows.
func midway(r *rig, p *plan.Plan) {
	in := r.feed("in", 1)
	in.send(0, at(1, "a", 1), at(12, "a", 2))
	r.start(p).stop()
	in.send(0, at(13, "a", 4), at(25, "a", 8))
	in.Close()
}

func TestEditKeepsStateThatItDoesNotTouch(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		midway(r, summing(t, streaming(2), "v"))
		r.run(compile(t, streaming(2), events("in"), project("renamed", "in", "*", "v * 2 AS twice"), sums("s", "renamed"),
			output("out", "memory://out", "s"), output("new", "memory://new", "renamed")))
		r.holds("memory://out", "00:00,00:10,a,1", "00:10,00:20,a,6", "00:20,00:30,a,8")
		r.holds("memory://new", "00:13,a,4,8", "00:25,a,8,16")
	})
}

func TestEditThatLosesStateNeedsAChoice(t *testing.T) {
	for how, want := range map[execute.Resume][]string{
		execute.Reset:  {"00:00,00:10,a,1", "00:20,00:30,a,80"},
		execute.Replay: {"00:00,00:10,a,10", "00:10,00:20,a,60", "00:20,00:30,a,80"},
	} {
		live(t, func(t *testing.T, r *rig) {
			midway(r, summing(t, streaming(2), "v"))
			edited := summing(t, streaming(2), "v * 10 AS v")
			if err := r.fails(edited, `"s": the logic that feeds it has changed`, "Reset it", "replay it"); !execute.IsPermanent(err) {
				t.Error("the refusal would be tried again")
			}
			r.holds("memory://out", "00:00,00:10,a,1")
			r.resuming(how).run(edited)
			r.holds("memory://out", want...)
		})
	}
}

func TestNewStatefulNodeWithholdsAcrossRestarts(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 1)
		in.send(0, at(12, "a", 2))
		r.start(summing(t, streaming(2), "v")).stop()
		edited := summing(t, streaming(2), "v", windowed("n", "in", graph.Window{Column: "at", Size: 10 * time.Second}, "count(*) AS n"), output("counts", "memory://counts", "n"))
		_ = r.fails(edited, `"n": it is new, and has missed the rows already read from "in"`)
		r.resuming(execute.Reset).start(edited).stop()
		in.send(0, at(13, "a", 4), at(25, "a", 8))
		in.Close()
		r.run(edited)
		r.holds("memory://out", "00:10,00:20,a,6", "00:20,00:30,a,8")
		r.holds("memory://counts", "00:20,00:30,a,1")
	})
}

func TestResetWithholdsWindowsMadeOfWithheldOnes(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		nested := func(inner string) *plan.Plan {
			return compile(t, streaming(2), events("in"), sums(inner, "in"),
				windowed("minutes", inner, graph.Window{Column: "window_start", Size: time.Minute}, "sum(v) AS v"), output("out", "memory://out", "minutes"))
		}
		in := r.feed("in", 1)
		in.send(0, at(1, "a", 1), at(12, "a", 2))
		r.start(nested("s")).stop()
		in.send(0, at(25, "a", 4), at(61, "a", 8))
		in.Close()
		r.resuming(execute.Reset).run(nested("renamed"))
		r.holds("memory://out", "01:00,02:00,a,8") // The first minute would lack the 2.
	})
}

// Key a's group began before the reset and lasts into the second minute, which would lack its rows.
func TestResetWithholdsWindowsMadeOfAGroupThatOutlastsIt(t *testing.T) {
	const gap = 20 * time.Second
	for column, grouping := range map[string]func(id string) graph.Node{
		"window_end": func(id string) graph.Node {
			return node(id, graph.Aggregate{By: []string{"k"}, Columns: []string{"sum(v) AS n"}, Window: &graph.Window{Column: "at", Gap: gap}}, "in")
		},
		"at": func(id string) graph.Node {
			return node(id, graph.Over{Per: []string{"k"}, Order: []string{"at"}, Gap: gap, Columns: []string{"sum(v) AS n"}}, "in")
		},
	} {
		check := func(t *testing.T, r *rig) {
			nested := func(inner string) *plan.Plan {
				minutes := windowed("minutes", inner, graph.Window{Column: column, Size: time.Minute}, "sum(n) AS n")
				return compile(t, streaming(2), events("in"), grouping(inner), minutes, output("out", "memory://out", "minutes"))
			}
			in := r.feed("in", 1)
			in.send(0, at(1, "a", 1), at(12, "a", 1))
			r.start(nested("s")).stop()
			in.send(0, at(30, "a", 1), at(48, "a", 1), at(61, "a", 1), at(90, "a", 2), at(130, "a", 4))
			in.Close()
			r.resuming(execute.Reset).run(nested("renamed"))
			r.holds("memory://out", "02:00,03:00,a,4")
		}
		t.Run(column, func(t *testing.T) { live(t, check) })
	}
}

func TestMovedOutputNeedsAChoice(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		midway(r, summing(t, streaming(2), "v"))
		spec := streaming(2)
		spec.Groups = map[string][]string{"own": {"out"}}
		moved := summing(t, spec, "v")
		_ = r.fails(moved, `"out": job "default" has been writing it`)
		r.Resume = map[string]execute.Resume{"own": execute.Replay}
		r.run(moved)
		r.holds("memory://out", "00:00,00:10,a,1", "00:10,00:20,a,6", "00:20,00:30,a,8")
		r.Resume = nil
		_ = r.fails(summing(t, streaming(2), "v"), `job "own" has been writing it`)
	})
}

func TestLooserLabelCannotReleaseMarkedState(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		marked := streaming(2)
		marked.Markings.Labels = map[string]markings.Label{"in": {Markings: []string{"pii"}}}
		midway(r, summing(t, marked, "v"))
		_ = r.fails(summing(t, streaming(2), "v"), `"s": what it holds is marked pii`)
		r.resuming(execute.Reset).run(summing(t, streaming(2), "v"))
		r.holds("memory://out", "00:00,00:10,a,1", "00:20,00:30,a,8")
	})
}

func TestSourceThatHadEndedCannotReopenWindows(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		p := compile(t, streaming(2), timed("in", "in/*.csv", graph.EventTime{}), sums("s", "in"), folder("out", "s"))
		r.write("in/1.csv", "at,k,v", "1970-01-01T00:00:01Z,a,1")
		r.run(p)
		r.run(p)
		r.write("in/2.csv", "at,k,v", "1970-01-01T00:00:02Z,a,2", "1970-01-01T00:00:11Z,a,4")
		_ = r.fails(p, "an earlier run reached its end")
		r.holds("out/", "00:00,00:10,a,1")
		r.resuming(execute.Reset).run(p)
		r.holds("out/", "00:00,00:10,a,1", "00:10,00:20,a,4")
	})
}

func TestRowsWaitingToBeWrittenInOrderAreNotDroppedInSilence(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		spec, first := streaming(1), []graph.Node{events("in"), output("clean", "memory://clean", "in")}
		spec.Groups = map[string][]string{"reader": {"out"}}
		midway(r, compile(t, spec, append(first, sums("s", "clean"), output("out", "memory://out", "s"))...))
		r.holds("memory://clean", "00:01,a,1")
		alone := compile(t, streaming(1), first...)
		_ = r.fails(alone, `"clean": it is no longer written in the order of time`)
		r.resuming(execute.Replay).run(alone)
		r.holds("memory://clean", "00:01,a,1", "00:12,a,2", "00:13,a,4", "00:25,a,8")
	})
}

func TestChangedStaticTableIsNoted(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		type name struct {
			K    string `pipeplan:"k"`
			Name string `pipeplan:"name"`
		}
		p := compile(t, streaming(2), events("in"), node("names", graph.Input{URI: "memory://names", Schema: schema("k string, name string"), Static: true}),
			join("named", graph.LeftJoin, "in", "names", "k"), project("both", "named", "v", "name"), output("out", "memory://out", "both"))
		must(t, memory.Put(r.store, "names", []name{{"a", "old"}}))
		midway(r, p)
		must(t, memory.Put(r.store, "names", []name{{"a", "new"}}))
		equal(t, "notes", r.run(p).Notes, []string{`the static table "names" has changed since the last snapshot, and rows from now on are joined with the new one`})
		r.holds("memory://out", "1,old", "2,old", "4,new", "8,new")
	})
}

func TestResetOfAMovedOutputGoesOnFromItsOldJob(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		midway(r, summing(t, streaming(2), "v"))
		spec := streaming(2)
		spec.Groups, r.Resume = map[string][]string{"own": {"out"}}, map[string]execute.Resume{"own": execute.Reset}
		r.run(summing(t, spec, "v"))
		r.holds("memory://out", "00:00,00:10,a,1", "00:20,00:30,a,8")
	})
}
