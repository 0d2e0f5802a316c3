package local_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func growing(id, uri, columns string) graph.Node {
	return node(id, graph.Input{URI: uri, Schema: schema(columns), Incremental: true})
}

// nightly compiles some nodes, which may read "in".
func nightly(t testing.TB, nodes ...graph.Node) *plan.Plan {
	t.Helper()
	return compile(t, plan.Spec{}, append(nodes, growing("in", "in/*.csv", "k string, v int64"))...)
}

func marking(id string) plan.Spec {
	return plan.Spec{Markings: markings.Policy{Labels: map[string]markings.Label{id: {Markings: []string{"pii"}}}}}
}

// reads requires a build's last job to read so many rows of "in", and to note each of some phrases.
func (r *rig) reads(p *plan.Plan, rows int64, phrases ...string) {
	r.t.Helper()
	report := r.run(p)
	equal(r.t, "the rows that were read", report.Rows["in"], rows)
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(report.Notes, "\n"), phrase) {
			r.t.Errorf("no note says %q: %q", phrase, report.Notes)
		}
	}
}

func (r *rig) remove(pattern string) {
	r.t.Helper()
	names, err := filepath.Glob(filepath.Join(r.Root, pattern))
	must(r.t, err)
	for _, name := range names {
		must(r.t, os.RemoveAll(name))
	}
}

func (r *rig) replay(p *plan.Plan, job string) {
	r.t.Helper()
	r.Resume = map[string]execute.Resume{job: execute.Replay}
	r.run(p)
	r.Resume = nil
}

func (r *rig) compact(folder string, keep time.Duration) file.Compacted {
	r.t.Helper()
	done, err := file.New(r.Root).Compact(r.t.Context(), folder, file.CompactOptions{Keep: keep})
	must(r.t, err)
	return done
}

func TestAReplacedOutputSaysWhyItIsBuiltInFull(t *testing.T) {
	r := newRig(t)
	p := nightly(t, input("names", "names.csv", "k string, name string"), join("j", graph.LeftJoin, "in", "names", "k"),
		output("x", "x.csv/", "j"))
	r.write("names.csv", "k,name", "a,A")
	r.write("in/2.csv", "k,v", "a,1")
	r.reads(p, 1, "no earlier build")
	r.write("in/1.csv", "k,v", "a,2") // It sorts before the one that was taken.
	r.reads(p, 1)
	r.write("in/1.csv", "k,v", "a,2") // It has the same bytes.
	equal(t, "the status", r.run(p).Status, execute.Unchanged)
	r.write("in/1.csv", "k,v", "a,3")
	r.reads(p, 2, `"in/1.csv" of "in" changed`)
	r.write("names.csv", "k,name", "a,B")
	r.reads(p, 2, `"names" has changed`)
	r.remove("x.csv/part-*")
	r.reads(p, 2, "may not hold what its last build left")
	r.Force = true
	r.reads(p, 2, "asked for")
	r.Force = false
	r.remove("in/2.csv")
	r.reads(p, 1, `"in/2.csv" of "in" went away`)
	r.holds("x.csv/", "a,3,B")
}

func TestSavedStatesGiveTheWholeAnswerAndKeepTheirLabel(t *testing.T) {
	r := newRig(t)
	p := compile(t, marking("in"), growing("in", "in/*.csv", "k string, v int64"),
		group("g", "in", "k", "avg(v) AS mean", "sum(1 / (v - v)) AS unneeded"), project("s", "g", "k", "mean"), output("x", "x.csv", "s"))
	r.write("in/1.csv", "k,v", "a,1")
	r.run(p)
	r.write("in/2.csv", "k,v", "a,2", "b,5")
	r.reads(p, 2)
	r.holds("x.csv", "a,1.5", "b,5.0")
	states, err := filepath.Glob(filepath.Join(r.Root, ".pipeplan/nightly/*/*/state-0/.pipeplan.state"))
	must(t, err)
	equal(t, "the saved tables", len(states), 1)
	label, err := os.ReadFile(states[0])
	must(t, err)
	equal(t, "whether they are marked", strings.Contains(string(label), "pii"), true)

	r.remove("x.csv")
	r.reads(p, 0)
	r.holds("x.csv", "a,1.5", "b,5.0")
	r.remove(".pipeplan/nightly/*/*/state-0/part-*")
	r.reads(p, 3, "its saved states are gone")
}

func TestWhatIsExpectedConcernsAllTheRows(t *testing.T) {
	expect := &graph.Expect{Unique: []string{"v"}, Rows: &graph.RowRange{Min: 2, Max: new(int64(3))}}
	for _, op := range []graph.Output{
		{URI: "x.csv/", Expect: expect},
		{URI: "x.csv/", Expect: expect, Write: graph.Upsert, Key: []string{"k"}, PartitionBy: []string{"k"}},
	} {
		r, p := newRig(t), nightly(t, node("x", op, "in"))
		r.write("in/1.csv", "k,v", "a,1", "b,2")
		r.run(p)
		r.write("in/2.csv", "k,v", "c,2")
		_ = r.fails(p, "2 of 3 rows are not unique")
		r.write("in/2.csv", "k,v", "c,3")
		r.reads(p, 1)
		r.write("in/3.csv", "k,v", "d,4")
		_ = r.fails(p, "it has 4 rows")
	}
}

