package main

import (
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/graph"
)

const (
	eventDelay    = 4 * time.Second
	snapshotEvery = time.Second
)

// nexmarkTables returns persons, auctions and bids, which are 1, 3 and 46 of every 50 events.
// Ten thousand come a second, up to 3 s out of order. Half the bids are for a hot auction,
// and three quarters are by a hot bidder. Times are multiples of 3 ms, so no two are exactly
// a session's gap apart, where Flink would join two sessions and pipeplan would not.
func nexmarkTables() (person, auction, bid dataset) {
	text, number := graph.String(), graph.Int64()
	table := func(name, where string, fields ...field) dataset {
		ts := field{"ts", graph.Timestamp(), "epoch_ms(1767225600000 + (i // 30 - draw(i, 301, 1000)) * 3)"}
		return dataset{name: name, format: "csv", count: "$n", where: where, events: true, fields: append(fields, ts)}
	}
	const somePerson = "1000 + CASE WHEN draw(i, 302, 4) > 1 THEN i // 5000 * 100 ELSE i // 50 + 1 - draw(i, 303, 1000) END"
	person = table("person", "i % 50 = 0",
		field{"id", number, "1000 + i // 50"},
		field{"name", text, "'Person ' || draw(i, 304, 100000)"},
		field{"email", text, "'p' || draw(i, 305, 1000000) || '@example.com'"},
		field{"city", text, "'City ' || draw(i, 306, 100)"})
	auction = table("auction", "i % 50 BETWEEN 1 AND 3",
		field{"id", number, "1000 + i // 50 * 3 + i % 50 - 1"},
		field{"item", text, "'Item ' || draw(i, 307, 1000000)"},
		field{"reserve", number, "draw(i, 308, 1000000)"},
		field{"seller", number, somePerson},
		field{"category", number, "9 + draw(i, 309, 5)"})
	bid = table("bid", "i % 50 > 3",
		field{"auction", number, "1000 + CASE WHEN draw(i, 310, 2) > 1 THEN i // 50 * 3 // 100 * 100 ELSE i // 50 * 3 + 3 - draw(i, 311, 100) END"},
		field{"bidder", number, somePerson},
		field{"price", number, "round(pow(10, measure(i, 312) * 0.06) * 100)::BIGINT"},
		field{"channel", text, "'channel-' || draw(i, 313, 10000)"})
	return person, auction, bid
}

func nexmark() (list []workload) {
	person, auction, bid := nexmarkTables()
	add := func(name, columns, query string, build func(*graph.Builder, []string) []string, inputs ...dataset) {
		types := map[string]graph.Type{"name": graph.String(), "euros": graph.Float64(), "ts": graph.Timestamp(), graph.WindowStart: graph.Timestamp(), graph.WindowEnd: graph.Timestamp()}
		result := &dataset{format: "csv"}
		for column := range strings.SplitSeq(columns, ", ") {
			typ, listed := types[column]
			if !listed {
				typ = graph.Int64()
			}
			result.fields = append(result.fields, field{name: column, typ: typ})
		}
		list = append(list, workload{name: "nexmark/" + name, inputs: inputs, build: build, stream: result, queries: []string{"SELECT " + columns + " FROM " + query}})
	}
	const span = 10 * time.Second
	tumble := &graph.Window{Column: "ts", Size: span}
	tumbled := func(table string) string {
		return "TABLE(TUMBLE(TABLE " + table + ", DESCRIPTOR(ts), INTERVAL '10' SECOND))"
	}
	top := func(order, from string) string {
		return "(SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY " + order + ") AS place FROM " + from + ") WHERE place <= 1"
	}

	add("q1", "auction, bidder, euros, ts", "(SELECT *, 0.908e0 * price AS euros FROM bid)",
		chain(graph.Select{Columns: []string{"auction", "bidder", "0.908 * price AS euros", "ts"}}), bid)
	add("q2", "auction, price", "bid WHERE MOD(auction, 123) = 0",
		chain(graph.Filter{Where: "auction % 123 = 0"}, graph.Select{Columns: []string{"auction", "price"}}), bid)
	add("q5", "window_start, window_end, auction, bids",
		top("bids DESC, auction", "(SELECT window_start, window_end, auction, count(*) AS bids "+
			"FROM TABLE(HOP(TABLE bid, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '10' SECOND)) GROUP BY window_start, window_end, auction)"),
		chain(graph.Aggregate{By: []string{"auction"}, Columns: []string{"count(*) AS bids"}, Window: &graph.Window{Column: "ts", Size: span, Slide: 2 * time.Second}},
			graph.Sort{Order: []string{"bids DESC", "auction"}, Limit: 1, Per: []string{graph.WindowEnd}}), bid)
	add("q7", "window_start, window_end, price, bidder", top("price DESC, bidder DESC", tumbled("bid")),
		chain(graph.Aggregate{Columns: []string{"max(price) AS price", "max_by(bidder, price) AS bidder"}, Window: tumble}), bid)
	add("q8", "window_start, id, name",
		"(SELECT p.* FROM (SELECT window_start, window_end, id, name FROM "+tumbled("person")+" GROUP BY window_start, window_end, id, name) p "+
			"JOIN (SELECT window_start, window_end, seller FROM "+tumbled("auction")+" GROUP BY window_start, window_end, seller) a "+
			"ON p.id = a.seller AND p.window_start = a.window_start AND p.window_end = a.window_end)",
		func(b *graph.Builder, in []string) []string {
			joined := b.Add("joined", graph.Aggregate{By: []string{"id", "name"}, Window: tumble}, in[0])
			sellers := b.Add("sellers", graph.Aggregate{By: []string{"seller"}, Window: tumble}, in[1])
			selling := b.Add("selling", graph.Select{Columns: []string{"seller", "window_start AS opened"}}, sellers)
			both := b.Add("both", graph.Join{On: [][2]string{{"id", "seller"}}, Within: &graph.Within{Left: graph.WindowStart, Right: "opened", Span: time.Second}}, joined, selling)
			return []string{b.Add("new", graph.Select{Columns: []string{graph.WindowStart, "id", "name"}}, both)}
		}, person, auction)
	add("q11", "window_start, window_end, bidder, bids",
		"(SELECT window_start, window_end, bidder, count(*) AS bids "+
			"FROM TABLE(SESSION(TABLE bid PARTITION BY bidder, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY window_start, window_end, bidder)",
		chain(graph.Aggregate{By: []string{"bidder"}, Columns: []string{"count(*) AS bids"}, Window: &graph.Window{Column: "ts", Gap: span}}), bid)
	return list
}
