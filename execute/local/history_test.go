package local_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func (r *rig) history(uri string) connect.History {
	r.t.Helper()
	var historian connect.Historian = file.New(r.Root)
	if strings.HasPrefix(uri, "memory://") {
		historian = r.store
	}
	h, found, err := historian.History(r.t.Context(), uri)
	must(r.t, err)
	equal(r.t, "there is a history at "+uri, found, true)
	return h
}

// logging appends some columns of a day's file to "log".
func logging(t *testing.T, spec plan.Spec, day string, log graph.Output, columns string, more ...graph.Node) *plan.Plan {
	var b graph.Builder
	b.Param("day", graph.String())
	spec.Params, log.Write = map[string]string{"day": day}, graph.Append
	nodes := []graph.Node{
		input("in", "${day}.csv", "a int64, b string"), project("picked", "in", strings.Split(columns, ", ")...), node("log", log, "picked"),
	}
	return compileWith(t, &b, spec, append(nodes, more...)...)
}

func TestTheHostIsToldWhatIsReallyStored(t *testing.T) {
	inEachStore(t, func(t *testing.T, r *rig, prefix string) {
		log := graph.Output{URI: prefix + "log.csv/"}
		r.write("mon.csv", "a,b", "1,p")
		r.write("tue.csv", "a,b", "2,q")
		r.Build = "first"
		r.run(logging(t, plan.Spec{Markings: markings.Policy{Labels: map[string]markings.Label{"in": personal()}}}, "mon", log, "a"))

		r.Build = "second"
		take := partition.Take{Shard: 0, Of: 1}
		public := logging(t, plan.Spec{Sources: map[string]partition.Source{"in": {Partitions: 1, Take: &take}}}, "tue", log, "b")
		report := r.run(public)
		equal(t, "the plan's label", public.Outputs["log"].Label, markings.Label{})
		equal(t, "the report's", report.Labels, map[string]markings.Label{"log": personal()})
		equal(t, "notes", report.Notes, []string{`"log" is stored with pii, beyond the plan's label, because of what was committed there before`})

		h := r.history(log.URI)
		h.Provenance = nil
		version := h.Builds[len(h.Builds)-1].Version // It differs with the file's time.
		equal(t, "the version that was taken from is recorded", version != "", true)
		equal(t, "the history", h, connect.History{Label: personal(), Schema: schema("a int64, b string"), Builds: []connect.Build{
			{ID: "first", Params: map[string]string{"day": "mon"}},
			{ID: "second", Params: map[string]string{"day": "tue"}, Takes: map[string]partition.Take{"in": take}, Version: version},
		}})

		r.Build = "third"
		r.run(compile(t, plan.Spec{}, input("in", "in.csv", "k string"), node("log", log, "in")))
		h = r.history(log.URI)
		h.Provenance = nil
		equal(t, "the history once replaced", h, connect.History{Schema: schema("k string"), Builds: []connect.Build{{ID: "third"}}})
	})
}

func TestOneBuildIDIsOneLogic(t *testing.T) {
	r := newRig(t)
	r.write("mon.csv", "a,b", "1,p")
	r.write("tue.csv", "a,b", "2,q")
	log := graph.Output{URI: "log.csv/"}
	r.Build = "nightly"
	for range 2 {
		r.run(logging(t, plan.Spec{}, "mon", log, "a"))
	}
	r.run(logging(t, plan.Spec{Profiles: shards(5)}, "mon", log, "a"))
	for _, other := range []*plan.Plan{
		logging(t, plan.Spec{}, "tue", log, "a"),
		logging(t, plan.Spec{}, "mon", log, "a + 1 AS a"),
		logging(t, plan.Spec{Markings: markings.Policy{Labels: map[string]markings.Label{"in": personal()}}}, "mon", log, "a"),
		logging(t, plan.Spec{Sources: map[string]partition.Source{"in": {Partitions: 2, Take: &partition.Take{Shard: 1, Of: 2}}}}, "mon", log, "a"),
	} {
		err := r.fails(other, `already committed under the build ID "nightly", with other logic`)
		equal(t, "it is permanent", execute.IsPermanent(err), true)
	}
	r.holds("log.csv/", "1")
}

