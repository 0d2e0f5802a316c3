package laws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// storedColumn is a column of the data at a URI.
type storedColumn struct {
	uri, name string
	index     int
}

func (c storedColumn) marking() string { return c.uri + " " + c.name }

// tampering is a pipeline in which each column of the inputs has a marking of its own, with its data and other values for it.
type tampering struct {
	spec          plan.Spec
	bound         *graph.Graph
	columns       []storedColumn
	inputs, other map[string][]reference.Row
}

func newTampering(t *rapid.T, mode graph.Mode) tampering {
	tm := tampering{spec: pipelines(t, mode)}
	tm.spec.Markings = markings.Policy{Columns: map[string]map[string]markings.Label{}}
	for _, n := range shuffled(t, nodesOf(tm.spec.Graph)) {
		input, _ := n.Op.(graph.Input)
		if slices.ContainsFunc(tm.columns, func(c storedColumn) bool { return c.uri == input.URI }) {
			continue // It has the labels from its twin.
		}
		labels := map[string]markings.Label{}
		for i, column := range input.Schema {
			c := storedColumn{uri: input.URI, name: column.Name, index: i}
			tm.columns, labels[c.name] = append(tm.columns, c), markings.Label{Markings: []string{c.marking()}}
			tm.spec.Markings.Columns[n.ID] = labels
		}
	}
	var err error
	tm.bound, err = tm.spec.Graph.Bind(tm.spec.Params)
	must(t, err)
	tm.inputs, tm.other = quietly(t, sample.Inputs(tm.bound)), quietly(t, sample.Inputs(tm.bound))
	return tm
}

// changed returns the inputs with other values in one column.
func (tm tampering) changed(c storedColumn) map[string][]reference.Row {
	inputs, other := maps.Clone(tm.inputs), tm.other[c.uri]
	inputs[c.uri] = slices.Clone(inputs[c.uri])
	for i, row := range inputs[c.uri] {
		row = slices.Clone(row)
		row[c.index] = value.Scalar{Null: true}
		if i < len(other) {
			row[c.index] = other[len(other)-1-i][c.index]
		}
		inputs[c.uri][i] = row
	}
	return inputs
}

func (tm tampering) evaluate(inputs map[string][]reference.Row) map[string]reference.Result {
	return reference.Evaluate(tm.bound, inputs, sample.Host())
}

// untouched returns the outputs that have a column's marking at most by sharing a job, which a removal could take off with no approval.
func untouched(p *plan.Plan, c storedColumn) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(p.Outputs)), func(id string) bool {
		return slices.Contains(p.Outputs[id].Label.Beyond(p.Outputs[id].Inherited).Markings, c.marking())
	})
}

// The reference computes every column of every step, so it knows nothing of what the operators say that they read.
func TestLaw13ALabelledColumnChangesNoOutputThatLacksItsLabel(t *testing.T) {
	t.Parallel()
	compared := 0
	rapid.Check(t, func(t *rapid.T) {
		tm := newTampering(t, draw.From(t, graph.Batch, graph.Batch, graph.Stream))
		p, want := compile(t, tm.spec), tm.evaluate(tm.inputs)
		idle := slices.DeleteFunc(slices.Clone(tm.columns), func(c storedColumn) bool { return len(untouched(p, c)) == 0 })
		for _, c := range idle {
			got := tm.evaluate(tm.changed(c))
			for _, id := range untouched(p, c) {
				if want[id].Err != nil || got[id].Err != nil {
					continue // A label does not hide whether a job fails.
				}
				compared++
				if err := want[id].Match(got[id].Rows()); err != nil {
					t.Fatalf("%q changes with %v: %v\n%s", id, c, err, describe(tm.spec))
				}
			}
		}
		if len(idle) == 0 {
			return
		}
		c := draw.From(t, idle...)
		tr := newTrial(t, tm.spec, tm.changed(c)).squeezed(t)
		read := stored(tr.load(t), p)
		report := tr.build(context.Background(), t, p)
		for _, id := range untouched(p, c) {
			j := slices.IndexFunc(p.Jobs, func(job plan.Job) bool { return job.Name == p.Outputs[id].Job })
			if want[id].Err != nil || report.Jobs[j].Status != execute.Succeeded {
				continue
			}
			rows, err := read(id)
			must(t, err)
			if err := want[id].Match(rows); err != nil {
				t.Fatalf("as it is run, %q changes with %v: %v\n%s", id, c, err, tr)
			}
		}
	})
	if compared == 0 && !t.Failed() {
		t.Error("every output had every label, so nothing was compared")
	}
}

func TestAColumnChangesOnlyWithItsLineage(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		tm := newTampering(t, graph.Batch)
		p, want := compile(t, tm.spec), tm.evaluate(tm.inputs)
		for _, c := range tm.columns {
			got := tm.evaluate(tm.changed(c))
			for id, output := range p.Outputs {
				for i, column := range output.Schema {
					inLineage := tm.inLineage(t, id, column.Name, c)
					if inLineage && slices.Contains(untouched(p, c), id) {
						t.Fatalf("%q of %q comes from %v, and lacks its label\n%s", column.Name, id, c, describe(tm.spec))
					}
					if inLineage || want[id].Err != nil || got[id].Err != nil {
						continue
					}
					if before, after := valuesOf(want[id], i), valuesOf(got[id], i); !slices.Equal(before, after) {
						t.Fatalf("%q of %q goes from %q to %q with %v\n%s", column.Name, id, before, after, c, describe(tm.spec))
					}
				}
			}
		}
	})
}

func (tm tampering) inLineage(t *rapid.T, node, column string, c storedColumn) bool {
	lineage, err := tm.bound.Lineage(node, column)
	must(t, err)
	return slices.ContainsFunc(slices.Concat(lineage.Direct, lineage.Indirect), func(from graph.InputColumn) bool {
		i, _ := tm.bound.Index(from.Node)
		return tm.bound.Node(i).Op.(graph.Input).URI == c.uri && from.Column == c.name
	})
}

// valuesOf returns those of a column, sorted, and without a float's last bits and its zero's sign.
func valuesOf(result reference.Result, column int) (texts []string) {
	for _, row := range result.Rows() {
		v := row[column]
		texts = append(texts, fmt.Sprintf("%t %d %.9g %q", v.Null, v.Int, value.KeyFloat(v.Float), v.Text))
	}
	slices.Sort(texts)
	return texts
}
