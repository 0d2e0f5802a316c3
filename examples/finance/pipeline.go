package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// pipeline has five jobs. "orders" and "refunds" keep tables up to date from each night's changes. "sales" builds one
// day's partition from those, and "revenue" and "extract" read all the days.
func pipeline() (plan.Spec, error) {
	var b graph.Builder
	b.Param("day", graph.Date())
	b.Function(graph.Function{Name: "mask", Version: "1", Args: []graph.Type{graph.String()}, Result: graph.String()})
	sales := addSales(&b)

	totals := b.Add("totals", graph.Aggregate{By: []string{"day", "region"}, Columns: []string{"count(*) AS orders", "sum(euros) AS euros"}}, sales)
	b.Add("revenue", graph.Output{URI: "revenue.csv", Expect: &graph.Expect{Rows: &graph.RowRange{Min: 1}}},
		b.Add("by_region", graph.Sort{Order: []string{"day", "region"}}, totals))

	customers := b.Add("customers", graph.Input{URI: "customers.csv", Schema: graph.Schema{
		{Name: "customer", Type: graph.Int64()},
		{Name: "email", Type: graph.String()},
	}})
	buyers := b.Add("buyers", graph.Join{Type: graph.LeftJoin, On: [][2]string{{"customer", "customer"}}}, sales, customers)
	masked := b.Add("masked", graph.Select{Columns: []string{"mask(lower(email)) AS buyer", "region", "euros"}}, buyers)
	b.Add("extract", graph.Output{URI: "extract.csv"}, b.Add("largest_first", graph.Sort{Order: []string{"euros DESC"}}, masked))

	g, err := b.Build()
	finance := markings.Label{Markings: []string{"finance"}}
	return plan.Spec{Name: "finance", Graph: g, Markings: markings.Policy{
		Labels: map[string]markings.Label{"order_changes": finance, "customers": {Markings: []string{"pii"}}},
		// If the removal of pii ever lapses, the plan is refused.
		Ceilings: map[string]markings.Label{"extract": finance},
	}}, err
}

// addTables declares the orders and the refunds as they stand. Each edit of one comes as a new row, and the latest counts.
func addTables(b *graph.Builder) (orders, refunds string) {
	money := graph.Decimal(10, 2)
	orders = b.Add("order_changes", graph.Input{URI: "in/orders/*.csv", Incremental: true, Schema: graph.Schema{
		{Name: "id", Type: graph.Int64()},
		{Name: "updated", Type: graph.Timestamp()},
		{Name: "placed", Type: graph.Timestamp()},
		{Name: "customer", Type: graph.Int64()},
		{Name: "region", Type: graph.String()},
		{Name: "currency", Type: graph.String()},
		{Name: "amount", Type: money},
		{Name: "status", Type: graph.String()},
	}})
	refunds = b.Add("refund_changes", graph.Input{URI: "in/refunds/*.csv", Incremental: true, Schema: graph.Schema{
		{Name: "id", Type: graph.Int64()},
		{Name: "updated", Type: graph.Timestamp()},
		{Name: "refunded", Type: money},
	}})
	dated := b.Add("dated", graph.Select{Columns: []string{"*", `CASE region
		WHEN 'americas' THEN date(placed, 'America/New_York')
		WHEN 'asia' THEN date(placed, 'Asia/Tokyo')
		ELSE date(placed, 'Europe/Paris') END AS day`}}, orders)
	table := graph.Output{URI: "refunds.parquet/", Write: graph.Upsert, Key: []string{"id"}, LatestBy: []string{"updated"}}
	refunds = b.Add("refunds", table, refunds)
	table.URI, table.PartitionBy, table.DeleteWhere = "orders.parquet/", []string{"day"}, "status = 'cancelled'"
	return b.Add("orders", table, dated), refunds
}

// addSales declares the day's orders, less their refunds, in euros.
func addSales(b *graph.Builder) string {
	orders, refunds := addTables(b)
	rates := b.Add("rates", graph.Input{URI: "rates.csv", Schema: graph.Schema{
		{Name: "currency", Type: graph.String()},
		{Name: "since", Type: graph.Date()},
		{Name: "rate", Type: graph.Decimal(8, 6)},
	}})

	inForce := b.Add("in_force", graph.Aggregate{By: []string{"currency"}, Columns: []string{"max_by(rate, since) AS rate"}},
		b.Add("begun", graph.Filter{Where: "since <= :day"}, rates))

	today := b.Add("today", graph.Filter{Where: "day = :day"}, orders)
	returned := b.Add("returned", graph.Select{Columns: []string{"id", "refunded"}}, refunds)
	net := b.Add("net", graph.Join{Type: graph.LeftJoin, On: [][2]string{{"id", "id"}}}, today, returned)
	// A left join, so that an order with no rate breaks an expectation instead of vanishing.
	rated := b.Add("rated", graph.Join{Type: graph.LeftJoin, On: [][2]string{{"currency", "currency"}}}, net, inForce)
	converted := b.Add("converted", graph.Select{Columns: []string{
		"id", "day", "region", "customer", "round((amount - coalesce(refunded, 0)) * rate, 2) AS euros",
	}}, rated)
	return b.Add("sales", graph.Output{
		URI: "sales.parquet/", PartitionBy: []string{"day"}, Write: graph.ReplacePartitions,
		Expect: &graph.Expect{Unique: []string{"id"}, Checks: []string{"euros >= 0"}},
	}, converted)
}

// mask is a keyed hash. The key stays in the runner's configuration, and is in no plan.
func mask(key []byte) local.Function {
	return local.Function{Version: "1", Call: func(args *column.Batch, row int) (any, error) {
		if args.Column(0).IsNull(row) {
			return nil, nil
		}
		h := hmac.New(sha256.New, key)
		h.Write(args.Column(0).Bytes(row))
		return hex.EncodeToString(h.Sum(nil)[:16]), nil
	}}
}
