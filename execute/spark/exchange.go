package spark

import (
	"context"
	"fmt"
	"path"
	"runtime"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
)

// This file passes rows between the host and Spark, as Parquet in the job's own folder.

// send copies the columns that the job needs of a source.
func (a *attempt) send(ctx context.Context, s *source.Source) error {
	schema, writers := sqlgen.Columns(s.Step.Schema), min(a.job.Profile.Parallelism, runtime.GOMAXPROCS(0))
	out, err := a.work.Create(ctx, connect.WriteRequest{
		URI: sqlgen.In(s.Task.Step) + "/", Options: map[string]string{"format": "parquet"}, Schema: schema, Writers: writers,
	})
	if err != nil {
		return err
	}
	defer out.Close()
	err = a.run.ReadTable(ctx, s, writers, func(writer int, b *vec.Batch) error {
		renamed := &vec.Batch{Schema: schema, Cols: b.Cols, N: b.N}
		if len(b.Cols) == 0 {
			renamed.Cols = vec.NewBatch(schema).Cols
			renamed.Cols[0].Ints = make([]int64, b.N)
		}
		return out.Write(ctx, writer, (*column.Batch)(vec.Seal(renamed)))
	})
	if err != nil {
		return err
	}
	token, err := out.Prepare(ctx, connect.PrepareRequest{Final: true})
	if err != nil {
		return err
	}
	return a.work.Commit(ctx, token)
}

// fetch passes what Spark wrote for an output to it.
func (a *attempt) fetch(ctx context.Context, out *enginehost.Output) error {
	schema := sqlgen.Columns(a.job.Steps[out.Step].Schema)
	return a.readBack(ctx, sqlgen.Out(out.Step), schema, func(b *vec.Batch) error { return out.Write(ctx, b) })
}

// readBack passes on the rows that Spark wrote to a folder. It numbers a sort's files in order.
func (a *attempt) readBack(ctx context.Context, folder string, schema graph.Schema, emit func(*vec.Batch) error) error {
	req := connect.ReadRequest{URI: path.Join(folder, "*.parquet"), Schema: schema, Columns: schema, BatchRows: enginehost.BatchRows}
	in, err := a.work.Open(ctx, req)
	if err != nil {
		return notShared(err)
	}
	defer in.Close()
	listing, err := in.Partitions(ctx)
	for i := 0; err == nil && i < len(listing.Names); i++ {
		err = connections.ReadPartition(ctx, in, listing.Names[i], column.NewBatch(schema), func(b *column.Batch) error {
			return emit((*vec.Sealed)(b).Open())
		})
	}
	return err
}

// notShared explains a failure to find what Spark says that it wrote.
func notShared(err error) error {
	const fix = "its driver and executors must see the root, at Config.ClusterRoot or at the same path"
	return fmt.Errorf("finding what Spark wrote; %s: %w", fix, err)
}
