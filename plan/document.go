package plan

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/profiles"
)

// MaxDocumentSize is the most bytes that [ParseDocument] takes.
const MaxDocumentSize = 256 << 20

// document is the JSON form of a Spec. docs/document.md describes it.
type document struct {
	// SchemaURL tells a text editor where the JSON Schema is.
	SchemaURL string `json:"$schema,omitempty"`
	// Version is that of the format: 1.
	Version int `json:"version" doc:"required"`
	// Name is the pipeline's. A stream's state is kept under it.
	Name string     `json:"name,omitempty"`
	Mode graph.Mode `json:"mode,omitempty"`
	// Meta is the host's own JSON.
	Meta json.RawMessage `json:"meta,omitempty"`
	// Params are by name. One is :name in expressions, and ${name} in URIs.
	Params    map[string]param `json:"params,omitempty"`
	Functions []graph.Function `json:"functions,omitempty"`
	// Nodes may come in any order.
	Nodes []graph.Node `json:"nodes" doc:"required"`
	// Groups lists each group's outputs, by the group's name. A group is one job.
	Groups map[string][]string `json:"groups,omitempty"`
	// Colors are by group, as "#rrggbb".
	Colors   map[string]string `json:"colors,omitempty"`
	Profiles profiles.Settings `json:"profiles,omitzero"`
	// Checkpoints says, by node, where its rows are kept for several readers.
	Checkpoints map[string]checkpoint.Storage `json:"checkpoints,omitempty"`
	// Sources says, by input or output, how its data is partitioned.
	Sources map[string]partition.Source `json:"sources,omitempty"`
	// Strategies are those to force, by node.
	Strategies map[string]partition.Strategy `json:"strategies,omitempty"`
	Markings   markings.Policy               `json:"markings,omitzero"`
	// Rewrite, if false, has batch jobs run exactly as they are declared.
	Rewrite *bool `json:"rewrite,omitempty"`
}

type param struct {
	Type graph.Type `json:"type" doc:"required"`
	// Value is written as in CSV. The host may give another.
	Value *string `json:"value,omitempty" doc:"scalars"`
}

// ParseDocument reads a pipeline's JSON, and builds its graph. Its error holds a
// [graph.Diagnostic] for each fault, with its line and column: an unknown or repeated
// field is one. The Spec's Params is never nil, so values can be set in it.
// It keeps to the default [graph.Limits].
func ParseDocument(data []byte) (Spec, error) {
	return ParseDocumentContext(context.Background(), data, graph.Limits{})
}

// ParseDocumentContext is [ParseDocument] within limits, which it also puts in the Spec.
// If ctx ends first, it returns the context's error.
func ParseDocumentContext(ctx context.Context, data []byte, limits graph.Limits) (Spec, error) {
	read, err := readDocument(ctx, data, limits)
	if err != nil {
		return Spec{}, err
	}
	spec := read.spec(limits)
	err = graph.Refusal(read.diagnostics)
	if err == nil {
		spec.Graph, err = read.builder().BuildContext(ctx, limits)
	}
	switch faults := graph.Diagnostics(err); {
	case err == nil:
		return spec, nil
	case len(faults) == 0 || isOverLimit(err):
		return Spec{}, err
	default:
		return Spec{}, graph.Refusal(Locate(data, faults))
	}
}

// reading is what could be read of a document, and what could not.
type reading struct {
	document
	faults      []docjson.Fault
	diagnostics []graph.Diagnostic
}

// readDocument fails only if ctx ends or a limit is passed.
func readDocument(ctx context.Context, data []byte, limits graph.Limits) (*reading, error) {
	if len(data) > MaxDocumentSize {
		var faults diag.List
		faults.Errorf("bad-json", nil, "split the pipeline", "the document is larger than %s", phrase.Bytes(MaxDocumentSize))
		return nil, faults.Err()
	}
	m := newMeter(ctx, limits)
	if !m.Add(meter.Bytes, len(data)) || m.Stopped() {
		return nil, m.Err()
	}
	var r reading
	r.faults, r.diagnostics = decodeWithin(data, &r.document, "document", m)
	if len(r.diagnostics) == 0 {
		m.Add(meter.Steps, len(r.Nodes))
	}
	return &r, m.Err()
}

// spec returns the document's without its graph.
func (d document) spec(limits graph.Limits) Spec {
	spec := Spec{
		Name: d.Name, Mode: d.Mode, Params: map[string]string{}, Groups: d.Groups, Profiles: d.Profiles,
		Checkpoints: d.Checkpoints, Sources: d.Sources, Strategies: d.Strategies, Markings: d.Markings,
		NoRewrite: d.Rewrite != nil && !*d.Rewrite, Limits: limits, Colors: d.Colors, Meta: d.Meta, SchemaURL: d.SchemaURL,
	}
	for name, p := range d.Params {
		if p.Value != nil {
			spec.Params[name] = *p.Value
		}
	}
	return spec
}

func (d document) builder() *graph.Builder {
	var b graph.Builder
	for _, name := range diag.Keys(d.Params) {
		b.Param(name, d.Params[name].Type)
	}
	for _, f := range d.Functions {
		b.Function(f)
	}
	for _, n := range d.Nodes {
		b.AddNode(n)
	}
	return &b
}

// settings returns the spec's document without its graph.
func (s Spec) settings() document {
	d := document{
		Version: formatVersion, Name: s.Name, Mode: s.Mode, Groups: s.Groups, Profiles: s.Profiles,
		Checkpoints: s.Checkpoints, Sources: s.Sources, Strategies: s.Strategies, Markings: s.Markings,
		Colors: s.Colors, Meta: s.Meta, SchemaURL: s.SchemaURL,
	}
	if s.NoRewrite {
		d.Rewrite = new(false)
	}
	return d
}

// Document writes the spec as indented JSON that [ParseDocument] reads back. All of
// it is kept but the authorizer, which is code, and the limits, which are the host's.
func (s Spec) Document() ([]byte, error) {
	d := s.settings()
	if s.Graph != nil {
		d.Functions, d.Params = s.Graph.Functions(), map[string]param{}
		for i := range s.Graph.Len() {
			d.Nodes = append(d.Nodes, s.Graph.Node(i))
		}
		for name, t := range s.Graph.Params() {
			d.Params[name] = (param{Type: t})
			if hasKey(s.Params, name) {
				d.Params[name] = param{t, new(s.Params[name])}
			}
		}
	}
	line, err := newCodec().Append(nil, d)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = json.Indent(&text, append(line, '\n'), "", "  ")
	return text.Bytes(), err
}

func hasKey[K comparable, V any](m map[K]V, key K) bool {
	_, ok := m[key]
	return ok
}
