package main

import (
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
)

// trades has a row for each second, in no order, and some number of symbols.
func trades(name, symbols string) dataset {
	return dataset{name: name, format: "parquet", count: "$n", where: "true", fields: []field{
		{"symbol", graph.Int64(), "draw(i, 301, " + symbols + ")"},
		{"t", graph.Timestamp(), "make_timestamp(shuffle(i, $n) * 1000000)"},
		{"size", graph.Int64(), "draw(i, 302, 1000)"},
		{"price", graph.Float64(), "measure(i, 303)"},
	}}
}

// analytics returns window functions and an as-of join, which each give all their rows.
func analytics() []workload {
	many, few := trades("trades", "$n // 1000"), trades("busy", "100")
	over := func(name string, table dataset, call, order string, frame *graph.Frame) workload {
		window := "PARTITION BY symbol ORDER BY " + order
		if frame != nil {
			window += fmt.Sprintf(" ROWS %d PRECEDING", frame.Rows)
		}
		op := graph.Over{Per: []string{"symbol"}, Order: []string{order}, Frame: frame, Columns: []string{call + " AS x"}}
		query := fmt.Sprintf("SELECT *, (%s OVER (%s))::BIGINT AS x FROM %s", call, window, table.name)
		return workload{name: name, inputs: []dataset{table}, build: chain(op), queries: []string{query}}
	}
	quotes := dataset{name: "quotes", format: "parquet", count: "$n // 10", where: "true", fields: []field{
		{"quoted", graph.Int64(), "draw(i, 304, $n // 1000)"},
		{"since", graph.Timestamp(), "make_timestamp(shuffle(i, $n // 10) * 10000000)"},
		{"bid", graph.Float64(), "measure(i, 305)"},
	}}
	asOf := graph.Join{On: [][2]string{{"symbol", "quoted"}}, AsOf: &graph.AsOf{Left: "t", Right: "since"}}
	return []workload{
		over("analytics/rank", many, "rank()", "price DESC", nil),
		over("analytics/running-sum", many, "sum(size)", "t", nil),
		over("analytics/moving-max", many, "max(size)", "t", &graph.Frame{Rows: 100}),
		{
			name: "analytics/asof", inputs: []dataset{many, quotes},
			build:   func(b *graph.Builder, in []string) []string { return []string{b.Add("priced", asOf, in...)} },
			queries: []string{"SELECT * EXCLUDE (quoted) FROM trades ASOF JOIN quotes ON symbol = quoted AND t >= since"},
		},
		over("frame/10", few, "max(size)", "t", &graph.Frame{Rows: 10}),
		over("frame/10000", few, "max(size)", "t", &graph.Frame{Rows: 10_000}),
	}
}

// wideCharges is the sum of TPC-H's q01 that passes 18 digits at scale 10.
func wideCharges() workload {
	const charge = "sum(CAST(l_extendedprice * (1 - l_discount) * (1 + l_tax) AS decimal(38,6))) AS charge"
	step, query := aggregate("lineitem", "l_returnflag, l_linestatus", charge)
	return workload{name: "wide/charges", inputs: tpchTables("lineitem"), build: chain(step), queries: []string{query}}
}
