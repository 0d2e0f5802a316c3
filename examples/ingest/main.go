// Ingest takes clicks over HTTP, WebSocket and TCP, lands them in a Kafka topic, and
// rolls them up by page and minute into another. pipeline.json is the pipeline.
//
// Its first job sorts the clicks by time into the topic "clicks", keyed by page. The
// second can therefore be replayed, and its aggregate moves no rows between shards.
// Create "clicks" with 4 partitions, and "totals". Then:
//
//	go run ./examples/ingest -brokers localhost:9092 -state /tmp/ingest
//	curl localhost:8080 -d '{"at": "2026-01-31T09:00:00Z", "page": "home", "ms": 120}'
//
// A minute's totals appear once each of the 4 partitions has a click from a later one.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

//go:embed pipeline.json
var document []byte

type settings struct {
	brokers, state, http, tcp string
	snapshotEvery             time.Duration
}

func main() {
	var s settings
	flag.StringVar(&s.brokers, "brokers", "", "Kafka's `addresses`, with commas between them")
	flag.StringVar(&s.state, "state", "", "the `folder` for snapshots")
	flag.StringVar(&s.http, "http", ":8080", "the `address` for POST and WebSocket; with no host, loopback")
	flag.StringVar(&s.tcp, "tcp", ":9000", "the `address` for lines over TCP; with no host, loopback")
	flag.DurationVar(&s.snapshotEvery, "snapshot-every", time.Second, "how often to commit, and so to answer requests")
	flag.Parse()
	if s.brokers == "" || s.state == "" || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "ingest needs -brokers and -state:")
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, s, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run goes on until ctx ends, or a job fails for good.
func run(ctx context.Context, s settings, out io.Writer) error {
	spec, err := plan.ParseDocument(document)
	if err != nil {
		return err
	}
	p, err := plan.Compile(spec)
	if err != nil {
		return err
	}
	cluster, err := kafka.New(kafka.Config{Brokers: strings.Split(s.brokers, ",")})
	if err != nil {
		return err
	}
	clicks, err := feed.New(feed.Config{})
	if err != nil {
		return err
	}
	defer clicks.Close()
	web, errHTTP := clicks.ListenHTTP(s.http)
	lines, errTCP := clicks.ListenTCP(s.tcp)
	if err := errors.Join(errHTTP, errTCP); err != nil {
		return err
	}
	fmt.Fprintf(out, "http://%s tcp://%s\n\n%s\n", web, lines, p.Explain())

	runner := local.New(local.Config{
		Sources:       map[string]connect.Source{"feed://clicks": clicks, "kafka://main": cluster},
		Sinks:         map[string]connect.Sink{"kafka://main": cluster},
		State:         s.state,
		SnapshotEvery: s.snapshotEvery,
	})
	report, err := execute.Build(ctx, p, runner, execute.Options{Events: func(e execute.Event) {
		if e.Err != nil && ctx.Err() == nil {
			fmt.Fprintf(out, "%s, %s: %v\n", e.Job, e.Status, e.Err)
		}
	}})
	if report != nil {
		fmt.Fprint(out, report)
	}
	if _, failed := errors.AsType[*execute.JobError](err); !failed && errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
