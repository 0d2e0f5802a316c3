package enginehost

import (
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Staging is where an engine writes the parts of an output itself.
type Staging struct {
	// Folder is under the root, and does not exist yet.
	Folder   string
	Encoding direct.Encoding
	// Tag, unless empty, is what each row must have in a last column, since the output is a contribution.
	Tag string

	out    *Output
	files  direct.Output
	sender *contribution.Sender
}

// Stage may return a [direct.Refusal]. The rows can be given to Write in any case.
func (o *Output) Stage() (s *Staging, err error) {
	s = &Staging{out: o}
	sink := o.sink
	if sender, ok := sink.(*contribution.Sender); ok {
		s.sender, s.Tag, sink = sender, sender.Tag(), sender.Output
	}
	files, ok := sink.(direct.Output)
	if !ok || uri.Scheme(logic.URI(o.step.Op)) != "" { // A host's connector may give the files of another root.
		return nil, direct.Refusal("it is not files under the root")
	}
	s.files = files
	s.Folder, s.Encoding, err = files.Stage()
	return s, err
}

// Describe returns what a part in the folder shows of itself.
func (s *Staging) Describe(path string) (direct.File, error) {
	f, err := s.files.Describe(path)
	return f, fault.Blame(s.out.step, err)
}

// Adopt makes a part, whose rows have been counted, the next of a partition.
func (s *Staging) Adopt(partition int, f direct.File) error {
	if s.sender != nil {
		s.sender.Count(f.Rows)
	}
	s.out.rows = s.out.run.Count(s.out.step, f.Rows)
	return fault.Blame(s.out.step, s.files.Adopt(partition, f))
}
