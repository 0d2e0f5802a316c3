package local_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

func TestAnAppendedColumnBecomesWide(t *testing.T) {
	for _, uri := range []string{"log.csv/", "log.jsonl/", "log.parquet/", "memory://log"} {
		t.Run(uri, func(t *testing.T) {
			r := newRig(t)
			day := func(typ, amount string) *plan.Plan {
				r.write("in.csv", "v", amount)
				log := graph.Output{URI: uri, Write: graph.Append}
				return compile(t, plan.Spec{}, input("in", "in.csv", "v "+typ), node("log", log, "in"),
					project("copy", "log", "v"), output("out", "out.csv", "copy"))
			}
			r.run(day("decimal(18,2)", "-9999999999999999.99"))
			r.run(day("decimal(38,4)", "18446744073709551616.0001"))
			r.holds("out.csv", "-9999999999999999.9900", "18446744073709551616.0001")
			_ = r.fails(day("decimal(18,2)", "1"), "stored as decimal(38,4)", "decimal(18,2) cannot hold")
		})
	}
}

func TestWideConditionsAndKeysArePushedIntoParquet(t *testing.T) {
	const big = "18446744073709551617.00" // Its digits agree with those of 1.00 in their lower 64 bits.
	r := newRig(t)
	r.write("in.csv", "v", "1", "-1", big, "-"+big, `""`)
	r.write("keys.csv", "v", big)
	r.run(compile(t, plan.Spec{}, input("in", "in.csv", "v decimal(38,2)"), output("out", "all.parquet", "in")))
	all := input("all", "all.parquet", "v decimal(30,2)")
	for where, want := range map[string]string{
		"v = 1":                           "1.00",
		"v < -1":                          "-" + big,
		"v > 18446744073709551616.999":    big,
		"v > " + big:                      "",
		"v IN (-1, " + big + ")":          "-1.00 " + big,
		"v BETWEEN -1.005 AND 1.005":      "-1.00 1.00",
		"CAST(v AS float64) > 1e19":       big,
		"TRY_CAST(v AS decimal(5,0)) > 0": "1.00",
	} {
		r.run(compile(t, plan.Spec{}, all, node("some", graph.Filter{Where: where}, "all"), output("out", "out.csv", "some")))
		equal(t, where, sorted(r.lines("out.csv")), strings.Fields(want))
	}
	r.run(compile(t, plan.Spec{}, all, input("keys", "keys.csv", "v decimal(38,2)"),
		join("some", graph.InnerJoin, "all", "keys", "v"), output("out", "out.csv", "some")))
	r.holds("out.csv", big)
}

func TestAWideKeyIsPlacedByItsText(t *testing.T) {
	r := newRig(t)
	r.write("in.csv", "v", "1.50", "-2.00", "0.00", "18446744073709551616.00", "-999999999999999999999999999999999999.99", "7.25")
	placed := func(typ string) (partitions []string) {
		spec := plan.Spec{Sources: map[string]partition.Source{"out": {Partitions: 5, Key: []string{"v"}, Partitioner: "murmur2"}}}
		r.run(compile(t, spec, input("in", "in.csv", "v "+typ), output("out", "out.csv/", "in")))
		return r.lines("out.csv/")
	}
	equal(t, "the rows, in the order of their partitions", placed("decimal(38,2)"), placed("string"))
}

func TestAHostsFunctionTakesAndGivesWideDecimals(t *testing.T) {
	r, wide := newRig(t), graph.Decimal(38, 1)
	var b graph.Builder
	b.Function(graph.Function{Name: "twice", Version: "1", Args: []graph.Type{wide}, Result: wide})
	r.Functions = map[string]local.Function{"twice": {Version: "1", Call: func(args *column.Batch, row int) (any, error) {
		d := args.Column(0).WideDecimal(row)
		units := d.Units()
		return column.NewWideDecimal(units.Lsh(units, 1), d.Scale)
	}}}
	r.write("in.csv", "v", "-18446744073709551616.5", "2")
	r.run(compileWith(t, &b, plan.Spec{}, input("in", "in.csv", "v decimal(38,1)"),
		project("doubled", "in", "twice(v) AS v"), output("out", "out.csv", "doubled")))
	r.holds("out.csv", "-36893488147419103233.0", "4.0")
}
