package file

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// listing is the files of an input. Of each folder output among them it has
// whole commits only.
type listing struct {
	matches
	outputs map[string]dataset.State // by folder
	guard   *dataset.Guard
}

// list needs no lock, and so no right to write. It reads each output's state before
// and after the names: if the generation is the same, then the parts that the first
// state counts were all there in between.
func list(ctx context.Context, dir *disk.Dir, uri string) (listing, error) {
	const mostTries = 20
	var before map[string]dataset.State
	for range mostTries {
		m, err := expand(dir, uri)
		if err != nil {
			return listing{}, err
		}
		after, err := m.states(ctx, dir)
		if err != nil {
			return listing{}, err
		}
		if !maps.EqualFunc(before, after, func(a, b dataset.State) bool { return a.Generation == b.Generation }) {
			before = after
			continue
		}
		m.files = slices.DeleteFunc(m.files, func(e entry) bool {
			s := before[path.Dir(e.real)]
			p, ours := s.Part(path.Base(e.real))
			return ours && p.Number >= s.Count(p.Writer)
		})
		if err := m.check(dir, uri, before); err != nil {
			return listing{}, err
		}
		return listing{m, before, dataset.NewGuard(dir)}, nil
	}
	return listing{}, dataset.Changed(uri)
}

// states returns those of the folder outputs that m looked into.
func (m matches) states(ctx context.Context, dir *disk.Dir) (map[string]dataset.State, error) {
	folders := slices.Clone(m.searched)
	for _, e := range m.files {
		folders = append(folders, path.Dir(e.real))
	}
	slices.Sort(folders)
	states := map[string]dataset.State{}
	for _, folder := range slices.Compact(folders) {
		s, err := dataset.LoadSettled(ctx, dir, dataset.Place{Folder: folder})
		if err != nil {
			return nil, err
		}
		if s.Exists() {
			states[folder] = s
		}
	}
	return states, nil
}

// missing reports whether nothing matched, other than because an output is empty.
func (l listing) missing() bool {
	for folder, s := range l.outputs {
		if slices.Max(s.Parts) == 0 || folder == l.folder && !s.Last.Clear {
			return false
		}
	}
	return len(l.files) == 0
}

// checkWhole fails unless a folder that was last replaced holds just what was written.
func (l listing) checkWhole(uri string) error {
	s, ours := l.outputs[l.folder]
	if !ours || !s.Last.Clear {
		return nil
	}
	written := 0
	for _, n := range s.Parts {
		written += n
	}
	if _, all := l.byWriter(s, l.folder); !all || len(l.files) != written {
		return fmt.Errorf("files have been added to %q or removed from it since it was written: build it again", uri)
	}
	return nil
}

// byWriter sorts the files by writer, if all are parts of one output.
func (l listing) byWriter(s dataset.State, folder string) (groups [][]entry, ok bool) {
	groups = make([][]entry, len(s.Parts))
	for _, e := range l.files {
		p, ours := s.Part(path.Base(e.real))
		if !ours || path.Dir(e.real) != folder {
			return nil, false
		}
		groups[p.Writer] = append(groups[p.Writer], e)
	}
	return groups, true
}

// partitions groups the files into the declared number of partitions, or one for each.
func (l listing) partitions(uri string, declared int) (names []string, groups [][]entry, err error) {
	for folder, s := range l.outputs {
		if !s.Last.Partitioned || declared == 0 {
			continue
		}
		groups, all := l.byWriter(s, folder)
		switch {
		case all && declared == len(groups):
			return writerNames(declared), groups, nil
		case folder == l.folder && all:
			return nil, nil, fmt.Errorf("%q was written with %d partitions, but %d are declared", uri, len(groups), declared)
		case folder == l.folder:
			return nil, nil, fmt.Errorf("%q has files that belong to none of the partitions that were written there: move them away", uri)
		}
	}
	if declared > 0 && declared != len(l.files) {
		return nil, nil, fmt.Errorf("%q has %d files, but %d partitions are declared: each file is one partition", uri, len(l.files), declared)
	}
	for i, e := range l.files {
		names, groups = append(names, e.name), append(groups, l.files[i:i+1])
	}
	return names, groups, nil
}
