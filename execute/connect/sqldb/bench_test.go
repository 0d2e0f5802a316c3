package sqldb_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
)

// BenchmarkWrite times all that a job does to a table of 200,000 rows, of which it writes every one again.
func BenchmarkWrite(b *testing.B) {
	rows := column.NewBatch(schema("id int64", "name string", "amount decimal(9,2)", "at timestamp"))
	for n := range 200_000 {
		harness.OK(b, rows.AppendRow(n, fmt.Sprint("customer ", n), "19.99", time.Unix(int64(n), 0)))
	}
	sources := map[string]string{"sqlite": filepath.Join(b.TempDir(), "db"), "pgx": os.Getenv("PIPEPLAN_POSTGRES")}
	for driver, source := range sources {
		if source == "" {
			continue
		}
		d, err := sqldb.New(open(b, driver, source), sqldb.Config{Writable: []string{"benchmark"}})
		harness.OK(b, err)
		write := func(b *testing.B, key []string) {
			out, err := d.Create(b.Context(), connect.WriteRequest{URI: "sql://db/benchmark", Schema: rows.Schema(), UpsertKey: key})
			harness.OK(b, err)
			defer out.Close()
			harness.OK(b, out.Write(b.Context(), 0, rows))
			token, err := out.Prepare(b.Context(), connect.PrepareRequest{Final: true})
			harness.OK(b, err)
			harness.OK(b, d.Commit(b.Context(), token))
		}
		write(b, nil)
		for mode, key := range map[string][]string{"replace": nil, "upsert": {"id"}} {
			b.Run(driver+"/"+mode, func(b *testing.B) {
				for b.Loop() {
					write(b, key)
				}
				b.ReportMetric(float64(b.N*rows.Len())/b.Elapsed().Seconds(), "rows/s")
			})
		}
	}
}
