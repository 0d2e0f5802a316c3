package local_test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func withNodes(t testing.TB, spec plan.Spec, nodes ...graph.Node) plan.Spec {
	var b graph.Builder
	for _, n := range nodes {
		b.AddNode(n)
	}
	var err error
	spec.Graph, err = b.Build()
	must(t, err)
	return spec
}

func (r *rig) preview(spec plan.Spec, id string, rows int) (local.Preview, error) {
	anyone := func(markings.Label) bool { return true }
	return local.New(r.Config).Preview(r.t.Context(), spec, id, local.PreviewOptions{Rows: rows, Allows: anyone})
}

func (r *rig) everything() (names []string) {
	must(r.t, filepath.WalkDir(r.Root, func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return names
}

func TestAPreviewShowsAnyNodeAndWritesNothing(t *testing.T) {
	r := newRig(t).remembering()
	r.write("in.csv", "k,v", "a,1", "b,bad", "a,3", "c,4", "b,5")
	in := node("in", graph.Input{URI: "in.csv", Schema: schema("k string, v int64"), MaxBadRows: 1, Incremental: true})
	spec := withNodes(t, plan.Spec{Profiles: sized(2, 1)}, in, node("large", graph.Filter{Where: "v > 1"}, "in"),
		output("kept", "kept/", "large"),
		group("sums", "kept", "k", "sum(v) AS total"), node("ranked", graph.Sort{Order: []string{"total DESC"}}, "sums"),
		node("none", graph.Filter{Where: "v > 9"}, "in"))
	before := r.everything()
	for id, want := range map[string][]string{"in": {"a,1", "a,3"}, "kept": {"a,3", "c,4"}, "ranked": {"b,5", "c,4"}, "none": nil} {
		p, err := r.preview(spec, id, 2)
		must(t, err)
		equal(t, id, linesOf(p.Rows), want)
		equal(t, "its schema", p.Rows.Schema(), p.Schema)
		if !strings.Contains(strings.Join(p.Notes, ""), "set aside") {
			t.Errorf("%s: the notes are %q", id, p.Notes)
		}
	}
	equal(t, "what is under the root", r.everything(), before)
	_, err := r.preview(spec, "larg", 2)
	says(t, err, `did you mean "large"?`)
}

func TestAPreviewReadsAnOutputThatKeepsOldRows(t *testing.T) {
	r := newRig(t)
	spec := withNodes(t, plan.Spec{}, input("in", "in.csv", "k string, v int64"),
		node("latest", graph.Output{URI: "latest/", Options: map[string]string{"format": "csv"}, Write: graph.Upsert, Key: []string{"k"}},
			"in"),
		node("sorted", graph.Sort{Order: []string{"k"}}, "latest"))
	p, err := plan.Compile(spec)
	must(t, err)
	_, err = r.preview(spec, "sorted", 5)
	says(t, err, `"latest"`, "build it first")
	for _, night := range []string{"a,1\nb,2", "a,3"} {
		r.write("in.csv", "k,v", night)
		r.run(p)
	}
	shown, err := r.preview(spec, "sorted", 5)
	must(t, err)
	equal(t, "the rows", linesOf(shown.Rows), []string{"a,3", "b,2"})
	shown, err = r.preview(spec, "latest", 5)
	must(t, err)
	if !strings.Contains(strings.Join(shown.Notes, ""), "not those that it holds after the upsert") {
		t.Errorf("nothing says that %q are only the night's: %q", linesOf(shown.Rows), shown.Notes)
	}
}

func TestAPreviewOfAStream(t *testing.T) {
	r := newRig(t)
	r.write("in/1.csv", "t", "2026-01-01T00:10:00Z", "2026-01-01T00:20:00Z")
	in := graph.Input{URI: "in/", Schema: schema("t timestamp"), Time: &graph.EventTime{Column: "t"}}
	in.Options = map[string]string{"follow": "true"}
	hourly := graph.Aggregate{Columns: []string{"count(*) AS n"}, Window: &graph.Window{Column: "t", Unit: "hour"}}
	spec := withNodes(t, plan.Spec{Mode: graph.Stream}, node("in", in), node("hourly", hourly, "in"),
		output("out", "memory://out", "hourly"))
	p, err := r.preview(spec, "out", 5)
	must(t, err)
	equal(t, "the rows", linesOf(p.Rows), []string{"2026-01-01T00:00:00Z,2026-01-01T01:00:00Z,2"})
	spec.Sources = map[string]partition.Source{"in": {Rewindable: new(false)}}
	_, err = r.preview(spec, "hourly", 5)
	says(t, err, `"in" cannot be rewound, so a preview would take rows`)
}

func TestAPreviewKeepsToTheLabels(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "email,country", "ada@example.com,uk")
	pii := markings.Label{Markings: []string{"pii"}}
	spec := withNodes(t, plan.Spec{Markings: markings.Policy{Columns: map[string]map[string]markings.Label{"in": {"email": pii}}}},
		input("in", "in.csv", "email string, country string"), project("countries", "in", "country"),
		project("masked", "in", "left(email, 1) AS initial"), output("public", "public.csv", "masked"), project("after", "public",
			"initial"),
		output("all", "all.csv", "in"))
	p, err := plan.Compile(spec)
	must(t, err)
	approval := markings.Approval{By: "privacy", Seal: p.Outputs["public"].Seal}
	spec.Markings.Removals = []markings.Removal{{Output: "public", Marking: "pii", Scope: markings.Data, Approval: approval}}
	for id, marked := range map[string]bool{"countries": false, "in": true, "masked": true, "public": true, "after": true} {
		shown, err := local.New(r.Config).Preview(t.Context(), spec, id, local.PreviewOptions{})
		if errors.Is(err, local.ErrNotAllowed) != marked || (shown.Rows == nil) != marked || shown.Label.IsZero() == marked {
			t.Errorf("%s: got %+v, %v", id, shown, err)
		}
	}
	r.run(p)
	stored := withNodes(t, plan.Spec{Markings: spec.Markings}, input("in", "all.csv", "email string, country string"),
		project("countries", "in", "country"))
	_, err = r.preview(stored, "countries", 1)
	says(t, err, "all.csv", "pii")
}

func TestAPreviewStopsReadingOnceItHasItsRows(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "v", strings.Repeat("1\n2\n", 500_000)+"bad")
	p, err := r.preview(withNodes(t, plan.Spec{}, input("in", "in.csv", "v int64"), node("even", graph.Filter{Where: "v = 2"}, "in")),
		"even", 3)
	must(t, err)
	equal(t, "the rows", linesOf(p.Rows), []string{"2", "2", "2"})
}
