package main

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
)

// large returns work on all of TPC-H's lineitem, whose state is as large as its input.
func large() (list []workload) {
	tables := tpchTables("lineitem")
	add := func(name string, steps func(line) line, query string) {
		build := func(b *graph.Builder, inputs []string) []string {
			return []string{steps(line{Builder: b, last: inputs[0], count: new(int)}).last}
		}
		list = append(list, workload{name: "large/" + name, inputs: tables, build: build, queries: []string{query}})
	}
	add("sort", func(l line) line {
		return l.then(graph.Sort{Order: []string{"l_shipdate", "l_extendedprice DESC"}})
	}, "FROM lineitem ORDER BY l_shipdate, l_extendedprice DESC")

	add("comments", func(l line) line {
		return l.total("l_comment", "count(*) AS n", "max(l_shipdate) AS shipped")
	}, "SELECT l_comment, count(*) AS n, max(l_shipdate) AS shipped FROM lineitem GROUP BY l_comment")

	var renamed, given []string
	for _, f := range tables[0].fields {
		renamed = append(renamed, fmt.Sprintf("%s AS r%s", f.name, f.name))
		if f.name != "l_orderkey" && f.name != "l_linenumber" {
			given = append(given, fmt.Sprintf("r.%s AS r%s", f.name, f.name))
		}
	}
	add("self-join", func(l line) line {
		on := [][2]string{{"l_orderkey", "rl_orderkey"}, {"l_linenumber", "rl_linenumber"}}
		return l.then(graph.Join{On: on}, l.pick(renamed...).last)
	}, "SELECT l.*, "+strings.Join(given, ", ")+" FROM lineitem l JOIN lineitem r USING (l_orderkey, l_linenumber)")

	add("distinct", func(l line) line {
		return l.then(graph.Aggregate{Columns: []string{"count(DISTINCT l_comment) AS comments", "median(l_extendedprice) AS price"}})
	}, "SELECT count(DISTINCT l_comment) AS comments, median(l_extendedprice::DOUBLE) AS price FROM lineitem")
	return list
}
