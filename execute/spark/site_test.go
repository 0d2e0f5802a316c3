package spark_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/execute/spark"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/plan"
)

// site is a root folder, in which a test builds pipelines.
type site struct {
	*testing.T
	root string
}

func newSite(t *testing.T) site { return site{T: t, root: t.TempDir()} }

func (s site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s site) path(name string) string { return filepath.Join(s.root, filepath.FromSlash(name)) }

func (s site) write(name, text string) {
	s.Helper()
	s.must(os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
	s.must(os.WriteFile(s.path(name), []byte(text), 0o666))
}

func (s site) onSpark() execute.Executor {
	return spark.New(spark.Config{Endpoint: endpoint(s.T), Root: s.root})
}

func (s site) locally() execute.Executor { return local.New(local.Config{Root: s.root}) }

// spec parses a document, given its nodes and any other fields.
func (s site) spec(nodes string, fields ...string) plan.Spec {
	s.Helper()
	fields = append(fields, `"version": 1`, `"nodes": [`+nodes+`]`)
	spec, err := plan.ParseDocument([]byte("{" + strings.Join(fields, ", ") + "}"))
	s.must(err)
	return spec
}

func (s site) compile(spec plan.Spec) *plan.Plan {
	s.Helper()
	p, err := plan.Compile(spec)
	s.must(err)
	return p
}

func (s site) try(on execute.Executor, p *plan.Plan) (*execute.Report, error) {
	return execute.Build(s.Context(), p, on, execute.Options{Force: true})
}

func (s site) build(on execute.Executor, p *plan.Plan) *execute.Report {
	s.Helper()
	report, err := s.try(on, p)
	s.must(err)
	return report
}

// partitions returns the rows of each of an output's, as text. With a count of 0, each file is one.
func (s site) partitions(o plan.Output, options map[string]string, count int) (all [][]string) {
	s.Helper()
	in, err := file.New(s.root).Open(s.Context(), connect.ReadRequest{
		URI: o.URI, Options: options, Schema: o.Schema, Columns: o.Schema, Label: o.Label, Stored: true, Partitions: count, BatchRows: 1000,
	})
	s.must(err)
	defer in.Close()
	listing, err := in.Partitions(s.Context())
	s.must(err)
	for _, name := range listing.Names {
		var rows []string
		s.must(connections.ReadPartition(s.Context(), in, name, column.NewBatch(o.Schema), func(b *column.Batch) error {
			rows = append(rows, texts(b)...)
			return nil
		}))
		all = append(all, rows)
	}
	return all
}

func texts(b *column.Batch) (rows []string) {
	for _, row := range sample.Rows(b) {
		cells := make([]string, len(row))
		for i, v := range row {
			cells[i] = "NULL"
			if !v.Null {
				cells[i] = fmt.Sprintf("%q", value.Format(v, value.Type(b.Schema()[i].Type)))
			}
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

// outputs returns the sorted rows of each of a plan's.
func (s site) outputs(p *plan.Plan) map[string][]string {
	s.Helper()
	all := map[string][]string{}
	for _, job := range p.Jobs {
		for _, step := range job.Steps {
			if step.IsSink() {
				rows := slices.Concat(s.partitions(p.Outputs[step.ID], step.Op.(graph.Output).Options, 0)...)
				all[step.ID] = slices.Sorted(slices.Values(rows))
			}
		}
	}
	return all
}

// throughHost returns the notes that say whose rows passed through the host.
func throughHost(report *execute.Report) (notes []string) {
	for _, job := range report.Jobs {
		for _, note := range job.Notes {
			if strings.Contains(note, "passed through the host") {
				notes = append(notes, note)
			}
		}
	}
	return notes
}

// schema returns the JSON of columns that are written as "a int64; b string".
func schema(columns string) string {
	var items []string
	for c := range strings.SplitSeq(columns, "; ") {
		cut := strings.LastIndex(c, " ")
		items = append(items, fmt.Sprintf(`{"name": %q, "type": %q}`, c[:cut], c[cut+1:]))
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// input returns the JSON of one.
func input(id, uri, columns string) string {
	return fmt.Sprintf(`{"id": %q, "op": "input", "uri": %q, "schema": %s}`, id, uri, schema(columns))
}

// output returns the JSON of one, with the JSON of its options' fields.
func output(id, from, uri, options string) string {
	return fmt.Sprintf(`{"id": %q, "op": "output", "from": [%q], "uri": %q, "options": {%s}}`, id, from, uri, options)
}

func nodes(all ...string) string { return strings.Join(all, ", ") }

// oneJob returns the field of a document that groups some outputs.
func oneJob(name string, outputs ...string) string {
	return fmt.Sprintf(`"groups": {%q: ["%s"]}`, name, strings.Join(outputs, `", "`))
}

// store writes JSON lines to a Parquet file, as an output of the local runner.
func (s site) store(uri, columns string, lines []string, fields ...string) {
	s.Helper()
	s.write("lines.jsonl", strings.Join(lines, "\n"))
	s.build(s.locally(), s.compile(s.spec(nodes(input("in", "lines.jsonl", columns), output("out", "in", uri, "")), fields...)))
}
