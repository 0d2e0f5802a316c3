package local_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func TestEveryValueComesBackFromItsFolder(t *testing.T) {
	const columns = "s string, _f float64, t timestamp, d decimal(30,2), b bool, n int64"
	rows := []string{
		`"",-0.0,2026-01-01T00:00:00.000001Z,-1.50,true,1`, ",,,,,2", "__HIVE_DEFAULT_PARTITION__,NaN,,,false,3",
		"a/b=%41 é.,1e+300,,,,4", "..,0.0,,,,5", "NULL,,,,,6",
	}
	for _, format := range []string{"csv", "jsonl", "parquet"} {
		r := newRig(t)
		r.write("in.csv", append([]string{"s,_f,t,d,b,n"}, rows...)...)
		op := graph.Output{URI: "t/", Options: map[string]string{"format": format}, PartitionBy: schema(columns).Names()[:5]}
		in := graph.Input{URI: "in.csv", Schema: schema(columns), Options: map[string]string{"strict": "true"}}
		r.run(compile(t, plan.Spec{}, node("in", in),
			output("direct", "direct.csv", "in"), node("t", op, "in"), output("stored", "stored.csv", "t")))
		r.run(compile(t, plan.Spec{}, input("in", "t/", columns), output("foreign", "foreign.csv", "in")))
		r.holds("stored.csv", r.lines("direct.csv")...)
		r.holds("foreign.csv", r.lines("direct.csv")...)
	}
}

func TestEachSubfolderIsGuardedAndNoMessageQuotesOne(t *testing.T) {
	r := newRig(t)
	write := func(spec plan.Spec, mode graph.WriteMode, by ...string) *plan.Plan {
		op := graph.Output{URI: "t.csv/", Write: mode, PartitionBy: by}
		return compile(t, spec, input("in", "in.csv", "k string, v int64"), node("t", op, "in"))
	}
	r.write("in.csv", "k,v", "old,1")
	r.run(write(plan.Spec{}, graph.ReplacePartitions, "k"))
	r.write("in.csv", "k,v", "secret,2")
	r.run(write(marking("in"), graph.ReplacePartitions, "k"))
	for _, uri := range []string{"t.csv/k=old/", "t.csv/*/*.csv"} {
		_ = r.fails(compile(t, plan.Spec{}, input("in", uri, "v int64"), output("x", "x.csv", "in")), "is stored with the label")
	}
	inside := node("x", graph.Output{URI: "t.csv/k=old/", Options: map[string]string{"format": "csv"}}, "in")
	_ = r.fails(compile(t, plan.Spec{}, input("in", "in.csv", "v int64"), inside), "is a subfolder of the output")
	_ = r.fails(write(marking("in"), graph.Append, "v"), "subfolders by (k string)")

	r.write("t.csv/k=secret/mine.csv", "v", "9")
	err := r.fails(write(marking("in"), graph.ReplacePartitions, "k"), "is not a part of this output")
	equal(t, "whether the error quotes the folder", strings.Contains(err.Error(), "secret"), false)
	r.remove("t.csv/k=secret/mine.csv")
	r.write("in.csv", "k,v", strings.Repeat("x", 300)+",3")
	_ = r.fails(write(marking("in"), graph.Replace, "k"), "longer than 255 bytes", "withheld")

	r.run(write(plan.Spec{}, graph.Replace, "v"))
	left, _ := filepath.Glob(filepath.Join(r.Root, "t.csv/*=*"))
	equal(t, "the folders", left, []string{filepath.Join(r.Root, "t.csv/v=3")})
}

func TestManyPartitionsAreWrittenInLittleMemory(t *testing.T) {
	r := newRig(t)
	lines := []string{"k,v"}
	for i := range 21_000 {
		lines = append(lines, fmt.Sprintf("%d,%d%s", i%70, i, strings.Repeat("x", 300)))
	}
	r.write("in.csv", lines...)
	r.run(compile(t, plan.Spec{Profiles: sized(8, 16<<20)}, input("in", "in.csv", "k int64, v string"),
		node("t", graph.Output{URI: "t.parquet/", PartitionBy: []string{"k"}}, "in"),
		group("g", "t", "", "count(DISTINCT k) AS keys", "count(*) AS n", "sum(k) AS total"), output("x", "x.csv", "g")))
	r.holds("x.csv", "70,21000,724500")
}
