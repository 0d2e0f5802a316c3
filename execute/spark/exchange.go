package spark

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/plan"
)

// exchange is the folder of Parquet files through which a job's rows pass.
type exchange struct {
	run   *enginehost.Run
	job   plan.Job
	files *file.Connector
}

func newExchange(run *enginehost.Run, job plan.Job) exchange {
	return exchange{run, job, file.New(filepath.FromSlash(run.Path(run.Work)))}
}

// send copies the columns that the job needs of source s.
func (x exchange) send(ctx context.Context, s int) error {
	in, err := x.run.Open(ctx, s, false)
	if err != nil {
		return err
	}
	defer in.Close()
	partitions, _, err := in.Partitions(ctx)
	if err != nil {
		return err
	}
	schema, writers := sqlgen.Columns(x.job.Steps[s].Schema), min(x.job.Profile.Parallelism, runtime.GOMAXPROCS(0))
	out, err := x.files.Create(ctx, connect.WriteRequest{URI: sqlgen.In(s) + "/", Options: map[string]string{"format": "parquet"}, Schema: schema, Writers: writers})
	if err != nil {
		return err
	}
	defer out.Close()
	free := make(chan int, writers)
	for w := range writers {
		free <- w
	}
	for _, p := range partitions {
		err := copyPartition(ctx, in, p, free, func(writer int, b *vec.Batch) error {
			b.Schema = schema
			if len(b.Cols) == 0 {
				b.Cols = vec.NewBatch(schema).Cols
				b.Cols[0].Ints = make([]int64, b.N)
			}
			return out.Write(ctx, writer, (*column.Batch)(vec.Seal(b)))
		})
		if err != nil {
			return err
		}
	}
	token, err := out.Prepare(ctx, connect.PrepareRequest{Final: true})
	if err != nil {
		return err
	}
	return x.files.Commit(ctx, token)
}

// copyPartition reads as many splits at once as there are free writers.
func copyPartition(ctx context.Context, in *enginehost.Input, p enginehost.Partition, free chan int, write func(writer int, b *vec.Batch) error) error {
	reader, err := in.Read(ctx, p, nil)
	if err != nil {
		return err
	}
	defer reader.Close()
	splits, ctx := errgroup.WithContext(ctx)
	for {
		split, ended, err := connections.NextSplit(ctx, reader, false)
		if ended {
			return splits.Wait()
		} else if err != nil || ctx.Err() != nil {
			splits.Go(func() error { return in.Fail(errors.Join(err, ctx.Err())) })
			return splits.Wait()
		}
		writer := <-free
		splits.Go(func() error {
			defer func() { free <- writer }()
			return in.Drain(ctx, p, split, func(b *vec.Batch) (enginehost.LeftOut, error) { return enginehost.LeftOut{}, write(writer, b) })
		})
	}
}

// fetch passes what Spark wrote for an output to it. Spark numbers a sort's files in order.
func (x exchange) fetch(ctx context.Context, out *enginehost.Output) error {
	step, folder := x.job.Steps[out.Step], sqlgen.Out(out.Step)
	schema := sqlgen.Results(step)
	in, err := x.files.Open(ctx, connect.ReadRequest{URI: path.Join(folder, "*.parquet"), Schema: schema, Columns: schema, BatchRows: enginehost.BatchRows})
	if err != nil {
		return fmt.Errorf("finding Spark's rows for output %q; its driver and executors must see the root at the same path: %w", step.ID, err)
	}
	defer in.Close()
	listing, err := in.Partitions(ctx)
	for i := 0; err == nil && i < len(listing.Names); i++ {
		err = connections.ReadPartition(ctx, in, listing.Names[i], column.NewBatch(schema), func(b *column.Batch) error {
			return out.Write(ctx, (*vec.Sealed)(b).Open())
		})
	}
	return err
}
