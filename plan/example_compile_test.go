package plan_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/plan"
)

func Example() {
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "name": "shop", "nodes": [
		{"id": "orders", "op": "input", "uri": "orders/*.csv",
		 "schema": [{"name": "customer", "type": "string"}, {"name": "amount", "type": "int64"}]},
		{"id": "counts", "op": "aggregate", "from": ["orders"], "by": ["customer"], "columns": ["count(*) AS n"]},
		{"id": "report", "op": "output", "from": ["counts"], "uri": "out/report.csv"}
	], "markings": {"labels": {"orders": {"markings": ["pii"]}}}}`))
	if err != nil {
		log.Fatal(err)
	}
	spec.Profiles.Default = "medium"
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	job := p.Jobs[0]
	fmt.Println(job.Name, "runs on", job.Profile.Parallelism, "shards")
	fmt.Println(job.Placements[0].Node, "is a", job.Placements[0].Strategy)
	fmt.Println("report is marked", p.Outputs["report"].Label)
	// Output:
	// report runs on 4 shards
	// counts is a rollup
	// report is marked pii
}
