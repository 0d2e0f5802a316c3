package local_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// table writes an input's files, which are separated by "|" and their rows by spaces.
func (r *rig) table(id, columns, files string) (graph.Input, partition.Source) {
	in, parts := graph.Input{URI: id + "/*.csv", Schema: schema(columns)}, strings.Split(files, "|")
	for i, rows := range parts {
		r.write(fmt.Sprintf("%s/p%d.csv", id, i), append([]string{strings.Join(in.Schema.Names(), ",")}, strings.Fields(rows)...)...)
	}
	return in, partition.Source{Partitions: len(parts)}
}

// eachSize runs a test on one shard, and on three with batches of one row.
func eachSize(t *testing.T, name string, test func(r *rig, spec plan.Spec)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		for n, batchRows := range map[int]int{1: 0, 3: 1} {
			r := newRig(t)
			r.BatchRows = batchRows
			test(r, plan.Spec{Profiles: shards(n), Sources: map[string]partition.Source{}})
		}
	})
}

func TestRowsOfPartitionedInputs(t *testing.T) {
	const most, kv = "9223372036854775807", "k string, v int64"
	one := func(n graph.Node) []graph.Node { return []graph.Node{n} }
	for name, c := range map[string]struct {
		columns, files string
		steps          []graph.Node // from "in" to "x"
		want, fails    string
	}{
		"a mean is not of means":     {kv, "a,2 a,2 a,2 a,|a,10|", one(group("x", "in", "k", "avg(v) AS m", "count(v) AS n")), "a,4.0,4", ""},
		"distinct across shards":     {kv, "a,1 a,2|a,2|a,1 a,5", one(group("x", "in", "k", "count(DISTINCT v) AS n", "sum(DISTINCT v) AS s")), "a,3,8", ""},
		"an empty shard":             {kv, "a,4||a,-6", one(group("x", "in", "", "min(abs(v)) AS lo", "max(-abs(v)) AS hi")), "4,-4", ""},
		"no rows":                    {kv, "||", one(group("x", "in", "", "count(*) AS n", "sum(v) AS s")), "0,", ""},
		"a NULL key":                 {kv, "a, a,0|a,-1 a,", one(group("x", "in", "v", "count(*) AS n")), ",2 0,1 -1,1", ""},
		"keys are not glued":         {"a string, b string", "xy,z|x,yz", one(group("x", "in", "a b", "count(*) AS n")), "xy,z,1 x,yz,1", ""},
		"a median":                   {kv, "a,1 a,2 a,3|a,50|a,60", one(group("x", "in", "k", "median(v) AS m")), "a,3.0", ""},
		"a sum that overflows":       {kv, "a," + most + "|a,1", one(group("x", "in", "k", "sum(v) AS s")), "", `aggregate "x": overflow`},
		"a sum that comes back":      {kv, "a," + most + " a,5|a,-5", one(group("x", "in", "k", "sum(v) AS s")), "a," + most, ""},
		"variance of large values":   {"v float64", "4000000002|4000000004 4000000006", one(group("x", "in", "", "var_samp(v) AS s")), "4.0", ""},
		"exact money":                {"v decimal(9,2)", "0.10 0.10|0.10", one(group("x", "in", "", "sum(v) AS s")), "0.30", ""},
		"halves":                     {"v decimal(9,2)", "0.25|-0.45", one(project("x", "in", "CAST(v AS decimal(9,1)) AS r")), "0.3 -0.5", ""},
		"division by zero":           {kv, "a,2|b,0", one(project("x", "in", "6 / v AS q")), "", `select "x": division by zero`},
		"division behind a case":     {kv, "a,2|b,0", one(project("x", "in", "k", "CASE WHEN v <> 0 THEN 6 / v END AS q")), "a,3.0 b,", ""},
		"division behind a filter":   {kv, "a,2 b,0", []graph.Node{node("f", graph.Filter{Where: "v <> 0"}, "in"), project("x", "f", "6 / v AS q")}, "3.0", ""},
		"the top is top on no shard": {kv, "a,5 c,4|b,5 c,4", []graph.Node{group("g", "in", "k", "sum(v) AS v"), node("x", graph.Sort{Order: []string{"v DESC"}, Limit: 1}, "g")}, "c,8", ""},
		"the top of each":            {kv, "a,1 b,7|a,3 a,2", one(node("x", graph.Sort{Order: []string{"v DESC"}, Limit: 2, Per: []string{"k"}}, "in")), "a,3 a,2 b,7", ""},
		"a NULL time": {"at timestamp, k string", ",a", one(windowed("x", "in", graph.Window{Column: "at", Size: time.Hour})), "",
			`aggregate "x": column "at": a NULL time is in no window`},
	} {
		eachSize(t, name, func(r *rig, spec plan.Spec) {
			in, source := r.table("in", c.columns, c.files)
			spec.Sources["in"] = source
			if p := compile(r.t, spec, append(c.steps, node("in", in), output("out", "memory://out", "x"))...); c.fails != "" {
				_ = r.fails(p, c.fails)
			} else {
				r.run(p)
			}
			r.holds("memory://out", strings.Fields(c.want)...)
		})
	}
}

