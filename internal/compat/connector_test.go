package compat

import (
	"errors"
	"io"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/kafka"
	"github.com/pipeplan/pipeplan/graph"
)

func numbers() graph.Schema { return graph.Schema{{Name: "n", Type: graph.Int64()}} }

// take reads the split that follows a position in the only partition of a URI. It returns its rows, and the next position.
func take(t *testing.T, source connect.Source, uri string, from []byte) (ns []int64, position []byte, err error) {
	t.Helper()
	in, err := source.Open(t.Context(), connect.ReadRequest{URI: uri, Schema: numbers(), Columns: numbers(), BatchRows: 10})
	must(t, err)
	defer in.Close()
	listing, err := in.Partitions(t.Context())
	must(t, err)
	reader, err := in.Read(t.Context(), listing.Names[0], from)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	split, err := reader.Next(t.Context())
	for b := column.NewBatch(numbers()); err == nil; b.Reset() {
		err = split.Read(t.Context(), b)
		for row := range b.Len() {
			ns = append(ns, b.Column(0).Int64(row))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return ns, reader.Position(), err
}

// prepare returns the token of one row.
func prepare(t *testing.T, sink connect.Sink, req connect.WriteRequest, n int64) connect.Token {
	t.Helper()
	req.Schema, req.Writers = numbers(), 1
	out, err := sink.Create(t.Context(), req)
	must(t, err)
	defer out.Close()
	b := column.NewBatch(numbers())
	must(t, errors.Join(b.AppendRow(n), out.Write(t.Context(), 0, b)))
	token, err := out.Prepare(t.Context(), connect.PrepareRequest{})
	must(t, err)
	return token
}

func TestPositionsInFiles(t *testing.T) {
	names := []string{"n.csv", "n.csv.gz", "n.jsonl", "n.parquet"}
	fixture(t, "positions", "", func(root string) string {
		kept := t.TempDir()
		for _, name := range names {
			files := file.New(root)
			must(t, files.Commit(t.Context(), prepare(t, files, connect.WriteRequest{URI: name}, 7)))
			_, position, err := take(t, files, name, nil)
			must(t, err)
			write(t, filepath.Join(kept, name), read(t, root, name))
			write(t, filepath.Join(kept, name+".position"), string(position))
		}
		return kept
	}, func(t *testing.T, stored string) {
		files := file.New(copyOf(t, stored))
		for _, name := range names {
			all, _, errAll := take(t, files, name, nil)
			rest, _, errRest := take(t, files, name, []byte(read(t, stored, name+".position")))
			must(t, errors.Join(errAll, errRest))
			equal(t, name+" from its start, and from its position", [][]int64{all, rest}, [][]int64{{7}, nil})
			_, _, err := take(t, files, name, []byte(`{"version": 999}`))
			refused(t, err, "newer version")
		}
	})
}

const topic, group = "kafka://main/t", "pipeplan:t"

// newBroker starts one with a receipt on it, unless that is empty.
func newBroker(t *testing.T, receipt string) (*kafka.Cluster, *kadm.Client) {
	broker, err := kfake.NewCluster(kfake.SeedTopics(1, "t"))
	must(t, err)
	t.Cleanup(broker.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(broker.ListenAddrs()...))
	must(t, err)
	t.Cleanup(client.Close)
	cluster, err := kafka.New(kafka.Config{Brokers: broker.ListenAddrs()})
	must(t, err)
	admin := kadm.NewClient(client)
	if receipt != "" {
		must(t, admin.CommitAllOffsets(t.Context(), group, kadm.Offsets{"t": {0: {Topic: "t", LeaderEpoch: -1, Metadata: receipt}}}))
	}
	return cluster, admin
}

// The fixture is the token of a row, the broker's receipts before and after its commit, and the position after it.
func TestKafkaRecords(t *testing.T) {
	appending := connect.WriteRequest{URI: topic, Append: true}
	fixture(t, "kafka", "", func(root string) string {
		cluster, admin := newBroker(t, "")
		keepReceipt := func(name string) {
			offsets, err := admin.FetchOffsets(t.Context(), group)
			must(t, err)
			write(t, filepath.Join(root, name), offsets["t"][0].Metadata)
		}
		token := prepare(t, cluster, appending, 7)
		keepReceipt("before")
		must(t, cluster.Commit(t.Context(), token))
		keepReceipt("after")
		_, position, err := take(t, cluster, topic, nil)
		must(t, err)
		write(t, filepath.Join(root, "token"), string(token))
		write(t, filepath.Join(root, "position"), edited(string(position), `"topic_id":"[^"]*"`, `"topic_id":""`)) // Each broker makes up its own.
		return root
	}, func(t *testing.T, stored string) {
		token, position := read(t, stored, "token"), read(t, stored, "position")
		cluster, _ := newBroker(t, read(t, stored, "before"))
		refused(t, cluster.Commit(t.Context(), connect.Token(newer(token))), "newer version")
		must(t, cluster.Commit(t.Context(), connect.Token(token)))
		ns, _, err := take(t, cluster, topic, nil)
		must(t, err)
		equal(t, "the token's rows", ns, []int64{7})
		must(t, cluster.Commit(t.Context(), prepare(t, cluster, appending, 8)))
		ns, _, err = take(t, cluster, topic, []byte(position))
		must(t, err)
		equal(t, "the rows after the position", ns, []int64{8})
		_, _, err = take(t, cluster, topic, []byte(newer(position)))
		refused(t, err, "newer version")

		cluster, _ = newBroker(t, read(t, stored, "after"))
		must(t, cluster.Commit(t.Context(), connect.Token(token)))
		ns, _, err = take(t, cluster, topic, nil)
		must(t, err)
		equal(t, "the rows of a token whose receipt is there", ns, nil)
	})
}
