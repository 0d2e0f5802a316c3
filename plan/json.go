package plan

import (
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/docjson"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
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
	if err := decode(data, &read, "plan", nil); err != nil {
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
	if err := decode(data, &read, "job", nil); err != nil {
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
func decode(data []byte, into any, what string, m *meter.Meter) error {
	var faults diag.List
	if version, ok := docjson.Version(data); ok && version != formatVersion {
		fix := fmt.Sprintf(`write "version": %d`, formatVersion)
		if version > formatVersion {
			fix = "upgrade pipeplan to read it"
		}
		faults.Errorf("bad-version", nil, fix, "the %s has version %d, and this release reads version %d", what, version, formatVersion)
		return faults.Err()
	}
	codec := newCodec()
	codec.Meter = m
	found := codec.Decode(data, into)
	if m.Stopped() {
		return m.Err()
	}
	for _, f := range found {
		var nodes []string
		if f.Owner != "" {
			nodes, f.Message = []string{f.Owner}, fmt.Sprintf("node %q: %s", f.Owner, f.Message)
		}
		faults.Errorf("bad-json", nodes, f.Fix, "line %d, column %d: %s", f.Line, f.Column, f.Message)
	}
	return faults.Err()
}
