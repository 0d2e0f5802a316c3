package plan

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// formatVersion is that of documents, plans and jobs.
const formatVersion = 1

func newCodec() *docjson.Codec { return docjson.New(logic.Ops()) }

// MarshalJSON writes the plan, the same to the byte for the same pipeline.
func (p Plan) MarshalJSON() ([]byte, error) { return newCodec().Append(nil, p) }

// UnmarshalJSON reads a plan. It refuses unknown fields, and a version newer than this code's.
func (p *Plan) UnmarshalJSON(data []byte) error {
	var read Plan
	if err := decode(data, &read, "plan"); err != nil {
		return err
	}
	if err := read.validate(); err != nil {
		return err
	}
	*p = read
	return nil
}

// MarshalJSON writes the job.
func (j Job) MarshalJSON() ([]byte, error) { return newCodec().Append(nil, j) }

// UnmarshalJSON reads a job. It refuses unknown fields, and a version newer than this code's.
func (j *Job) UnmarshalJSON(data []byte) error {
	var read Job
	if err := decode(data, &read, "job"); err != nil {
		return err
	}
	if err := read.Validate(); err != nil {
		return err
	}
	*j = read
	return nil
}

// MarshalJSON writes the step as its job does.
func (s Step) MarshalJSON() ([]byte, error) { return newCodec().Append(nil, s) }

// decode reads JSON of the present version. The error holds a diagnostic for each fault.
func decode(data []byte, into any, what string) error {
	_, diagnostics := decodeWithin(data, into, what, nil)
	return graph.Refusal(diagnostics)
}

// decodeWithin reads what it can of JSON of the present version, unless the meter stops it. It returns each fault in both forms.
func decodeWithin(data []byte, into any, what string, m *meter.Meter) ([]docjson.Fault, []graph.Diagnostic) {
	var faults diag.List
	if version, ok := docjson.Version(data); ok && version != formatVersion {
		fix := fmt.Sprintf(`write "version": %d`, formatVersion)
		if version > formatVersion {
			fix = "upgrade pipeplan to read it"
		}
		faults.In("version").Errorf("bad-version", nil, fix,
			"the %s has version %d, and this release reads version %d", what, version, formatVersion)
		return nil, faults.All()
	}
	codec := newCodec()
	codec.Meter = m
	found := codec.Decode(data, into)
	for _, f := range found {
		d := graph.Diagnostic{Severity: graph.Error, Code: "bad-json", Fix: phrase.Clip(f.Fix), At: placeOf(f)}
		if f.Owner != "" {
			d.Nodes, f.Message = []string{f.Owner}, fmt.Sprintf("node %q: %s", f.Owner, f.Message)
		}
		d.Message = phrase.Clipf("line %d, column %d: %s", f.From.Line, f.From.Column, f.Message)
		setExtent(&d, f.From, f.To)
		faults.Add(d)
	}
	return found, faults.All()
}

// nodeOf returns the position among a document's nodes of the one that has a fault, if one has.
func nodeOf(f docjson.Fault) (int, bool) {
	if len(f.Path) < 2 || f.Path[0].Name != "nodes" {
		return 0, false
	}
	return f.Path[1].Index, true
}

// placeOf follows a fault's path, from its node if it has one, as far as the first list.
func placeOf(f docjson.Fault) graph.Place {
	path := f.Path
	if _, inNode := nodeOf(f); inNode && f.Owner != "" {
		path = path[2:]
	}
	var names []string
	for _, segment := range path {
		if segment.Name == "" {
			return graph.Place{Field: strings.Join(names, "."), Index: segment.Index}
		}
		names = append(names, segment.Name)
	}
	return graph.Place{Field: strings.Join(names, ".")}
}
