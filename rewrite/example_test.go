package rewrite_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

func Example() {
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "shops", "op": "input", "uri": "shops.csv", "schema": [{"name": "shop", "type": "int64"}, {"name": "city", "type": "string"}]},
		{"id": "sales", "op": "input", "uri": "sales.csv", "schema": [{"name": "shop", "type": "int64"}, {"name": "amount", "type": "int64"}]},
		{"id": "sold", "op": "join", "from": ["shops", "sales"], "on": [["shop", "shop"]]},
		{"id": "north", "op": "filter", "from": ["sold"], "where": "city = 'Oslo'"},
		{"id": "report", "op": "output", "from": ["north"], "uri": "report.csv"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	result := rewrite.Job(p.Jobs[0], map[string]rewrite.Statistics{"shops": {Rows: 5000}, "sales": {Rows: 9_000_000}})
	for _, change := range result.Changes {
		fmt.Println(change.Reason)
	}
	// Output:
	// `city = 'Oslo'` moves down to the rows of "shops", so that later steps get fewer
	// "sold" makes its table of "shops.filter", on the left, which takes less memory than "sales" (in rows, about 500 against 9,000,000)
}
