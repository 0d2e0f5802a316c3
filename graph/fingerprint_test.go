package graph_test

import (
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
)

// sample is a small pipeline, with a place for each kind of edit.
type sample struct {
	prefix   string
	reversed bool
	note     graph.Node
	param    graph.Type
	function graph.Function
	input    graph.Input
	filter   graph.Filter
	join     graph.Join
	swapped  bool
	window   graph.Window
	sort     graph.Sort
	custom   graph.Custom
	output   graph.Output
	unused   bool
}

func newSample() sample {
	return sample{
		param:    graph.Int64(),
		function: graph.Function{Name: "fine", Args: []graph.Type{graph.String()}, Result: graph.Bool()},
		input:    graph.Input{URI: "in.csv", Schema: table()},
		filter:   graph.Filter{Where: "v > :least AND fine(k)"},
		join:     graph.Join{On: [][2]string{{"k", "k"}, {"v", "v"}, {"t", "t"}}},
		window:   graph.Window{Column: "t", Size: time.Hour},
		sort:     graph.Sort{Order: list("n")},
		custom:   graph.Custom{Kind: "score", Config: []byte(`{"a":1,"b":[2]}`)},
		output:   graph.Output{URI: "out.csv"},
	}
}

func (s sample) fingerprint(t *testing.T) string {
	p := s.prefix
	nodes := []graph.Node{
		{ID: p + "in", Op: s.input, Meta: s.note.Meta, Estimate: s.note.Estimate},
		{ID: p + "filter", Op: s.filter, From: list(p + "in")},
		{ID: p + "join", Op: s.join, From: list(p+"in", p+"filter")},
		{ID: p + "count", Op: graph.Aggregate{Columns: list("count(*) AS n"), Window: &s.window}, From: list(p + "join")},
		{ID: p + "sort", Op: s.sort, From: list(p + "count")},
		{ID: p + "custom", Op: s.custom, From: list(p + "sort")},
		{ID: p + "out", Op: s.output, From: list(p + "custom")},
	}
	if s.swapped {
		slices.Reverse(nodes[2].From)
	}
	if s.reversed {
		slices.Reverse(nodes)
	}
	var b graph.Builder
	b.Param("least", s.param)
	b.Function(s.function)
	if s.unused {
		b.Param("other", graph.Date())
		b.Function(graph.Function{Name: "other", Result: graph.Date()})
		b.Add("other", graph.Output{}, p+"filter")
	}
	for _, n := range nodes {
		b.AddNode(n)
	}
	g := build(t, &b)
	return g.Fingerprint(at(g, p+"out")).String()
}

// Approvals and snapshots rest on fingerprints, so no release may change this one.
func TestFingerprintsAreFixed(t *testing.T) {
	if got := newSample().fingerprint(t); got != "fa7b3ffd522e76d73b78bf52e35ba88522e74d1782ad275f54c35133660a0dae" {
		t.Error(got)
	}
}

func TestWhatKeepsAFingerprint(t *testing.T) {
	for name, edit := range map[string]func(*sample){
		"IDs":                  func(s *sample) { s.prefix = "x" },
		"order of declaration": func(s *sample) { s.reversed = true },
		"meta and estimates":   func(s *sample) { s.note = graph.Node{Meta: []byte("1"), Estimate: graph.Estimate{Rows: 5}} },
		"other declarations":   func(s *sample) { s.unused = true },
		"spacing and case":     func(s *sample) { s.filter.Where = "( v>:least )\nand FINE(\"k\")" },
		"order of JSON keys":   func(s *sample) { s.custom.Config = []byte(`{ "b": [2], "a": 1 }`) },
		"empty options":        func(s *sample) { s.input.Options = map[string]string{} },
		"defaults written out": func(s *sample) {
			s.join.Type, s.window.Slide, s.sort.Order, s.custom.State, s.output.Write = graph.InnerJoin, time.Hour, list("n asc"), graph.Global, graph.Replace
		},
	} {
		s := newSample()
		if edit(&s); s.fingerprint(t) != newSample().fingerprint(t) {
			t.Errorf("it changes with %s", name)
		}
	}
}

func TestWhatChangesAFingerprint(t *testing.T) {
	seen := map[string]string{newSample().fingerprint(t): "no edit"}
	for name, edit := range map[string]func(*sample){
		"URI":                      func(s *sample) { s.input.URI = "other.csv" },
		"no URI":                   func(s *sample) { s.input.URI = "" },
		"no URI, another ID":       func(s *sample) { s.input.URI, s.prefix = "", "x" },
		"no output URI":            func(s *sample) { s.output.URI = "" },
		"no output URI, other ID":  func(s *sample) { s.output.URI, s.prefix = "", "x" },
		"option":                   func(s *sample) { s.input.Options = map[string]string{"strict": "true"} },
		"column type":              func(s *sample) { s.input.Schema[1].Type = graph.Float64() },
		"condition":                func(s *sample) { s.filter.Where = "v >= :least AND fine(k)" },
		"parameter type":           func(s *sample) { s.param = graph.Float64() },
		"function version":         func(s *sample) { s.function.Version = "2" },
		"join type":                func(s *sample) { s.join.Type = graph.LeftJoin },
		"sides":                    func(s *sample) { s.swapped = true },
		"slide":                    func(s *sample) { s.window.Slide = time.Minute },
		"direction":                func(s *sample) { s.sort.Order = list("n DESC") },
		"limit":                    func(s *sample) { s.sort.Limit = 1 },
		"custom version":           func(s *sample) { s.custom.Version = "2" },
		"config":                   func(s *sample) { s.custom.Config = []byte(`{"a":1.0,"b":[2]}`) },
		"where the output is kept": func(s *sample) { s.output.URI = "public.csv" },
		"append":                   func(s *sample) { s.output.Write = graph.Append },
	} {
		s := newSample()
		edit(&s)
		got := s.fingerprint(t)
		if other, ok := seen[got]; ok {
			t.Errorf("%q and %q give one fingerprint", name, other)
		}
		seen[got] = name
	}
}
