package spark

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"runtime"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/source"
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

// send copies the columns that the job needs of a source.
func (x exchange) send(ctx context.Context, s *source.Source) error {
	schema, writers := sqlgen.Columns(s.Step.Schema), min(x.job.Profile.Parallelism, runtime.GOMAXPROCS(0))
	out, err := x.files.Create(ctx, connect.WriteRequest{
		URI: sqlgen.In(s.Task.Step) + "/", Options: map[string]string{"format": "parquet"}, Schema: schema, Writers: writers,
	})
	if err != nil {
		return err
	}
	defer out.Close()
	err = x.run.ReadTable(ctx, s, writers, func(writer int, b *vec.Batch) error {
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
	return x.files.Commit(ctx, token)
}

// fetch passes what Spark wrote for an output to it. Spark numbers a sort's files in order.
func (x exchange) fetch(ctx context.Context, out *enginehost.Output) error {
	step, folder := x.job.Steps[out.Step], sqlgen.Out(out.Step)
	schema := sqlgen.Results(step)
	req := connect.ReadRequest{URI: path.Join(folder, "*.parquet"), Schema: schema, Columns: schema, BatchRows: enginehost.BatchRows}
	in, err := x.files.Open(ctx, req)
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