func appended(id, from string) graph.Node {
	return node(id, graph.Output{URI: id + ".csv/", Write: graph.Append}, from)
}

func TestAnAppendTakesEachFileOnce(t *testing.T) {
	r := newRig(t).remembering()
	nodes := []graph.Node{growing("in", "in/*.csv", "k string, v int64"), appended("x", "in"),
		group("g", "in", "", "median(v) AS m"), output("y", "y.csv", "g")}
	p := compile(t, plan.Spec{Groups: map[string][]string{"both": {"x", "y"}}}, nodes...)
	r.write("in/1.csv", "k,v", "a,1")
	r.run(p)
	r.write("in/2.csv", "k,v", "b,3")
	r.Force = true
	r.run(p)
	r.run(p)
	r.holds("x.csv/", "a,1", "b,3")
	r.holds("y.csv", "2.0")

	r.remove("in/1.csv")
	r.run(p)
	r.write("in/1.csv", "k,v", "a,1") // It has come back.
	renamed := compile(t, plan.Spec{Name: "other"}, growing("renamed", "in/*.csv", "k string, v int64"), appended("x", "renamed"))
	r.run(renamed)
	r.holds("x.csv/", "a,1", "b,3")

	r.write("in/2.csv", "k,v", "b,4")
	_ = r.fails(p, `"in/2.csv" of "in" changed`, `replay job "both"`)
	r.replay(p, "both")
	r.holds("x.csv/", "a,1", "b,4")
	r.remove("in/*")
	r.run(renamed)
	r.holds("x.csv/", "a,1", "b,4")
}

func TestAnAppendDoesNotGuessWhatItHasTaken(t *testing.T) {
	r, p := newRig(t), nightly(t, appended("x", "in"))
	r.write("in/1.csv", "k,v", "a,1")
	r.run(compile(t, plan.Spec{}, input("in", "in/*.csv", "k string, v int64"), appended("x", "in")))
	_ = r.fails(p, "nothing records which data its latest rows came from")
	r.replay(p, "x")
	_ = r.fails(compile(t, plan.Spec{}, growing("other", "in/", "k string, v int64"), appended("x", "other")),
		`"in/" in place of "in/*.csv"`)
	r.remove("x.csv")
	r.reads(p, 1, "no longer holds what its last build wrote")
	r.holds("x.csv/", "a,1")

	unable := compile(t, plan.Spec{}, growing("in", "memory://in", "k string, v int64"), appended("x", "in"))
	_ = r.fails(unable, `the connector of "in" cannot tell what is new`)
}

func TestAnAppendRefusesPartsThatHaveBeenBuiltAgain(t *testing.T) {
	r, p := newRig(t), nightly(t, output("parts", "parts.csv/", "in"), appended("x", "parts"))
	r.write("in/1.csv", "k,v", "a,1")
	r.run(p)
	r.write("in/1.csv", "k,v", "a,2")
	_ = r.fails(p, `"parts.csv/" of "parts" changed`)
	r.holds("x.csv/", "a,1")
	_ = r.fails(nightly(t, output("parts", "elsewhere.csv/", "in"), appended("x", "parts")), `"elsewhere.csv/" in place of "parts.csv/"`)
}

func TestPartsGoOnAfterACrashJustPastTheirCommit(t *testing.T) {
	r, p := newRig(t), nightly(t, output("parts", "parts.csv/", "in"), appended("x", "parts"))
	r.write("in/1.csv", "k,v", "a,1")
	r.run(p)
	r.remove(".pipeplan/nightly/*/*/version")
	r.write("in/2.csv", "k,v", "a,2")
	r.run(p)
	r.holds("x.csv/", "a,1", "a,2")
}

func TestAnAppendFollowsItsFiles(t *testing.T) {
	r := newRig(t)
	from := func(uris ...string) *plan.Plan {
		nodes := []graph.Node{node("all", graph.Union{}), appended("x", "all")}
		for i, uri := range uris {
			nodes = append(nodes, growing(fmt.Sprint("in", i), uri, "k string, v int64"))
			nodes[0].From = append(nodes[0].From, fmt.Sprint("in", i))
		}
		return compile(t, plan.Spec{}, nodes...)
	}
	r.write("in/a.csv", "k,v", "a,1")
	r.write("in/b.csv", "k,v", "b,2")
	must(t, os.WriteFile(filepath.Join(r.Root, "in/a2.csv"), nil, 0o666))
	r.run(from("in/a*.csv", "in/b*.csv"))
	_ = r.fails(from("in/*.csv"), `"in0" now reads what "in1" has`)
	_ = r.fails(from("in/typo*.csv", "in/b*.csv"), "no file matches")
	r.write("in/a2.csv", "k,v", "a,3")
	must(t, os.Rename(filepath.Join(r.Root, "in"), filepath.Join(r.Root, "moved")))
	_ = r.fails(from("in/a*.csv", "in/b*.csv"), "no file matches")
	must(t, os.Rename(filepath.Join(r.Root, "moved"), filepath.Join(r.Root, "in")))
	r.run(from("in/a*.csv", "in/b*.csv"))
	must(t, os.Rename(filepath.Join(r.Root, "in"), filepath.Join(r.Root, "moved")))
	r.run(from("moved/a*.csv", "moved/b*.csv"))
	r.holds("x.csv/", "a,1", "b,2", "a,3")
}

