package local_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func phase(p graph.Phase) graph.Aggregate {
	return graph.Aggregate{By: []string{"k"}, Columns: []string{"sum(v) AS v"}, Phase: p}
}

func duplicateOfSales(t *testing.T, shard int, out graph.Output) *plan.Plan {
	spec := plan.Spec{Sources: map[string]partition.Source{"in": {Partitions: 3, Take: &partition.Take{Shard: shard, Of: 3}}}}
	return compile(t, spec, input("in", "in/", "k string, v int64"), node("half", phase(graph.Partial), "in"), node("states", out, "half"))
}

func TestAMergeByHandChecksTheRecordedTakes(t *testing.T) {
	places := map[string]func(run int) (written graph.Output, read string){
		"files": func(run int) (graph.Output, string) {
			return graph.Output{URI: fmt.Sprintf("states/%d.csv", run)}, "states/*.csv"
		},
		"folders": func(run int) (graph.Output, string) {
			return graph.Output{URI: fmt.Sprintf("states/%d.csv/", run)}, "states/*/*.csv"
		},
		"one folder": func(int) (graph.Output, string) {
			return graph.Output{URI: "states.csv/", Write: graph.Append}, "states.csv/"
		},
	}
	for _, c := range []struct {
		shards             []int
		total, note, fails string
	}{
		{shards: []int{0, 1, 2}, total: "a,321"},
		{shards: []int{0, 2}, total: "a,301", note: "those of shard 1 are missing"},
		{shards: []int{0, 1, 1, 2}, fails: `shard 1 of 3 of "in" is there twice`},
		{shards: []int{0, 0, 2}, fails: `shard 0 of 3 of "in" is there twice`},
		{shards: []int{0, 1, 2, 0, 1, 2}, fails: `shard 0 of 3 of "in" is there twice`},
	} {
		for name, place := range places {
			t.Run(fmt.Sprint(name, c.shards), func(t *testing.T) {
				r := sales(t)
				for run, shard := range c.shards {
					written, _ := place(run)
					r.run(duplicateOfSales(t, shard, written))
				}
				_, read := place(0)
				merge := compile(t, plan.Spec{}, input("states", read, "k string, v string"), node("sum", phase(graph.Merge), "states"), output("out", "out.csv", "sum"))
				if c.fails != "" {
					_ = r.fails(merge, c.fails)
					r.holds("out.csv")
					return
				}
				notes := strings.Join(r.run(merge).Notes, "\n")
				if !strings.Contains(notes, c.note) || c.note == "" && notes != "" {
					t.Errorf("got the notes %q, want %q", notes, c.note)
				}
				r.holds("out.csv", c.total)
			})
		}
	}
}

func TestRunsOverOtherDataAreRepeatsOnlyInPlacesOfTheirOwn(t *testing.T) {
	merge := compile(t, plan.Spec{}, input("states", "states/*/*.csv", "k string, v string"), node("sum", phase(graph.Merge), "states"), output("out", "out.csv", "sum"))
	r := sales(t)
	appendTo := func(shard int, folder string) {
		r.run(duplicateOfSales(t, shard, graph.Output{URI: "states/" + folder + ".csv/", Write: graph.Append}))
	}
	for shard := range 3 {
		appendTo(shard, fmt.Sprint(shard))
	}
	r.write("in/0.csv", "k,v", "a,4000")
	appendTo(0, "0")
	equal(t, "notes after a night with rows for one shard", r.run(merge).Notes, nil)
	r.holds("out.csv", "a,4321")

	r.write("in/1.csv", "k,v", "a,20") // As on another machine.
	appendTo(1, "again")
	_ = r.fails(merge, `shard 1 of 3 of "in" is there twice, in "states/1.csv/" and "states/again.csv/"`)
}

func TestTheRestartsOfADuplicateStreamAreOneRun(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		in := r.feed("in", 2)
		windows := sums("half", "in").Op.(graph.Aggregate)
		for run, shard := range []int{0, 1, 1} {
			spec := streaming(1)
			spec.Name = fmt.Sprint(shard)
			spec.Sources = map[string]partition.Source{"in": {Partitions: 2, Take: &partition.Take{Shard: shard, Of: 2}}}
			windows.Phase = graph.Partial
			in.send(shard, at(int64(10*run), "a", 1), at(int64(10*run+10), "b", 1))
			r.start(compile(t, spec, events("in"), node("half", windows, "in"), output("states", fmt.Sprintf("states/%d.csv/", shard), "half"))).stop()
		}
		windows.Phase = graph.Merge
		states := input("states", "states/*/*.csv", "window_start timestamp, window_end timestamp, k string, v string")
		report := r.run(compile(t, plan.Spec{}, states, node("sum", windows, "states"), output("out", "out.csv", "sum")))
		equal(t, "notes", report.Notes, nil)
		r.holds("out.csv", "00:00,00:10,a,1", "00:10,00:20,a,1", "00:20,00:30,a,1", "00:20,00:30,b,1")
	})
}
