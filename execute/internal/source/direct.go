package source

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// Listing is the files of a table, for an engine to read itself.
type Listing struct {
	Files []direct.File
	// Columns are those that they describe: the step's, and the key's.
	Columns graph.Schema
	// Keyed has the key that the rows are to be held to, if there is one.
	Keyed partition.Source

	source     *Source
	input      direct.Input
	partitions map[string]*Partition // by path
}

// List describes the partitions that the job takes of an open table. It may return a [direct.Refusal].
func (s *Source) List(ctx context.Context) (*Listing, error) {
	declared, _ := s.Step.Op.(graph.Input)
	input, hasFiles := s.input.(direct.Input)
	switch {
	case s.receiver != nil:
		return nil, direct.Refusal("it is a contribution, which the host proves whole")
	case !hasFiles, uri.Scheme(logic.URI(s.Step.Op)) != "": // A host's connector may give the files of another root.
		return nil, direct.Refusal("it is not files under the root")
	case declared.MaxBadRows > 0:
		return nil, direct.Refusal("it has max_bad_rows, and only the host sets rows aside")
	}
	l := &Listing{Columns: s.columns, source: s, input: input, partitions: map[string]*Partition{}}
	if s.checkKey {
		l.Keyed = s.Step.Dataset.Source
	}
	for _, p := range s.active {
		files, err := input.Files(ctx, p.Name, s.columns)
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			l.partitions[f.Path] = p
		}
		l.Files = append(l.Files, files...)
	}
	return l, nil
}

// Verify is [direct.Input.Verify].
func (l *Listing) Verify(ctx context.Context) error { return l.input.Verify(ctx) }

// CheckPlace fails unless a file is in the partition where one of its keys belongs. That key's text is a row of keys.
func (l *Listing) CheckPlace(path string, place int, keys *vec.Vector, row int) error {
	p := l.partitions[path]
	if len(l.Keyed.Key) == 0 || p.index == place {
		return nil
	}
	return l.source.misplaced(p, place, []*vec.Vector{keys}, row)
}
