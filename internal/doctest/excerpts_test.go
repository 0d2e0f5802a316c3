package doctest

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/execute/executetest"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// The manual's excerpts that are in no example. They are compiled, and never run.

var _ = func(ctx context.Context, p *plan.Plan, db *sql.DB, dir string) error {
	cluster, errKafka := kafka.New(kafka.Config{Brokers: []string{"localhost:9092"}})
	shop, errShop := sqldb.New(db, sqldb.Config{Tables: []string{"orders"}})
	clicks, errFeed := feed.New(feed.Config{})
	if err := errors.Join(errKafka, errShop, errFeed); err != nil {
		return err
	}
	if _, err := clicks.ListenHTTP(":8080"); err != nil {
		return err
	}
	runner := local.New(local.Config{
		State:   dir,
		Sources: map[string]connect.Source{"kafka://main": cluster, "sql://shop": shop, "feed://clicks": clicks},
		Sinks:   map[string]connect.Sink{"kafka://main": cluster},
	})
	_, err := execute.Build(ctx, p, runner, execute.Options{})
	return err
}

var _ = func(ctx context.Context, p *plan.Plan, db *sql.DB, dir string) error {
	shop, err := sqldb.New(db, sqldb.Config{Tables: []string{"orders"}, Writable: []string{"reports.totals"}})
	if err != nil {
		return err
	}
	runner := local.New(local.Config{
		Root:    dir,
		Sources: map[string]connect.Source{"sql://shop": shop},
		Sinks:   map[string]connect.Sink{"sql://shop": shop},
	})
	_, err = execute.Build(ctx, p, runner, execute.Options{})
	return err
}

var _ = sqldb.Query{
	SQL:    "SELECT id, amount FROM orders WHERE day = $1",
	Params: []string{"day"}, // "options": {"day": "2026-01-31"}
	Label:  markings.Label{Markings: []string{"pii"}},
}

var _ = func(ctx context.Context, p *plan.Plan, dir string) (*execute.Report, error) {
	report, err := execute.Build(ctx, p, spark.New(spark.Config{Endpoint: "sc://127.0.0.1:15002", Root: dir}), execute.Options{})
	return report, err
}

var _ = func(t *testing.T, newMine func(root string) execute.Executor) {
	executetest.Kit{New: func(root string) execute.Executor { return newMine(root) }, Random: 50}.Test(t)
}

var _ = func(ctx context.Context, p *plan.Plan, dir string) error {
	runner := local.New(local.Config{Root: dir})
	report, err := execute.Build(ctx, p, runner, execute.Options{Retries: 2})
	if report != nil {
		fmt.Print(report)
	}
	return err
}

var _ = func(b *graph.Builder, config *local.Config, key []byte) {
	b.Function(graph.Function{Name: "mask", Version: "1", Args: []graph.Type{graph.String()}, Result: graph.String()})

	config.Functions = map[string]local.Function{"mask": {Version: "1", Call: func(args *column.Batch, row int) (any, error) {
		if args.Column(0).IsNull(row) {
			return nil, nil
		}
		mac := hmac.New(sha256.New, key)
		mac.Write(args.Column(0).Bytes(row))
		return hex.EncodeToString(mac.Sum(nil)), nil
	}}}
}

var _ = func(ctx context.Context, p *plan.Plan, dir, stateDir string) (*execute.Report, error) {
	runner := local.New(local.Config{Root: dir, State: stateDir, SnapshotEvery: 10 * time.Second})
	report, err := execute.Build(ctx, p, runner, execute.Options{})
	return report, err
}

var _ = func(ctx context.Context, dir string, reader markings.Reader) {
	h, found, err := file.New(dir).History(ctx, "out/orders/")
	if err == nil && found && h.Label.Allows(reader) {
		fmt.Println(h.Schema, h.Builds)
	}
}
