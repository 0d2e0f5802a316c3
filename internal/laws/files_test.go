package laws

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
)

// onDisk moves a trial's inputs and outputs to folders of one format.
func (tr trial) onDisk(t *rapid.T, format string) trial {
	tr.config.Root = folder(t)
	nodes, tables := nodesOf(tr.spec.Graph), map[string]sample.Table{}
	for i, n := range nodes {
		switch op := n.Op.(type) {
		case graph.Input:
			tables[name(op.URI)+"/*."+format] = tr.tables[op.URI]
			if op.URI = name(op.URI) + "/*." + format; format == "csv" {
				op.Options = map[string]string{"strict": "true"}
			}
			nodes[i].Op = op
		case graph.Output:
			op.URI, op.Options = name(op.URI)+"/", map[string]string{"format": format}
			nodes[i].Op = op
		}
	}
	for _, uri := range slices.Sorted(maps.Keys(tr.tables)) {
		for p, rows := range tr.tables[uri].Partitions {
			must(t, writeFile(file.New(tr.config.Root), fmt.Sprintf("%s/p%d.%s", name(uri), p, format), tr.tables[uri].Schema, rows))
		}
	}
	tr.spec.Graph, tr.tables = rebuilt(t, tr.spec.Graph, nodes), tables
	tr.spec.Markings.Ceilings = nil // New URIs void the approvals that met them.
	return tr
}

func writeFile(files *file.Connector, uri string, schema graph.Schema, rows []reference.Row) error {
	ctx := context.Background()
	b, err := sample.Batch(schema, rows)
	if err != nil {
		return err
	}
	out, err := files.Create(ctx, connect.WriteRequest{URI: uri, Schema: schema, Writers: 1})
	if err != nil {
		return err
	}
	defer out.Close()
	if err := errors.Join(out.Abort(ctx), out.Write(ctx, 0, b)); err != nil {
		return err
	}
	token, err := out.Prepare(ctx, connect.PrepareRequest{Final: true})
	if err != nil {
		return err
	}
	return files.Commit(ctx, token)
}

func readFiles(files *file.Connector, output plan.Output, format string) (rows []reference.Row, err error) {
	ctx := context.Background()
	in, err := files.Open(ctx, connect.ReadRequest{
		URI: output.URI, Options: map[string]string{"format": format}, Schema: output.Schema, Columns: output.Schema,
		Label: output.Label, Stored: true, BatchRows: 64,
	})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	listing, err := in.Partitions(ctx)
	for i := 0; err == nil && i < len(listing.Names); i++ {
		var r connect.Reader
		if r, err = in.Read(ctx, listing.Names[i], nil); err == nil {
			rows, err = drain(ctx, r, output.Schema, rows)
		}
	}
	return rows, err
}

func drain(ctx context.Context, r connect.Reader, schema graph.Schema, rows []reference.Row) ([]reference.Row, error) {
	defer r.Close()
	for {
		split, err := r.Next(ctx)
		if errors.Is(err, io.EOF) {
			return rows, nil
		}
		for err == nil {
			b := column.NewBatch(schema)
			err = split.Read(ctx, b)
			rows = append(rows, sample.Rows(b)...)
		}
		if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
}

func TestLaws2To5HoldThroughFiles(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		spec := pipelines(t, rapid.SampledFrom([]graph.Mode{graph.Batch, graph.Stream}).Draw(t, "mode"))
		format := rapid.SampledFrom([]string{"csv", "parquet", "jsonl"}).Draw(t, "format")
		tr := newTrial(t, spec, quietly(t, sample.Inputs(spec.Graph))).squeezed(t).onDisk(t, format)
		p := compile(t, tr.spec)
		tr.judge(t, p, tr.build(context.Background(), t, p), func(id string) ([]reference.Row, error) {
			return readFiles(file.New(tr.config.Root), p.Outputs[id], format)
		})
	})
}
