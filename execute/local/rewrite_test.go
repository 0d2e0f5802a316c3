package local_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

// withSales writes sales.parquet, whose rows have each id from 0 and that modulo 1,000 as their shop, and shops.csv.
func withSales(t *testing.T, rows int) *rig {
	r := newRig(t)
	lines := []string{"id,shop"}
	for id := range rows {
		lines = append(lines, fmt.Sprint(id, ",", id%1000))
	}
	r.write("sales.csv", lines...)
	r.write("shops.csv", "shop,city", "7,Oslo", "8,Bergen", "9,oops")
	r.run(compile(t, plan.Spec{Profiles: shards(1)}, input("in", "sales.csv", "id int64, shop int64"), output("out", "sales.parquet", "in")))
	return r
}

func rulesOf(report execute.JobReport) (rules []rewrite.Rule) {
	for _, change := range report.Rewrites {
		rules = append(rules, change.Rule)
	}
	return rules
}

func salesOfOslo(t *testing.T, spec plan.Spec, where string) *plan.Plan {
	return compile(t, spec, input("sales", "sales.parquet", "id int64, shop int64"), input("shops", "shops.csv", "shop int64, city string"),
		join("j", graph.InnerJoin, "shops", "sales", "shop"), node("f", graph.Filter{Where: where}, "j"),
		group("n", "f", "city", "count(*) AS n"), output("out", "memory://out", "n"))
}

func TestTheReportCountsWhatEachStepReallyGave(t *testing.T) {
	r := withSales(t, 20_000)
	report := r.run(salesOfOslo(t, plan.Spec{}, "city = 'Oslo'"))
	r.holds("memory://out", "Oslo,20")
	equal(t, "rules", rulesOf(report), []rewrite.Rule{rewrite.MoveFilter, rewrite.JoinSide, rewrite.Skip})
	equal(t, "rows", report.Rows, map[string]int64{"sales": 20, "shops": 3, "shops.filter": 1, "j": 20, "f": 20, "n": 1, "out": 1})
	if _, timed := report.Seconds["shops.filter"]; timed {
		t.Error("a step that was added has a cost of its own, where advice knows only declared nodes")
	}

	report = r.run(salesOfOslo(t, plan.Spec{NoRewrite: true}, "city = 'Oslo'"))
	r.holds("memory://out", "Oslo,20")
	equal(t, "rules", rulesOf(report), nil)
	equal(t, "rows", report.Rows, map[string]int64{"sales": 20_000, "shops": 3, "j": 60, "f": 20, "n": 1, "out": 1})
}

func TestAFailureInARowThatIsNeededStays(t *testing.T) {
	r := withSales(t, 2000)
	says(t, r.fails(salesOfOslo(t, plan.Spec{}, "CAST(city AS int64) > 0 AND shop = 9")), `filter "f"`, "oops")
}

// counting is the file connector, with a count of the inputs that it has opened.
type counting struct {
	*file.Connector
	opened *atomic.Int64
}

func (c counting) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	c.opened.Add(1)
	req.URI = strings.TrimPrefix(req.URI, "counted://")
	return c.Connector.Open(ctx, req)
}

func (c counting) CheckRead(connect.ReadRequest) error { return nil }

func (c counting) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	req.URI = strings.TrimPrefix(req.URI, "counted://")
	return c.Connector.Statistics(ctx, req)
}

// Were it opened twice, a file that is replaced in between would give the two sides different rows.
func TestASourceThatIsReadAgainIsOpenedOnce(t *testing.T) {
	r, opened := withSales(t, 100_000), new(atomic.Int64)
	r.Sources["counted"] = counting{file.New(r.Root), opened}
	report := r.run(compile(t, plan.Spec{}, input("sales", "counted://sales.parquet", "id int64, shop int64"),
		group("last", "sales", "shop", "max(id) AS id"), join("j", graph.SemiJoin, "sales", "last", "id"),
		group("n", "j", "", "count(*) AS n", "min(id) AS first"), output("out", "memory://out", "n")))
	r.holds("memory://out", "1000,99000")
	if !slices.Contains(rulesOf(report), rewrite.Reread) || opened.Load() != 1 {
		t.Errorf("it was opened %d times, with the rewrites %v", opened.Load(), report.Rewrites)
	}
}

