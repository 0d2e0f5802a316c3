package plan

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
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
	Version     int                           `json:"version" doc:"required"`
	Name        string                        `json:"name,omitempty"`
	Mode        graph.Mode                    `json:"mode,omitempty"`
	Params      map[string]param              `json:"params,omitempty"`
	Functions   []graph.Function              `json:"functions,omitempty"`
	Nodes       []graph.Node                  `json:"nodes" doc:"required"`
	Groups      map[string][]string           `json:"groups,omitempty"`
	Profiles    profiles.Settings             `json:"profiles,omitzero"`
	Checkpoints map[string]checkpoint.Storage `json:"checkpoints,omitempty"`
	Sources     map[string]partition.Source   `json:"sources,omitempty"`
	Strategies  map[string]partition.Strategy `json:"strategies,omitempty"`
	Markings    markings.Policy               `json:"markings,omitzero"`
	Rewrite     *bool                         `json:"rewrite,omitempty"`
}

type param struct {
	Type  graph.Type `json:"type" doc:"required"`
	Value *string    `json:"value,omitempty" doc:"scalars"`
}

// ParseDocument reads a pipeline's JSON, and builds its graph. Its error holds a
// [graph.Diagnostic] for each fault: an unknown or repeated field is one, with its
// line and column. The Spec's Params is never nil, so values can be set in it.
// It keeps to the default [graph.Limits].
func ParseDocument(data []byte) (Spec, error) {
	return ParseDocumentContext(context.Background(), data, graph.Limits{})
}

// ParseDocumentContext is [ParseDocument] within limits, which it also puts in the Spec.
// If ctx ends first, it returns the context's error.
func ParseDocumentContext(ctx context.Context, data []byte, limits graph.Limits) (Spec, error) {
	if len(data) > MaxDocumentSize {
		var faults diag.List
		faults.Errorf("bad-json", nil, "split the pipeline", "the document is larger than %s", phrase.Bytes(MaxDocumentSize))
		return Spec{}, faults.Err()
	}
	m := newMeter(ctx, limits)
	if !m.Add(meter.Bytes, len(data)) || m.Stopped() {
		return Spec{}, m.Err()
	}
	var d document
	if err := decode(data, &d, "document", m); err != nil {
		return Spec{}, err
	}
	spec := Spec{
		Name: d.Name, Mode: d.Mode, Params: map[string]string{}, Groups: d.Groups, Profiles: d.Profiles,
		Checkpoints: d.Checkpoints, Sources: d.Sources, Strategies: d.Strategies, Markings: d.Markings,
		NoRewrite: d.Rewrite != nil && !*d.Rewrite, Limits: limits,
	}
	var b graph.Builder
	for _, name := range diag.Keys(d.Params) {
		p := d.Params[name]
		b.Param(name, p.Type)
		if p.Value != nil {
			spec.Params[name] = *p.Value
		}
	}
	for _, f := range d.Functions {
		b.Function(f)
	}
	for _, n := range d.Nodes {
		if !m.Add(meter.Steps, 1) || m.Stopped() {
			return Spec{}, m.Err()
		}
		b.AddNode(n)
	}
	var err error
	spec.Graph, err = b.BuildContext(ctx, limits)
	if err != nil {
		return Spec{}, err
	}
	return spec, nil
}

// settings returns the spec's document without its graph.
func (s Spec) settings() document {
	d := document{
		Version: formatVersion, Name: s.Name, Mode: s.Mode, Groups: s.Groups, Profiles: s.Profiles,
		Checkpoints: s.Checkpoints, Sources: s.Sources, Strategies: s.Strategies, Markings: s.Markings,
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
	compact, err := newCodec().Append(nil, d)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = json.Indent(&text, append(compact, '\n'), "", "  ")
	return text.Bytes(), err
}

func hasKey[K comparable, V any](m map[K]V, key K) bool {
	_, ok := m[key]
	return ok
}