func TestSortedOutputKeepsItsOrder(t *testing.T) {
	eachSize(t, "descending", func(r *rig, spec plan.Spec) {
		in, source := r.table("in", "k string, v int64", "n, b,2|c,9|a,2 d,-1")
		spec.Sources["in"] = source
		r.run(compile(r.t, spec, node("in", in), node("x", graph.Sort{Order: []string{"v DESC"}}, "in"), output("out", "out.csv", "x")))
		equal(r.t, "rows", r.lines("out.csv"), []string{"c,9", "a,2", "b,2", "d,-1", "n,"})
	})
}

func TestJoins(t *testing.T) {
	for kind, want := range map[graph.JoinType]string{
		graph.InnerJoin: "a,1,5 a,1,6", graph.LeftJoin: "a,1,5 a,1,6 b,2, ,3,", graph.FullJoin: "a,1,5 a,1,6 b,2, ,3, c,,7 ,,8",
		graph.SemiJoin: "a,1", graph.AntiJoin: "b,2 ,3",
	} {
		eachSize(t, string(kind), func(r *rig, spec plan.Spec) {
			var left, right graph.Input
			left, spec.Sources["l"] = r.table("l", "k string, v int64", "a,1|b,2|,3")
			right, spec.Sources["r"] = r.table("r", "k string, w int64", "c,7 a,5|a,6 ,8")
			r.run(compile(r.t, spec, node("l", left), node("r", right), join("x", kind, "l", "r", "k"), output("out", "memory://out", "x")))
			r.holds("memory://out", strings.Fields(want)...)
		})
	}
}

func TestKeysThatProveNothingStillGiveTheRightRows(t *testing.T) {
	keyed := func(partitions int, partitioner string, key ...string) partition.Source {
		return partition.Source{Partitions: partitions, Partitioner: partitioner, Key: key}
	}
	paired := func(on ...[2]string) []graph.Node {
		return []graph.Node{node("j", graph.Join{Type: graph.SemiJoin, On: on}, "l", "r"), project("x", "j", "a", "b")}
	}
	alike := paired([2]string{"a", "a"}, [2]string{"b", "b"})
	for name, c := range map[string]struct {
		right  string
		source partition.Source
		steps  []graph.Node
		want   string
	}{
		"another partitioner": {"1,3|1,2", keyed(2, "theirs", "a", "b"), alike, "1,2 1,3"},
		"another count":       {"1,3||1,2", keyed(3, "ours", "a", "b"), alike, "1,2 1,3"},
		"crossed keys":        {"3,1|2,1", keyed(2, "ours", "a", "b"), paired([2]string{"a", "b"}, [2]string{"b", "a"}), "1,2 1,3"},
		"part of the key":     {steps: []graph.Node{group("x", "l", "a", "sum(b) AS s")}, want: "1,5"},
		"an overwritten key":  {steps: []graph.Node{project("p", "l", "a", "b * 0 AS b"), group("x", "p", "a b", "count(*) AS n")}, want: "1,0,2"},
	} {
		eachSize(t, name, func(r *rig, spec plan.Spec) {
			left, _ := r.table("l", "a int64, b int64", "1,2|1,3")
			right, _ := r.table("r", "a int64, b int64", c.right)
			spec.Sources = map[string]partition.Source{"l": keyed(2, "ours", "a", "b"), "r": c.source}
			r.run(compile(r.t, spec, append([]graph.Node{node("l", left), node("r", right), output("out", "memory://out", "x")}, c.steps...)...))
			r.holds("memory://out", strings.Fields(c.want)...)
		})
	}
}