func TestAnUpsertLeavesOneRowOfEachKeyThatOthersWrote(t *testing.T) {
	r := newRig(t)
	compiled := func(op graph.Output) *plan.Plan {
		return compile(t, plan.Spec{}, growing("in", "in/*.csv", "k string, day int64, v int64"), node("x", op, "in"))
	}
	log := graph.Output{URI: "x.csv/", Write: graph.Append, PartitionBy: []string{"day"}}
	r.write("in/1.csv", "k,day,v", "a,1,1", "a,2,2", "b,1,1", "b,1,9", "c,3,1")
	r.run(compiled(log))
	table := log
	table.Write, table.Key, table.DeleteWhere = graph.Upsert, []string{"k"}, "v = 9"
	_ = r.fails(compiled(table), "two stored rows")
	table.LatestBy = []string{"v"}
	r.run(compiled(table))
	r.holds("x.csv/*/", "a,2", "c,1")
	_ = r.fails(compiled(log), "its rows were upserted")

	table.PartitionBy = []string{"k"}
	r.replay(compiled(table), "x")
	r.remove("x.csv/k=c") // It has expired.
	r.write("in/2.csv", "k,day,v", "d,4,1")
	r.run(compiled(table))
	r.holds("x.csv/*/", "2,2", "4,1")
}

func TestUpsert(t *testing.T) {
	for _, uri := range []string{"x.csv/", "memory://x"} {
		r := newRig(t)
		op := graph.Output{URI: uri, Write: graph.Upsert, Key: []string{"k"}, DeleteWhere: "v < 0"}
		p := compile(t, marking("in"), growing("in", "in/*.csv", "k string, v int64"), node("x", op, "in"))
		r.write("in/1.csv", "k,v", "a,1", "a,1", ",2", "b,3")
		r.run(p)
		r.write("in/2.csv", "k,v", "a,5", "a,6")
		_ = r.fails(p, `two new rows have the same "k" and differ`)
		r.write("in/2.csv", "k,v", ",4", "b,-1")
		r.run(p)
		r.holds(uri, "a,1", ",4")

		r.write("in/3.csv", "k,v", "b,7")
		report := r.run(nightly(t, project("more", "in", "*", "v + 1 AS w"), node("x", op, "more")))
		r.holds(uri, "a,1,", ",4,", "b,7,8")
		equal(t, "the label", report.Labels["x"].Markings, []string{"pii"})
		_ = r.fails(nightly(t, node("x", op, "in")), `it lacks "w"`)
		op.Key = []string{"v"}
		_ = r.fails(nightly(t, node("x", op, "in")), "the key and the latest_by")
	}
}

func TestAnUpsertWritesOnlyThePartitionsThatItTouches(t *testing.T) {
	r := newRig(t)
	op := graph.Output{URI: "x.csv/", Write: graph.Upsert, Key: []string{"k"}, LatestBy: []string{"seq"}, PartitionBy: []string{"day"}}
	p := compile(t, plan.Spec{}, growing("in", "in/*.csv", "k string, day int64, seq int64"), node("x", op, "in"))
	r.write("in/1.csv", "k,day,seq", "a,1,1", "b,2,1", "c,3,1", "c,3,")
	r.run(p)
	untouched, _ := filepath.Glob(filepath.Join(r.Root, "x.csv/day=3/*"))
	r.write("in/2.csv", "k,day,seq", "a,2,1") // On a tie the new row stays, and this one moves.
	r.reads(p, 1, "touch 2 partitions")
	r.holds("x.csv/day=2/", "a,1", "b,1")
	now, _ := filepath.Glob(filepath.Join(r.Root, "x.csv/day=[13]/*"))
	equal(t, "the other files", now, untouched)
}

func TestADeclaredKeyStillHoldsOfTheNewParts(t *testing.T) {
	r := newRig(t)
	spec := plan.Spec{Sources: map[string]partition.Source{"parts": {Partitions: 3, Key: []string{"k"}, Partitioner: "murmur2"}}}
	p := compile(t, spec, growing("in", "in/*.csv", "k string, v int64"), output("parts", "parts.csv/", "in"),
		group("g", "parts", "k", "sum(v) AS v"), output("x", "x.csv", "g"))
	r.write("in/1.csv", "k,v", "a,1", "b,2", "c,3")
	r.run(p)
	r.write("in/2.csv", "k,v", "a,10")
	equal(t, "the notes", r.run(p).Notes, nil)
	r.holds("x.csv", "a,11", "b,2", "c,3")
}
