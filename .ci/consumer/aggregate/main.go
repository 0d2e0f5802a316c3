// Aggregate adds an aggregate function of its own, and has it rolled up across shards.
package main

import (
	"context"
	"log"
	"os"
	"strconv"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// bits is the state of bit_or.
type bits struct{ set int64 }

func (b *bits) Update(args *column.Batch, row int) error {
	if c := args.Column(0); !c.IsNull(row) {
		b.set |= c.Int64(row)
	}
	return nil
}

func (b *bits) Merge(other local.Accumulator) error {
	b.set |= other.(*bits).set
	return nil
}

func (b *bits) Finish() (any, error)           { return b.set, nil }
func (b *bits) MarshalBinary() ([]byte, error) { return strconv.AppendInt(nil, b.set, 10), nil }

func (b *bits) UnmarshalBinary(data []byte) (err error) {
	b.set, err = strconv.ParseInt(string(data), 10, 64)
	return err
}

func main() {
	declared := graph.Function{Name: "bit_or", Version: "1", Args: []graph.Type{graph.Int64()}, Result: graph.Int64(), Aggregate: true, Mergeable: true}
	bitOr := local.Aggregate{Version: "1", New: func() local.Accumulator { return new(bits) }}
	schema := graph.Schema{{Name: "user", Type: graph.String()}, {Name: "rights", Type: graph.Int64()}}
	sample := column.NewBatch(schema[1:])
	for _, v := range []any{1, nil, 6, 4} {
		must(sample.AppendRow(v))
	}
	must(local.CheckAggregate(declared, bitOr, sample))

	must(os.WriteFile("p0.csv", []byte("user,rights\nada,1\nbob,2\nada,\n"), 0o600))
	must(os.WriteFile("p1.csv", []byte("user,rights\nada,5\nbob,8\n"), 0o600))
	var b graph.Builder
	b.Function(declared)
	grants := b.Add("grants", graph.Input{URI: "p*.csv", Schema: schema})
	all := b.Add("all", graph.Aggregate{By: []string{"user"}, Columns: []string{"bit_or(rights) AS rights"}}, grants)
	b.Add("rights", graph.Output{URI: "rights.csv"}, b.Add("sorted", graph.Sort{Order: []string{"user"}}, all))
	g, err := b.Build()
	must(err)
	p, err := plan.Compile(plan.Spec{Graph: g, Sources: map[string]partition.Source{"grants": {Partitions: 2}}})
	must(err)
	if p.Jobs[0].Placements[0].Strategy != partition.Rollup {
		log.Fatalf("it is not rolled up:\n%s", p.Explain())
	}
	runner := local.New(local.Config{Root: ".", Aggregates: map[string]local.Aggregate{"bit_or": bitOr}})
	_, err = execute.Build(context.Background(), p, runner, execute.Options{})
	must(err)

	got, err := os.ReadFile("rights.csv")
	must(err)
	if want := "user,rights\nada,5\nbob,10\n"; string(got) != want {
		log.Fatalf("got %q, want %q", got, want)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
