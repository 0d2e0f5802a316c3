// Package laketest runs pipelines for the tests of object stores and Delta tables.
package laketest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

// Lake is a runner's root, and perhaps a connector that is registered as s3://lake.
type Lake struct {
	T      *testing.T
	Config local.Config
	// Base is what each "@/" in a document or a URI stands for.
	Base   string
	Source connect.Source
	Sink   connect.Sink
}

// Connector is both a source and a sink.
type Connector interface {
	connect.Source
	connect.Sink
}

// InFolder returns a lake that is its own root.
func InFolder(t *testing.T) *Lake {
	root := t.TempDir()
	files := file.New(root)
	return &Lake{T: t, Config: Config(root, t.TempDir(), nil), Source: files, Sink: files}
}

// InStore returns a lake that is in an object store.
func InStore(t *testing.T, c Connector) *Lake {
	return &Lake{T: t, Config: Config(t.TempDir(), t.TempDir(), c), Base: "s3://lake/", Source: c, Sink: c}
}

// Config returns that of a runner which takes snapshots often.
func Config(root, state string, c Connector) local.Config {
	config := local.Config{Root: root, State: state, SnapshotEvery: 20 * time.Millisecond}
	if c != nil {
		config.Sources, config.Sinks = map[string]connect.Source{"s3://lake": c}, map[string]connect.Sink{"s3://lake": c}
	}
	return config
}

// URI spells out each "@/".
func (l *Lake) URI(text string) string { return strings.ReplaceAll(text, "@/", l.Base) }

// Put writes a file under the root, all at once.
func (l *Lake) Put(name, text string) {
	l.T.Helper()
	name = filepath.Join(l.Config.Root, name)
	hidden := filepath.Join(filepath.Dir(name), ".new")
	harness.OK(l.T, os.MkdirAll(filepath.Dir(name), 0o777))
	harness.OK(l.T, os.WriteFile(hidden, []byte(text), 0o666))
	harness.OK(l.T, os.Rename(hidden, name))
}

// Build compiles and builds a document.
func Build(ctx context.Context, document string, config local.Config, options execute.Options) (*execute.Report, error) {
	spec, err := plan.ParseDocument([]byte(document))
	if err != nil {
		return nil, err
	}
	p, err := plan.Compile(spec)
	if err != nil {
		return nil, err
	}
	return execute.Build(ctx, p, local.New(config), options)
}

// Try builds a document.
func (l *Lake) Try(document string) (*execute.Report, error) {
	return Build(l.T.Context(), l.URI(document), l.Config, execute.Options{Backoff: time.Microsecond})
}

// Run builds a document, which must succeed.
func (l *Lake) Run(document string) *execute.Report {
	l.T.Helper()
	report, err := l.Try(document)
	harness.OK(l.T, err)
	return report
}

// Schema parses columns such as "id int64; name string".
func Schema(columns string) (schema graph.Schema) {
	for c := range strings.SplitSeq(columns, "; ") {
		at := strings.LastIndexByte(c, ' ')
		parsed := graph.Column{Name: c[:at]}
		if err := parsed.Type.UnmarshalText([]byte(c[at+1:])); err != nil {
			panic(err)
		}
		schema = append(schema, parsed)
	}
	return schema
}

// Columns returns the same as a document has them.
func Columns(columns string) string {
	text, _ := json.Marshal(Schema(columns)) // cannot fail
	return string(text)
}

// Read returns the sorted rows of an input, each as its values with commas between them.
func (l *Lake) Read(uri, columns string, options map[string]string, markings ...string) (lines []string, _ error) {
	req := connect.ReadRequest{URI: l.URI(uri), Options: options, Schema: Schema(columns), Label: harness.Label(markings...), BatchRows: 1024}
	req.Columns = req.Schema
	in, err := l.Source.Open(l.T.Context(), req)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	list, err := in.Partitions(l.T.Context())
	for i := 0; err == nil && i < len(list.Names); i++ {
		err = connections.ReadPartition(l.T.Context(), in, list.Names[i], column.NewBatch(req.Schema), func(b *column.Batch) error {
			lines = append(lines, linesOf(b)...)
			return nil
		})
	}
	slices.Sort(lines)
	return lines, err
}

func linesOf(b *column.Batch) (lines []string) {
	for row := range b.Len() {
		values := make([]string, len(b.Schema()))
		for i := range values {
			values[i] = "NULL"
			if !b.Column(i).IsNull(row) {
				values[i] = b.Column(i).Text(row)
			}
		}
		lines = append(lines, strings.Join(values, ","))
	}
	return lines
}

// Delta returns the options of a Delta table.
func Delta() map[string]string { return map[string]string{"format": "delta"} }

// Holds fails the test unless an input has just some rows.
func (l *Lake) Holds(uri, columns string, options map[string]string, want ...string) {
	l.T.Helper()
	got, err := l.Read(uri, columns, options)
	harness.OK(l.T, err)
	harness.Equal(l.T, got, slices.Sorted(slices.Values(want)))
}

// Await fails the test unless something comes to hold.
func Await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("%s did not come", what)
		}
	}
}

// Needs returns an environment variable that names a server or a program. Without it the test is skipped, or in CI fails.
func Needs(t *testing.T, variable string) string {
	t.Helper()
	text := os.Getenv(variable)
	if text == "" && os.Getenv("CI") == "true" {
		t.Fatalf("%s is not set, as it must be in CI", variable)
	} else if text == "" {
		t.Skipf("needs %s: see .ci/lake", variable)
	}
	return text
}
