package connecttest_test

import (
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/connecttest"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/graph"
)

// Call it from a test of your own.
func ExampleKit() {
	kit := connecttest.Kit{New: func(t *testing.T, _ graph.Schema) connecttest.Place {
		root := t.TempDir()
		return connecttest.Place{URI: "rows.parquet/", Connect: func() (connect.Source, connect.Sink) {
			files := file.New(root)
			return files, files
		}}
	}}
	_ = func(t *testing.T) { kit.Test(t) }
}
