package connecttest_test

import (
	"net"
	"testing"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/connecttest"
	"github.com/pipeplan/pipeplan/execute/connect/feed"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/graph"
)

func TestFiles(t *testing.T) {
	const oneFile, folder = 23, 28
	for _, c := range []struct {
		uri, format string
		passes      int
	}{
		{"t.csv", "csv", oneFile}, {"t/", "jsonl.zst", folder}, {"t/", "parquet", folder}, {"t/", "delta", folder},
	} {
		t.Run(c.format, func(t *testing.T) {
			t.Parallel()
			passed := connecttest.Kit{New: func(t *testing.T, _ graph.Schema) connecttest.Place {
				root := t.TempDir()
				return connecttest.Place{URI: c.uri, Options: map[string]string{"format": c.format}, Connect: func() (connect.Source, connect.Sink) {
					files := file.New(root)
					return files, files
				}}
			}}.Test(t)
			harness.Equal(t, len(passed), c.passes)
		})
	}
}

func TestMemory(t *testing.T) {
	passed := connecttest.Kit{New: func(*testing.T, graph.Schema) connecttest.Place {
		store := new(memory.Store)
		return connecttest.Place{URI: "memory://t", Connect: func() (connect.Source, connect.Sink) { return store, store }}
	}}.Test(t)
	harness.Equal(t, len(passed), 25)
}

func TestFeed(t *testing.T) {
	passed := connecttest.Kit{New: func(t *testing.T, _ graph.Schema) connecttest.Place {
		lines, err := feed.New(feed.Config{})
		harness.OK(t, err)
		t.Cleanup(func() { lines.Close() })
		address, err := lines.ListenTCP("127.0.0.1:0")
		harness.OK(t, err)
		send := func(rows *column.Batch) error {
			sender, err := net.Dial("tcp", address.String())
			if err != nil {
				return err
			}
			defer sender.Close()
			_, err = sender.Write(harness.JSONLines(rows))
			return err
		}
		return connecttest.Place{URI: "feed://f", ReadOnce: true, Add: send, Connect: func() (connect.Source, connect.Sink) { return lines, nil }}
	}}.Test(t)
	harness.Equal(t, len(passed), 6)
}
