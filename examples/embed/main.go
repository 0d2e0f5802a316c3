// Embed is a platform that has its own SQL models and its own engine, and uses pipeplan
// only to decide which jobs to run, in what order, and who may read each table.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// models are the platform's own. One with no SQL is a source, and one with a table is published.
var models = []struct {
	name, table, sql string
	refs             []string
}{
	{name: "orders"},
	{name: "customers"},
	{"paid", "", "SELECT * FROM orders WHERE amount > 0", []string{"orders"}},
	{"by_day", "daily", "SELECT day, sum(amount) AS total FROM paid GROUP BY day", []string{"paid"}},
	{"by_item", "items", "SELECT item, count(*) AS sold FROM paid GROUP BY item", []string{"paid"}},
	{"by_buyer", "buyers", "SELECT email, amount FROM paid JOIN customers USING (customer)", []string{"paid", "customers"}},
}

// warehouse is the platform's executor. It prints each job's transaction, where a real one would send it.
// Models with equal SQL and refs would share a step, and need the IDs in its Merged as aliases.
type warehouse struct{ w io.Writer }

func (h warehouse) Run(_ context.Context, req execute.Request) (execute.Result, error) {
	job := req.Job
	script := fmt.Sprintf("BEGIN; -- job %s, on %s\n", job.Name, job.Profile.Name)
	kept := map[string]bool{}
	for _, c := range job.Checkpoints {
		kept[c.Node] = true
	}
	for _, step := range job.Steps {
		if model, ok := step.Op.(graph.Custom); ok {
			var sql string
			if err := json.Unmarshal(model.Config, &sql); err != nil {
				return execute.Result{}, execute.Permanent(err)
			}
			kind := "VIEW"
			if kept[step.ID] {
				kind = "TABLE"
			}
			script += fmt.Sprintf("  CREATE TEMP %s %s AS %s;\n", kind, step.ID, sql)
		} else if step.IsSink() {
			script += fmt.Sprintf("  CREATE OR REPLACE TABLE %s AS SELECT * FROM %s; -- %s\n", step.ID, job.Steps[step.From[0]].ID, step.Dataset.Label)
		}
	}
	_, err := io.WriteString(h.w, script+"COMMIT;\n")
	return execute.Result{}, err
}

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	var b graph.Builder
	for _, m := range models {
		if m.sql == "" {
			b.Add(m.name, graph.Input{})
			continue
		}
		sql, err := json.Marshal(m.sql)
		if err != nil {
			return err
		}
		b.Add(m.name, graph.Custom{Kind: "sql", Config: sql}, m.refs...)
		if m.table != "" {
			b.Add(m.table, graph.Output{}, m.name)
		}
	}
	g, err := b.Build()
	if err != nil {
		return err
	}
	spec := plan.Spec{Graph: g, Markings: markings.Policy{Labels: map[string]markings.Label{"customers": {Markings: []string{"pii"}}}}}

	// The advice computes "paid" once for two tables. It keeps the third apart, since its marking would spread.
	advice, err := plan.Advise(spec, plan.AdviceOptions{})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, advice)
	p, err := plan.Compile(advice.Apply(spec))
	if err != nil {
		return err
	}
	_, err = execute.Build(ctx, p, warehouse{w}, execute.Options{Concurrency: 1})
	return err
}
