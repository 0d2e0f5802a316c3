package executetest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/plan"
)

// draft is a case's pipeline while it is declared. Its outputs are one job.
type draft struct {
	*bench
	graph.Builder
	spec   plan.Spec
	inputs map[string][]reference.Row
	err    error
	names  int
}

func (b *bench) draft() *draft {
	return &draft{bench: b, spec: plan.Spec{Name: "kit", Mode: b.Mode, Groups: map[string][]string{}}, inputs: map[string][]reference.Row{}}
}

// rowsCase is one in which the executor must do as the evaluator does.
func rowsCase(name string, declare func(*draft)) testCase {
	return testCase{name, func(b *bench) error {
		d := b.draft()
		declare(d)
		_, err := d.check()
		return err
	}}
}

func (d *draft) finish() (plan.Spec, error) {
	g, err := d.Build()
	d.spec.Graph = g
	return d.spec, errors.Join(d.err, err)
}

func (d *draft) compile() (*plan.Plan, error) {
	spec, err := d.finish()
	if err != nil {
		return nil, err
	}
	return plan.Compile(spec)
}

func (d *draft) check() (*execute.Report, error) {
	spec, err := d.finish()
	if err != nil {
		return nil, err
	}
	return d.compare(spec, d.inputs, true)
}

// schema reads "name type; name type".
func (d *draft) schema(text string) (schema graph.Schema) {
	for field := range strings.SplitSeq(text, "; ") {
		name, kind, _ := strings.Cut(field, " ")
		t, err := value.ParseType(kind)
		schema, d.err = append(schema, graph.Column{Name: name, Type: graph.Type(t)}), errors.Join(d.err, err)
	}
	return schema
}

// parse reads rows whose cells are between bars. NULL is "~".
func (d *draft) parse(schema graph.Schema, lines []string) []reference.Row {
	rows := make([]reference.Row, len(lines))
	for r, line := range lines {
		for i, text := range strings.Split(line, "|") {
			v, err := value.Parse([]byte(text), value.Type(schema[i].Type))
			if text == "~" {
				v, err = value.Scalar{Null: true}, nil
			}
			rows[r], d.err = append(rows[r], v), errors.Join(d.err, err)
		}
	}
	return rows
}

// input declares op, and stores its partitions.
func (d *draft) input(id string, op graph.Input, partitions ...[]string) string {
	op.URI = "in/" + id + "/"
	for p, lines := range partitions {
		rows := d.parse(op.Schema, lines)
		d.inputs[op.URI] = append(d.inputs[op.URI], rows...)
		d.err = errors.Join(d.err, d.put(op.URI, p, op.Schema, rows))
	}
	return d.Add(id, op)
}

// table declares an input of two partitions. If it has a column t, that is its time, and no row is late.
func (d *draft) table(id, columns string, lines ...string) string {
	op := graph.Input{Schema: d.schema(columns)}
	if op.Schema.Index("t") >= 0 {
		op.Time = &graph.EventTime{Column: "t", Delay: 200 * 365 * 24 * time.Hour}
	}
	return d.input(id, op, lines[:len(lines)/2], lines[len(lines)/2:])
}

// cross returns a row for each choice of one cell from each column.
func cross(columns ...[]string) []string {
	if len(columns) == 1 {
		return columns[0]
	}
	var lines []string
	for _, first := range columns[0] {
		for _, rest := range cross(columns[1:]...) {
			lines = append(lines, first+"|"+rest)
		}
	}
	return lines
}

func (d *draft) step(op graph.Op, from ...string) string {
	d.names++
	return d.Add(fmt.Sprint(op.Name(), d.names), op, from...)
}

func outputAt(id string) graph.Output {
	return graph.Output{URI: "out/" + id + "/", Options: map[string]string{"format": "parquet"}}
}

func (d *draft) publish(id string, op graph.Output, from string) string {
	d.spec.Groups["all"] = append(d.spec.Groups["all"], id)
	return d.Add(id, op, from)
}

// show publishes what op gives.
func (d *draft) show(op graph.Op, from ...string) string {
	id := d.step(op, from...)
	return d.publish(id+"_out", outputAt(id), id)
}

// numbered gives each expression a name.
func numbered(expressions []string) []string {
	named := slices.Clone(expressions)
	for i := range named {
		named[i] += fmt.Sprintf(" AS e%d", i)
	}
	return named
}

// compute publishes a parent's columns, and some expressions.
func (d *draft) compute(from string, expressions ...string) {
	d.show(graph.Select{Columns: append([]string{"*"}, numbered(expressions)...)}, from)
}

// summarize publishes aggregates by the column k, and in a stream by the hour too.
func (d *draft) summarize(from string, calls ...string) {
	op := graph.Aggregate{By: []string{"k"}, Columns: numbered(calls)}
	if d.stream() {
		op.Window = &graph.Window{Column: "t", Size: time.Hour}
	}
	d.show(op, from)
}

// atNoon gives rows a first column with one time in it.
func atNoon(lines ...string) []string { return cross([]string{"2026-03-14T12:00:00Z"}, lines) }
