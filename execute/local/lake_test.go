package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// withOptions returns an input that has some, written as "name=value name=value".
func withOptions(in graph.Node, options string) graph.Node {
	op := in.Op.(graph.Input)
	op.Options = optionsOf(options)
	in.Op = op
	return in
}

func optionsOf(text string) map[string]string {
	options := map[string]string{}
	for item := range strings.FieldsSeq(text) {
		name, v, _ := strings.Cut(item, "=")
		options[name] = v
	}
	return options
}

// copied returns a plan that copies an input to x.csv.
func copied(t *testing.T, uri, columns, options string) *plan.Plan {
	var spec plan.Spec
	if schema(columns).Index("secret") >= 0 {
		spec = labelling("secret")
	}
	return compile(t, spec, withOptions(input("in", uri, columns), options), output("x", "x.csv", "in"))
}

// parquet writes some lines of CSV as a Parquet file, with no side file.
func (r *rig) parquet(name, columns string, lines ...string) {
	r.write("lines.csv", lines...)
	r.run(compile(r.t, plan.Spec{}, input("in", "lines.csv", columns), output("x", "made/x.parquet", "in")))
	must(r.t, os.MkdirAll(filepath.Dir(filepath.Join(r.Root, name)), 0o777))
	must(r.t, os.Rename(filepath.Join(r.Root, "made/x.parquet"), filepath.Join(r.Root, name)))
}

func TestFoldersGiveColumns(t *testing.T) {
	const columns = "v int64, day date, shop string"
	r := newRig(t)
	r.write("t/day=2026-01-01/shop=a%2Fb%3d 5%/p.csv", "v", "1")
	r.write("t/day=2026-01-01/shop=__HIVE_DEFAULT_PARTITION__/p.jsonl", `{"v":2}`)
	r.write("t/day=2026-01-02/n=1/SHOP=/p.csv", "v,day", "3,2020-02-02")
	r.parquet("t/day=__HIVE_DEFAULT_PARTITION__/shop=NULL/p.parquet", "v int64", "v", "4")
	r.write("t/_attempt=1/day=2026-01-03/shop=c/p.csv", "v", "9")
	must(t, os.WriteFile(filepath.Join(r.Root, "t/day=2026-01-01/none.parquet"), nil, 0o666))
	for _, uri := range []string{"t", "t/", "t/day=*", "t/*/"} {
		report := r.run(copied(t, uri, columns, ""))
		r.holds("x.csv", "1,2026-01-01,a/b= 5%", "2,2026-01-01,", `3,2020-02-02,""`, "4,,NULL")
		const note = `input "in": t/day=2026-01-01/none.parquet: there is nothing in it, so it was taken to have no rows`
		equal(t, "notes", report.Notes, []string{note})
	}
	r.run(copied(t, "t/day=2026-01-02/", "v int64, n int64, file string", "file_column=file"))
	r.holds("x.csv", "3,1,t/day=2026-01-02/n=1/SHOP=/p.csv")

	_ = r.fails(copied(t, "t/", "v int64, shop int64", ""), "in its folder's name: not an int64")
	_ = r.fails(copied(t, "t/", "v int64", "file_column=v"), "a declared column of the type string")
	if os.Symlink("..", filepath.Join(r.Root, "t/day=2026-01-01/up=1")) == nil {
		_ = r.fails(copied(t, "t/", columns, ""), "a link to a folder that it lies in")
	}
}

func TestFiltersSkipFolders(t *testing.T) {
	r := newRig(t)
	r.write("t/day=2026-01-01/p.csv", "v", "1", "2")
	r.write("t/day=2026-01-02/own.csv", "v,day", "3,2026-01-01") // Its own column prevails, so it is not skipped.
	r.write("t/day=2026-01-02/p.csv", "v", "no number")
	r.write("t/day=2026-01-03/p.parquet", "PAR1, half written")
	r.parquet("t/day=2026-02-01/p.parquet", "v int64", "v", "4", "5")
	report := r.run(compile(t, plan.Spec{}, input("in", "t/", "v int64, day date"),
		node("f", graph.Filter{Where: "day(day) = 1 AND v <> 5"}, "in"), output("x", "x.csv", "f")))
	r.holds("x.csv", "1,2026-01-01", "2,2026-01-01", "3,2026-01-01", "4,2026-02-01")
	equal(t, "rows read", report.Rows["in"], 4)
}

func TestOtherSystemsTablesAreRefused(t *testing.T) {
	for log, data := range map[string]string{
		"t/_delta_log/0.json": "t/day=1", "t/_spark_metadata/0": "t/day=1", "t/.hoodie/x": "t/day=1",
		"t/metadata/v1.metadata.json": "t/data",
	} {
		r := newRig(t)
		r.write(log, `{"v":2}`)
		r.write(data+"/p.csv", "v", "1")
		for _, uri := range []string{"t", "t/*/*.csv", data + "/"} {
			_ = r.fails(copied(t, uri, "v int64", ""), filepath.ToSlash(filepath.Dir(log)), "replaced and uncommitted rows")
		}
		r.run(copied(t, data+"/p.csv", "v int64", ""))
		r.holds("x.csv", "1")
		r.run(copied(t, filepath.ToSlash(filepath.Dir(log))+"/", "v int64", "format=jsonl"))
		r.holds("x.csv", "2")
	}
}

