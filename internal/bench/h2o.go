package main

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
)

func groupByTable(format string) dataset {
	text, number := graph.String(), graph.Int64()
	return dataset{name: "x", format: format, count: "$n", where: "true", fields: []field{
		{"id1", text, "printf('id%03d', draw(i, 1, 100))"},
		{"id2", text, "printf('id%03d', draw(i, 2, 100))"},
		{"id3", text, "printf('id%010d', draw(i, 3, $n // 100))"},
		{"id4", number, "draw(i, 4, 100)"},
		{"id5", number, "draw(i, 5, 100)"},
		{"id6", number, "draw(i, 6, $n // 100)"},
		{"v1", number, "draw(i, 7, 5)"},
		{"v2", number, "draw(i, 8, 15)"},
		{"v3", graph.Float64(), "measure(i, 9)"},
	}}
}

// aggregate returns an aggregate, and the same in SQL, where a sum of integers would have 128 bits.
func aggregate(table, by string, columns ...string) (graph.Aggregate, string) {
	narrow := strings.NewReplacer("sum(v1)", "sum(v1)::BIGINT", "sum(v2)", "sum(v2)::BIGINT")
	return graph.Aggregate{By: strings.Split(by, ", "), Columns: columns},
		fmt.Sprintf("SELECT %s, %s FROM %s GROUP BY %[1]s", by, narrow.Replace(strings.Join(columns, ", ")), table)
}

// groupBys returns the ten queries of the H2O group-by benchmark.
func groupBys(format string) (list []workload) {
	add := func(query string, steps ...graph.Op) {
		name := fmt.Sprintf("%s/q%d", format, len(list)+1)
		list = append(list, workload{name: name, inputs: []dataset{groupByTable(format)}, build: chain(steps...), queries: []string{query}})
	}
	plain := func(by string, columns ...string) {
		step, query := aggregate("x", by, columns...)
		add(query, step)
	}
	derived := func(result, by string, columns ...string) {
		step, query := aggregate("x", by, columns...)
		add(fmt.Sprintf("SELECT %s, %s FROM (%s)", by, result, query), step, graph.Select{Columns: append(strings.Split(by, ", "), result)})
	}
	plain("id1", "sum(v1) AS v1")
	plain("id1, id2", "sum(v1) AS v1")
	plain("id3", "sum(v1) AS v1", "avg(v3) AS v3")
	plain("id4", "avg(v1) AS v1", "avg(v2) AS v2", "avg(v3) AS v3")
	plain("id6", "sum(v1) AS v1", "sum(v2) AS v2", "sum(v3) AS v3")
	plain("id4, id5", "median(v3) AS median_v3", "stddev_samp(v3) AS sd_v3")
	derived("most - fewest AS spread", "id3", "max(v1) AS most", "min(v2) AS fewest")
	add("SELECT id6, unnest(max(v3, 2)) AS v3 FROM x GROUP BY id6",
		graph.Select{Columns: []string{"id6", "v3"}}, graph.Sort{Order: []string{"v3 DESC"}, Limit: 2, Per: []string{"id6"}})
	derived("r * r AS r2", "id2, id4", "corr(v1, v2) AS r")
	plain("id1, id2, id3, id4, id5, id6", "sum(v3) AS v3", "count(*) AS n")
	return list
}

// joins returns the five queries of the H2O join benchmark. Each right table is unique
// on its key, and nine in ten of the left table's keys are in it.
func joins() (list []workload) {
	sizes := []string{"greatest($n // 1000000, 10)", "$n // 1000", "$n"}
	// table has the first few keys, as numbers and as text. A right table's last key is its own.
	table := func(name, prefix string, keys int, value string) dataset {
		d := dataset{name: name, format: "parquet", count: sizes[keys-1], where: "true"}
		var texts []field
		for k, size := range sizes[:keys] {
			key := fmt.Sprintf("draw(i, %d, %s)", 10*len(name)+k, size)
			if k == keys-1 && prefix == "" {
				key = "shuffle(i, $n)"
			} else if k == keys-1 {
				key = fmt.Sprintf("(shuffle(i * 7919 %% (%s), %[1]s) + (%[1]s) // 10)", size)
			}
			d.fields = append(d.fields, field{fmt.Sprint(prefix, "id", k+1), graph.Int64(), key})
			texts = append(texts, field{fmt.Sprint(prefix, "id", k+4), graph.String(), "'id' || " + key})
		}
		d.fields = append(append(d.fields, texts...), field{value, graph.Float64(), fmt.Sprintf("measure(i, %d)", 100+len(name))})
		return d
	}
	left := table("wide", "", 3, "v1")
	small, medium, big := table("small", "r_", 1, "v2"), table("medium", "r_", 2, "v2"), table("big", "r_", 3, "v2")
	add := func(kind graph.JoinType, right dataset, key string) {
		list = append(list, workload{
			name: fmt.Sprintf("join/q%d", len(list)+1), inputs: []dataset{left, right},
			build: func(b *graph.Builder, in []string) []string {
				return []string{b.Add("joined", graph.Join{Type: kind, On: [][2]string{{key, "r_" + key}}}, in...)}
			},
			queries: []string{fmt.Sprintf("SELECT * EXCLUDE (r_%s) FROM wide %s JOIN %s ON %[1]s = r_%[1]s", key, kind, right.name)},
		})
	}
	add(graph.InnerJoin, small, "id1")
	add(graph.InnerJoin, medium, "id2")
	add(graph.LeftJoin, medium, "id2")
	add(graph.InnerJoin, medium, "id5")
	add(graph.InnerJoin, big, "id3")
	return list
}

// reports returns six aggregates of one CSV scan and join.
func reports() workload {
	accounts := dataset{name: "accounts", format: "csv", count: "$n // 100", where: "true", fields: []field{
		{"account", graph.Int64(), "i + 1"},
		{"region", graph.String(), "'region' || draw(i, 201, 50)"},
		{"tier", graph.Int64(), "draw(i, 202, 5)"},
	}}
	w := workload{
		name: "reports", inputs: []dataset{groupByTable("csv"), accounts},
		setup: "CREATE TEMP TABLE joined AS SELECT id1, id2, id4, id6, v1, v2, v3, region, tier FROM x JOIN accounts ON id6 = account",
	}
	var steps []graph.Aggregate
	add := func(by string, columns ...string) {
		step, query := aggregate("joined", by, columns...)
		steps, w.queries = append(steps, step), append(w.queries, query)
	}
	add("region", "sum(v3) AS total", "count(*) AS n")
	add("tier", "avg(v3) AS mean", "max(v2) AS most")
	add("id1", "sum(v1) AS total")
	add("id2, tier", "sum(v2) AS total")
	add("id4", "min(v3) AS fewest", "max(v3) AS most")
	add("id6", "sum(v3) AS total")
	w.build = func(b *graph.Builder, in []string) (results []string) {
		joined := b.Add("joined", graph.Join{On: [][2]string{{"id6", "account"}}}, in...)
		for i, step := range steps {
			results = append(results, b.Add(fmt.Sprint("report", i), step, joined))
		}
		return results
	}
	return w
}