func TestWrongEstimatesDoNotRunAJobOutOfMemory(t *testing.T) {
	r := newRig(t)
	r.Sources["ticks"] = ticker{partitions: 1, rows: 200_000, keys: 10}
	r.write("few.csv", "k", "1", "2")
	many := input("many", "ticks://all", tickColumns)
	many.Estimate.Rows = 1
	few := project("few", "listed", "k")
	few.Estimate.Rows = 1e9
	report := r.run(compile(t, plan.Spec{Profiles: sized(2, 1<<20)}, many, input("listed", "few.csv", "k int64"), few,
		join("j", graph.SemiJoin, "many", "few", "k"), group("n", "j", "", "count(v) AS n"), output("out", "out.csv", "n")))
	r.holds("out.csv", "40000")
	if !slices.Contains(rulesOf(report), rewrite.JoinSide) || report.SpilledBytes == 0 {
		t.Errorf("it spilled %d bytes, with the rewrites %v", report.SpilledBytes, report.Rewrites)
	}
}

// In each, dropping only some rows of the key that the last join drops would make a row on which the select fails.
func TestDroppingRowsEarlyMakesNoRowThatFails(t *testing.T) {
	r := newRig(t)
	for name, rows := range map[string][]string{"plus": {"1,5", "2,5"}, "mixed": {"1,5", "2,5", "2,-5"}, "wanted": {"1,0"}, "regions": {"5,"}} {
		r.write(name+".csv", append([]string{"k,v"}, rows...)...)
		r.run(compile(t, plan.Spec{}, input("in", name+".csv", "k int64, v int64"), output("out", name+".parquet", "in")))
	}
	csv, parquet := input("csv", "mixed.csv", "k int64, v int64"), input("parquet", "plus.parquet", "k int64, v int64")
	for name, steps := range map[string][]graph.Node{
		"anti join": {
			csv, parquet, node("some", graph.Filter{Where: "k = 2"}, "parquet"),
			join("before", graph.AntiJoin, "csv", "some", "k"), project("risky", "before", "k", "1 / (k - 2) AS x"),
		},
		"left join": {
			csv, parquet, project("keys", "csv", "k"),
			join("before", graph.LeftJoin, "keys", "parquet", "k"), project("risky", "before", "k", "1 / coalesce(v, 0) AS x"),
		},
		"a sum of two sources": {
			csv, parquet, node("both", graph.Union{}, "csv", "parquet"),
			group("before", "both", "k", "sum(v) AS s"), project("risky", "before", "k", "1 / s AS x"),
		},
		"a sum after a left join": {
			input("left", "mixed.csv", "k int64, v int64"), input("regions", "regions.csv", "k int64, v int64"),
			project("amounts", "left", "v AS region", "k"), project("named", "regions", "k AS region", "v AS name"),
			join("joined", graph.LeftJoin, "amounts", "named", "region"), group("before", "joined", "name", "count(*) AS n"),
			project("risky", "before", "name AS k", "1 / (n - 2) AS x"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			wanted := input("wanted", "wanted.parquet", "k int64")
			steps = append(steps, wanted, join("last", graph.InnerJoin, "risky", "wanted", "k"), output("out", "memory://out", "last"))
			steps[slices.IndexFunc(steps, func(n graph.Node) bool { return n.ID == "risky" })].Estimate.Rows = 1e6
			r.t = t
			r.run(compile(t, plan.Spec{NoRewrite: true}, steps...))
			want := r.lines("memory://out")
			r.run(compile(t, plan.Spec{}, steps...))
			r.holds("memory://out", want...)
		})
	}
}

func TestAnAggregateIsSparedTheGroupsThatAJoinWillDrop(t *testing.T) {
	r := withSales(t, 20_000)
	for _, uri := range []string{"sales.csv", "sales.parquet"} {
		report := r.run(compile(t, plan.Spec{}, input("sales", uri, "id int64, shop int64"), input("shops", "shops.csv", "shop int64"),
			group("n", "sales", "shop", "count(*) AS n"), join("j", graph.InnerJoin, "n", "shops", "shop"), output("out", "memory://out", "j")))
		r.holds("memory://out", "7,20", "8,20", "9,20")
		equal(t, "the groups of "+uri, report.Rows["n"], 3)
	}
}
