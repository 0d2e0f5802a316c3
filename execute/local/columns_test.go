package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func labelling(column string) plan.Spec {
	return plan.Spec{Markings: markings.Policy{Columns: map[string]map[string]markings.Label{"in": {column: {Markings: []string{"pii"}}}}}}
}

func TestALabelledColumnSettlesNoGuessAboutTheOthers(t *testing.T) {
	for _, c := range []struct{ name, columns, header, row, first, second string }{
		{"in.csv", "secret date, open date", "secret,open", "%s,03/04/2026", "13/01/2026", "01/13/2026"},
		{"in.csv", "secret float64, open float64", "secret,open", `"%s",1.234`, "1.5", "1.234,5"},
		{"in.jsonl", "secret date, open date", "", `{"secret": "%s", "open": "03/04/2026"}`, "13/01/2026", "01/13/2026"},
	} {
		outcomes := func(spec plan.Spec) (all []string) {
			for _, secret := range []string{c.first, c.second} {
				r := newRig(t)
				r.write(c.name, c.header, strings.Replace(c.row, "%s", secret, 1))
				report, _ := r.try(t.Context(), compile(t, spec, input("in", c.name, c.columns),
					project("open", "in", "open"), output("out", "out.csv", "open"), output("all", "all.csv", "in")))
				job := report.Jobs[1]
				all = append(all, strings.Join(append(r.lines("out.csv"), job.Notes...), " ")+job.Error)
			}
			return all
		}
		if plain := outcomes(plan.Spec{}); plain[0] == plain[1] {
			t.Errorf("%v: with no label it shows nothing either: %q", c, plain)
		}
		if labelled := outcomes(labelling("secret")); labelled[0] != labelled[1] {
			t.Errorf("%v: it shows through: %q", c, labelled)
		}
	}
}

func TestALabelledColumnSettlesItsOwnSpelling(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "secret", "13/01/2026", "03/04/2026")
	r.run(compile(t, labelling("secret"), input("in", "in.csv", "secret date"), output("out", "out.csv", "in")))
	r.holds("out.csv", "2026-01-13", "2026-04-03")
}

func TestAnUnmarkedJobQuotesNoLabelledColumn(t *testing.T) {
	for _, row := range []string{"ada-lovelace,uk", "1,uk,ada-lovelace"} {
		r := newRig(t)
		r.write("in.csv", "secret,open", "1,uk", row)
		p := compile(t, labelling("secret"), input("in", "in.csv", "secret int64, open string"),
			project("open", "in", "open"), output("out", "out.csv", "open"))
		if err := r.fails(p, "line 3"); !p.Jobs[0].Label.IsZero() || strings.Contains(err.Error(), "lovelace") {
			t.Errorf("the job is %s, and says: %v", p.Jobs[0].Label, err)
		}
	}
}

func TestWhatALabelledColumnMightHaveSettledIsRefused(t *testing.T) {
	for _, c := range []struct{ text, option, value, want string }{
		{"secret,open\n\"1.234,5\",1.234", "decimal_mark", ",", "1234.0"},
		{"secret,open\n1,2\n,", "blank_rows", "keep", "2.0 "},
		{"secret, open\n1,2", "space_after_separator", "skip", "2.0"},
	} {
		r := newRig(t)
		r.write("in.csv", c.text)
		in := graph.Input{URI: "in.csv", Schema: schema("secret float64, open float64")}
		pipeline := func() *plan.Plan {
			return compile(t, labelling("secret"), node("in", in), project("open", "in", "open"), output("out", "memory://out", "open"))
		}
		_ = r.fails(pipeline(), c.option)
		in.Options = map[string]string{c.option: c.value}
		r.run(pipeline())
		equal(t, c.option, strings.Join(r.lines("memory://out"), " "), c.want)
	}
}

func TestWhatNamesALabelledFolderHasItsLabel(t *testing.T) {
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		r, spec := newRig(t).remembering(), labelling("secret")
		spec.Mode = mode
		in := graph.Input{URI: "in/", Schema: schema("secret string, open string"), Incremental: mode == graph.Batch}
		out := graph.Output{URI: "out/", Options: map[string]string{"format": "csv"}, Write: graph.Append}
		p := compile(t, spec, node("in", in), project("open", "in", "open"), node("out", out, "open"))
		r.write("in/secret=ada/1.csv", "open", "uk")
		equal(t, "the output's label", r.run(p).Labels["out"], markings.Label{})
		records, _ := filepath.Glob(filepath.Join(r.Root, ".pipeplan/nightly/*/record"))
		snapshots, _ := filepath.Glob(filepath.Join(r.State, "*/*.snapshot"))
		text, err := os.ReadFile(append(records, snapshots...)[0])
		must(t, err)
		if !strings.Contains(string(text), `"label":{"markings":["pii"]}`) {
			t.Errorf("%s: its state is unmarked: %q", mode, text)
		}
	}
}

func TestALabelLeavesPlainNumbersAlone(t *testing.T) {
	for name, text := range map[string]string{"in.jsonl": `{"secret": 1.5, "open": 1.234}`, "in.csv": "secret,open\n1,1.234\n2,0.5"} {
		r := newRig(t)
		r.write(name, text)
		r.run(compile(t, labelling("secret"), input("in", name, "secret float64, open float64"),
			group("most", "in", "", "max(open) AS most"), output("out", "memory://out", "most")))
		r.holds("memory://out", "1.234")
	}
}
