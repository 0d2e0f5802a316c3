package file

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// listing is the files of an input. Of each folder output among them it has
// whole commits only.
type listing struct {
	datafile.Found
	effort  effort
	outputs map[string]dataset.State // by folder
	guard   *dataset.Guard
}

// list needs no lock, and so no right to write. It reads each output's state before
// and after the names: if they have the same files, then the parts that the first
// state counts were all there in between.
func list(ctx context.Context, dir *disk.Dir, uri string) (listing, error) {
	const mostTries = 20
	var before map[string]dataset.State
	for range mostTries {
		tree := &folders{dir: dir}
		m, err := datafile.Expand(tree, uri)
		if err != nil {
			return listing{}, err
		}
		after, err := statesOf(ctx, dir, m)
		if err != nil {
			return listing{}, err
		}
		l := listing{Found: m, outputs: before, guard: newGuard(dir, "")}
		if !maps.EqualFunc(before, after, dataset.State.SameFiles) || slices.ContainsFunc(l.Files, l.isMergedFromLater) {
			before = after
			continue
		}
		l.Files = slices.DeleteFunc(l.Files, l.isLater)
		l.dropCovered()
		err = l.Check(tree, uri, func(folder string) bool { return before[folder].Exists() })
		l.effort = tree.took
		return l, err
	}
	return listing{}, dataset.Changed(uri)
}

// part recognizes a file that a folder output wrote.
func (l listing) part(e datafile.Entry) (dataset.Part, bool) {
	s, ours := l.outputs[path.Dir(e.Real)]
	if !ours {
		return dataset.Part{}, false
	}
	return s.Part(path.Base(e.Real))
}

// isLater reports whether a file has rows of a commit that came after its folder's state was read.
func (l listing) isLater(e datafile.Entry) bool {
	p, ours := l.part(e)
	return ours && p.Last >= l.outputs[path.Dir(e.Real)].Count(p.Writer)
}

func (l listing) isMergedFromLater(e datafile.Entry) bool { return l.isMerged(e) && l.isLater(e) }

// statesOf returns those of the folder outputs that m looked into, and of those that have such a folder for a subfolder.
func statesOf(ctx context.Context, dir *disk.Dir, m datafile.Found) (map[string]dataset.State, error) {
	folders := slices.Clone(m.Searched)
	for _, e := range m.Files {
		folders = append(folders, path.Dir(e.Real))
	}
	states, loaded := map[string]dataset.State{}, map[string]bool{}
	for i := 0; i < len(folders); i++ {
		folder := folders[i]
		if loaded[folder] {
			continue
		}
		s, err := dataset.LoadSettled(ctx, dir, dataset.Place{Folder: folder})
		if err != nil {
			return nil, err
		}
		loaded[folder] = true
		if s.Exists() {
			states[folder] = s
			folders = append(folders, s.OutputFolder(folder))
		}
	}
	return states, nil
}

// missing reports whether nothing matched, other than because an output is empty.
func (l listing) missing() bool {
	for folder, s := range l.outputs {
		if slices.Max(s.Parts) == 0 || folder == l.Folder && !s.Last.Clear {
			return false
		}
	}
	return len(l.Files) == 0
}

// checkWhole fails unless a folder that was last replaced holds just what was written.
func (l listing) checkWhole(uri string) error {
	s, ours := l.outputs[l.Folder]
	if !ours || !s.Last.Whole() {
		return nil
	}
	lacking := 0
	for _, n := range s.Parts {
		lacking += n
	}
	for _, e := range l.Files {
		p, isPart := l.part(e)
		folder := path.Dir(e.Real)
		ours = ours && isPart && l.outputs[folder].OutputFolder(folder) == l.Folder
		lacking -= p.Count()
	}
	if !ours || lacking != 0 {
		return fmt.Errorf("files have been added to %q or removed from it since it was written: build it again", uri)
	}
	return nil
}

// byWriter sorts the files by writer, if all are parts of one output.
func (l listing) byWriter(s dataset.State, folder string) (groups [][]datafile.Entry, ok bool) {
	groups = make([][]datafile.Entry, len(s.Parts))
	for _, e := range l.Files {
		p, ours := s.Part(path.Base(e.Real))
		if !ours || path.Dir(e.Real) != folder {
			return nil, false
		}
		groups[p.Writer] = append(groups[p.Writer], e)
	}
	return groups, true
}

// partitions groups the files into the declared number of partitions, or one for each.
func (l listing) partitions(uri string, declared int) (names []string, groups [][]datafile.Entry, err error) {
	for folder, s := range l.outputs {
		if !s.Last.Partitioned || declared == 0 {
			continue
		}
		groups, all := l.byWriter(s, folder)
		switch {
		case all && declared == len(groups):
			return datafile.WriterNames(declared), groups, nil
		case folder == l.Folder && all:
			return nil, nil, fmt.Errorf("%q was written with %d partitions, but %d are declared", uri, len(groups), declared)
		case folder == l.Folder:
			return nil, nil, fmt.Errorf("%q has files that belong to none of the partitions that were written there: move them away", uri)
		}
	}
	if err := datafile.CheckCount(uri, len(l.Files), declared); err != nil {
		return nil, nil, err
	}
	for i, e := range l.Files {
		names, groups = append(names, e.Name), append(groups, l.Files[i:i+1])
	}
	return names, groups, nil
}