func TestOneBuildIDReplaysOneLogic(t *testing.T) {
	live(t, func(t *testing.T, r *rig) {
		r.Build = "deploy"
		r = r.resuming(execute.Replay)
		midway(r, summing(t, streaming(2), "v"))
		_ = r.fails(summing(t, streaming(2), "v", output("copy", "memory://copy", "in")), `already been replayed under the build ID "deploy"`)
	})
}

func eachKindOfLog() []graph.Output {
	return []graph.Output{
		{URI: "log.csv/"}, {URI: "log.csv.gz/"}, {URI: "log.jsonl/"}, {URI: "log.parquet/"}, {URI: "memory://log"},
		{URI: "log.csv/", Options: map[string]string{"header": "false"}},
	}
}

func TestAnAppendMayAddAndDropColumns(t *testing.T) {
	for _, log := range eachKindOfLog() {
		r := newRig(t)
		r.write("mon.csv", "a,b", "1,p")
		readers := func(columns ...string) []graph.Node {
			return []graph.Node{
				project("read", "log", columns...), output("x", "x.csv", "read"),
				group("count", "log", "", "count(*) AS n"), output("n", "n.csv", "count"),
			}
		}
		r.run(logging(t, plan.Spec{}, "mon", log, "a", readers("a")...))
		r.run(logging(t, plan.Spec{}, "mon", log, "b, a", readers("a")...))
		r.holds("x.csv", "1", "1")
		r.run(logging(t, plan.Spec{}, "mon", log, "b, a + 1 AS c", readers("c", "b")...))
		r.holds("x.csv", ",", ",p", "2,p")
		r.holds("n.csv", "3")

		another := node("in", graph.Input{URI: log.URI, Options: log.Options, Schema: schema("c int64, a int64")})
		r.run(compile(t, plan.Spec{}, another, output("y", "y.csv", "in")))
		r.holds("y.csv", ",1", ",1", "2,")
		notes := r.only("x").run(logging(t, plan.Spec{}, "mon", log, "a AS unbuilt", readers("unbuilt")...)).Notes
		equal(t, "notes", notes, []string{`"log" has not been built with the column "unbuilt" yet, so that is NULL in all its rows`})
		if log.Options == nil {
			_ = r.fails(compile(t, plan.Spec{}, input("in", log.URI, "typo int64"), output("y", "y.csv", "in")), "typo")
		}
	}
}

func TestAStreamMayGainAColumn(t *testing.T) {
	for _, uri := range []string{"log.csv/", "memory://log"} {
		live(t, func(t *testing.T, r *rig) {
			spec := streaming(1)
			spec.Groups = map[string][]string{"reader": {"x"}}
			with := func(columns ...string) *plan.Plan {
				return compile(t, spec, events("in"), project("picked", "in", columns...), output("log", uri, "picked"), output("x", "memory://x", "log"))
			}
			midway(r.only("log"), with("k"))
			r.run(with("k", "v"))
			r.holds("memory://x", "a,", "a,", "a,4", "a,8")
		})
	}
}

func TestAChangedTypeIsNotedAndConverted(t *testing.T) {
	for _, log := range eachKindOfLog() {
		r := newRig(t)
		r.write("mon.csv", "a,b", "1,p")
		r.run(logging(t, plan.Spec{}, "mon", log, "a, b"))
		retyped := func(read string) *plan.Plan {
			return logging(t, plan.Spec{}, "mon", log, "a / 2 AS a, a AS b", project("read", "log", read), output("x", "x.csv", "read"))
		}
		notes := r.only("log").run(retyped("a")).Notes
		says(t, errors.New(fmt.Sprint(notes)), `the rows that "log" holds already have another type in "a" and "b"`)
		r.only("x").run(retyped("a"))
		r.holds("x.csv", "1.0", "0.5")
		_ = r.only("x").fails(retyped("b"), `column "b": it was stored as string, and has a value that int64 cannot hold: "p"`)
	}
}

func TestEventsCarryTheJobsLabel(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "k", "secret")
	var labels []markings.Label
	r.Events = func(e execute.Event) { labels = append(labels, *e.Label) }
	r.run(approving(t, plan.Spec{}, []graph.Node{input("in", "in.csv", "k string"), output("x", "x.csv", "in")}))
	equal(t, "the labels of its start and end", labels, []markings.Label{personal(), personal()})
}