func TestAFileOfTheVeryNameIsMeant(t *testing.T) {
	r := newRig(t)
	for name, v := range map[string]string{"a[1].csv": "1", "a1.csv": "2", "b1.csv": "3", "d[x]/p.csv": "4", "dx/p.csv": "5"} {
		r.write(name, "v", v)
	}
	for uri, want := range map[string]string{"a[1].csv": "1", "b[1].csv": "3", "d[x]": "4", "d[x]/*.csv": "4"} {
		r.run(copied(t, uri, "v int64", ""))
		r.holds("x.csv", want)
	}
}

func TestNotesJoinFilesThatAreAlike(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		r.write("t/"+name+".jsonl", `{"v":1}`)
	}
	r.write("t/f.csv", "v", "1")
	r.write("t/g.jsonl", strings.Repeat(`{"v":1}`+"\n", 50_000)+`{"w":null}`)
	equal(t, "notes", r.run(copied(t, "t/", "v int64, w string", "sparse=true")).Notes, []string{
		`input "in": t/a.jsonl, t/b.jsonl, t/c.jsonl and 2 more: no row has the key "w", so that is NULL throughout`,
		`input "in": t/f.csv: there is no column "w", so that is NULL`,
	})
}

func TestTheSchemaOfAFolder(t *testing.T) {
	r := newRig(t)
	r.write("j/day=2026-01-01/n=07/p.json", `{"v":1,"w":null,"user":{"id":1}}`)
	r.write("j/day=2026-01-02/n=08/p.json", `[{"v":1.5,"w":true,"late":"x"}]`)
	r.write("j/day=2026-01-02/n=08/q.json", `[]`)
	r.write("c/a.csv", "PaidAt", "1")
	r.write("c/b.csv", "paid_at", "1.5")
	r.parquet("p/a.parquet", "v int64, w int64", "v,w", "1,")
	r.parquet("p/b.parquet", "v decimal(9,2), w string, late date", "v,w,late", "1.5,x,")
	r.parquet("q/a.parquet", "v int64", "v", "1")
	r.parquet("q/b.parquet", "v string", "v", "x")
	for _, c := range []struct{ uri, options, want, fails string }{
		{uri: "j", want: "v float64, w bool, user string, user.id int64, late string, day date, n string"},
		{uri: "j/day=2026-01-02", options: "file_column=f", want: "v float64, w bool, late string, day date, n string, f string"},
		{uri: "j/*1/*/*.json", want: "v int64, w string, user string, user.id int64, day date, n string"},
		{uri: "p/*.parquet", options: "sparse=true", want: "v decimal(21,2), w string, late date"},
		{uri: "c", want: "PaidAt float64"},
		{uri: "p/", fails: `lacks the column "late", which others have: set the option sparse`},
		{uri: "q", fails: "no type reads both"},
		{uri: "q/*.csv", fails: "no file matches"},
	} {
		got, err := file.InferSchema(filepath.Join(r.Root, c.uri), optionsOf(c.options))
		if c.fails != "" {
			says(t, err, c.fails)
			continue
		}
		must(t, err)
		equal(t, c.uri, got.String(), c.want)
		r.run(copied(t, c.uri, c.want, c.options))
	}
}

func TestAKeyOfTheRowsOwnPrevailsOverTheFolder(t *testing.T) {
	r := newRig(t)
	const own = `{"v":2,"day":"2026-05-05"}`
	r.write("t/day=2026-01-01/a.jsonl", strings.Repeat(`{"v":1}`+"\n", 200)+own)
	filtered := compile(t, plan.Spec{}, input("in", "t/", "v int64, day date"),
		node("f", graph.Filter{Where: "day = DATE '2026-05-05'"}, "in"), output("x", "x.csv", "f"))
	r.run(filtered)
	r.holds("x.csv", "2,2026-05-05")
	r.write("t/day=2026-01-01/a.jsonl", strings.Repeat(`{"v":1}`+"\n", 200_000)+own)
	_ = r.fails(copied(t, "t/", "v int64, day date", ""), "line 200001", "the first rows lacked it")
}

func TestADescriptionBesideThePartsIsNoRow(t *testing.T) {
	r := newRig(t)
	r.write("t/a.csv", "v", "1")
	r.write("t/manifest.json", `{"v":2}`)
	_ = r.fails(copied(t, "t/", "v int64", ""), "manifest.json", "use a glob")
}

func TestAMarkedJobQuotesNoFolderValue(t *testing.T) {
	r := newRig(t)
	r.write("t/ssn=secret/a.csv", "v;w", "1;2")
	marked := plan.Spec{Markings: markings.Policy{Labels: map[string]markings.Label{"in": {Markings: []string{"pii"}}}}}
	for _, columns := range []string{"v int64, ssn string", "v int64, ssn int64"} {
		report, _ := r.try(t.Context(), compile(t, marked, input("in", "t/", columns), output("x", "x.csv", "in")))
		if text := report.String(); strings.Contains(text, "secret") || !strings.Contains(text, "t/ssn=…/a.csv") {
			t.Errorf("the report is:\n%s", text)
		}
	}
}
