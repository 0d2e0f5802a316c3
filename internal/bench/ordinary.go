package main

import (
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
)

// line adds steps one after another.
type line struct {
	*graph.Builder
	last  string
	count *int
}

func (l line) then(op graph.Op, others ...string) line {
	*l.count++
	l.last = l.Add(fmt.Sprint(op.Name(), *l.count), op, append([]string{l.last}, others...)...)
	return l
}

func (l line) from(id string) line { return line{Builder: l.Builder, last: id, count: l.count} }

func (l line) join(how graph.JoinType, right, leftKey, rightKey string) line {
	return l.then(graph.Join{Type: how, On: [][2]string{{leftKey, rightKey}}}, right)
}

func (l line) where(condition string) line { return l.then(graph.Filter{Where: condition}) }

func (l line) pick(columns ...string) line { return l.then(graph.Select{Columns: columns}) }

func (l line) total(by string, columns ...string) line {
	return l.then(graph.Aggregate{By: []string{by}, Columns: columns})
}

// ordinary returns pipelines on TPC-H's tables as they come from an editor: the small table first, and the filter last.
func ordinary() (list []workload) {
	add := func(name string, tables []string, steps func(line) line, query string) {
		build := func(b *graph.Builder, inputs []string) []string {
			return []string{steps(line{Builder: b, last: inputs[0], count: new(int)}).last}
		}
		list = append(list, workload{name: "ordinary/" + name, inputs: tpchTables(tables...), build: build, queries: []string{query}})
	}
	const inner = graph.InnerJoin
	add("small-first", []string{"nation", "customer", "orders", "lineitem"}, func(l line) line {
		return l.join(inner, "customer", "n_nationkey", "c_nationkey").join(inner, "orders", "c_custkey", "o_custkey").
			join(inner, "lineitem", "o_orderkey", "l_orderkey").total("n_name", "count(*) AS n", "sum(l_extendedprice) AS price")
	}, `SELECT n_name, count(*) AS n, sum(l_extendedprice)::DECIMAL(18,2) AS price FROM nation JOIN customer ON n_nationkey = c_nationkey
		JOIN orders ON c_custkey = o_custkey JOIN lineitem ON o_orderkey = l_orderkey GROUP BY n_name`)

	add("one-customer", []string{"customer", "orders", "lineitem", "part"}, func(l line) line {
		return l.join(inner, "orders", "c_custkey", "o_custkey").join(inner, "lineitem", "o_orderkey", "l_orderkey").
			join(inner, "part", "l_partkey", "p_partkey").where("c_name = 'Customer#000000370'").pick("o_orderdate", "p_name", "l_quantity", "l_comment")
	}, `SELECT o_orderdate, p_name, l_quantity, l_comment FROM customer JOIN orders ON c_custkey = o_custkey
		JOIN lineitem ON o_orderkey = l_orderkey JOIN part ON l_partkey = p_partkey WHERE c_name = 'Customer#000000370'`)

	add("key-range", []string{"orders", "lineitem"}, func(l line) line {
		return l.join(graph.LeftJoin, "lineitem", "o_orderkey", "l_orderkey").total("o_orderkey", "count(l_linenumber) AS n", "max(l_shipdate) AS shipped").
			where("o_orderkey BETWEEN 10000 AND 30000")
	}, `SELECT o_orderkey, count(l_linenumber) AS n, max(l_shipdate) AS shipped FROM orders LEFT JOIN lineitem ON o_orderkey = l_orderkey
		GROUP BY o_orderkey HAVING o_orderkey BETWEEN 10000 AND 30000`)

	add("outer-then-filter", []string{"part", "lineitem", "supplier"}, func(l line) line {
		return l.join(graph.LeftJoin, "lineitem", "p_partkey", "l_partkey").pick("*", "l_extendedprice * (1 - l_discount) AS net").
			join(graph.LeftJoin, "supplier", "l_suppkey", "s_suppkey").where("s_acctbal > 9000 AND l_shipmode = 'AIR'").total("p_brand", "sum(net) AS net")
	}, `SELECT p_brand, sum(l_extendedprice * (1 - l_discount))::DECIMAL(18,4) AS net FROM part LEFT JOIN lineitem ON p_partkey = l_partkey
		LEFT JOIN supplier ON l_suppkey = s_suppkey WHERE s_acctbal > 9000 AND l_shipmode = 'AIR' GROUP BY p_brand`)

	add("never-returned", []string{"part", "lineitem"}, func(l line) line {
		returns := l.from("lineitem").where("l_returnflag = 'R' AND l_quantity > 45")
		return l.join(graph.AntiJoin, returns.last, "p_partkey", "l_partkey").where("p_size <= 5").total("p_mfgr", "count(*) AS n")
	}, `SELECT p_mfgr, count(*) AS n FROM part ANTI JOIN (FROM lineitem WHERE l_returnflag = 'R' AND l_quantity > 45) ON p_partkey = l_partkey
		WHERE p_size <= 5 GROUP BY p_mfgr`)

	add("union", []string{"lineitem", "orders", "supplier"}, func(l line) line {
		placed := l.from("orders").pick("o_orderdate AS happened", "o_custkey % 100 + 1 AS party", "o_totalprice AS amount")
		events := l.pick("l_shipdate AS happened", "l_suppkey AS party", "l_extendedprice AS amount").then(graph.Union{}, placed.last)
		return l.from("supplier").join(inner, events.last, "s_suppkey", "party").where("year(happened) = 1997 AND s_nationkey < 10").
			total("s_name", "sum(amount) AS amount")
	}, `SELECT s_name, sum(amount)::DECIMAL(18,2) AS amount FROM supplier JOIN (SELECT l_shipdate AS happened, l_suppkey AS party,
		l_extendedprice AS amount FROM lineitem UNION ALL SELECT o_orderdate, o_custkey % 100 + 1, o_totalprice FROM orders) ON s_suppkey = party
		WHERE year(happened) = 1997 AND s_nationkey < 10 GROUP BY s_name`)
	return list
}
