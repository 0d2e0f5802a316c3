package connect_test

import (
	"context"
	"fmt"
	"io"
	"log"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// numbers is a Source of 1 to 100, and its own Input, with one partition.
type numbers struct{}

func (n numbers) Open(context.Context, connect.ReadRequest) (connect.Input, error) { return n, nil }
func (numbers) Close() error                                                       { return nil }

func (numbers) Partitions(context.Context) (connect.Listing, error) {
	return connect.Listing{Names: []string{"all"}}, nil
}

func (numbers) Read(_ context.Context, _ string, position []byte) (connect.Reader, error) {
	if position == nil {
		return &counter{}, nil
	}
	return &counter{last: position[0]}, nil
}

// counter gives each number as a split. A real split has thousands of rows.
type counter struct{ last byte }

func (c *counter) Position() []byte { return []byte{c.last} }
func (*counter) Close() error       { return nil }

func (c *counter) Next(context.Context) (connect.Split, error) {
	if c.last == 100 {
		return nil, io.EOF
	}
	c.last++
	return &number{value: int64(c.last)}, nil
}

type number struct {
	value int64
	read  bool
}

func (n *number) Read(_ context.Context, b *column.Batch) error {
	if n.read {
		return io.EOF
	}
	n.read = true
	row := make([]any, len(b.Schema())) // only the columns that the job needs, which may be none
	for i := range row {
		row[i] = n.value
	}
	return b.AppendRow(row...)
}

func ExampleSource() {
	var b graph.Builder
	in := b.Add("in", graph.Input{URI: "numbers://all", Schema: graph.Schema{{Name: "n", Type: graph.Int64()}}})
	b.Add("out", graph.Output{URI: "memory://out"}, b.Add("sum", graph.Aggregate{Columns: []string{"sum(n) AS Total"}}, in))
	g, err := b.Build()
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(plan.Spec{Graph: g})
	if err != nil {
		log.Fatal(err)
	}
	var store memory.Store
	runner := local.New(local.Config{Sources: map[string]connect.Source{"numbers": numbers{}}, Sinks: map[string]connect.Sink{"memory": &store}})
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(memory.Get[struct{ Total int64 }](&store, "out"))
	// Output: [{5050}] <nil>
}
