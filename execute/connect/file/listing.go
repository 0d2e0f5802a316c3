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
// and after the names: if they have the same files, then the parts that the first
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
		l := listing{matches: m, outputs: before, guard: dataset.NewGuard(dir)}
		if !maps.EqualFunc(before, after, dataset.State.SameFiles) || slices.ContainsFunc(l.files, l.isMergedFromLater) {
			before = after
			continue
		}
		l.files = slices.DeleteFunc(l.files, l.isLater)
		l.dropCovered()
		return l, l.check(dir, uri, before)
	}
	return listing{}, dataset.Changed(uri)
}

// part recognizes a file that a folder output wrote.
func (l listing) part(e entry) (dataset.Part, bool) {
	s, ours := l.outputs[path.Dir(e.real)]
	if !ours {
		return dataset.Part{}, false
	}
	return s.Part(path.Base(e.real))
}

// isLater reports whether a file has rows of a commit that came after its folder's state was read.
func (l listing) isLater(e entry) bool {
	p, ours := l.part(e)
	return ours && p.Last >= l.outputs[path.Dir(e.real)].Count(p.Writer)
}

func (l listing) isMergedFromLater(e entry) bool { return l.isMerged(e) && l.isLater(e) }

// states returns those of the folder outputs that m looked into, and of those that have such a folder for a subfolder.
func (m matches) states(ctx context.Context, dir *disk.Dir) (map[string]dataset.State, error) {
	folders := slices.Clone(m.searched)
	for _, e := range m.files {
		folders = append(folders, path.Dir(e.real))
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
		if slices.Max(s.Parts) == 0 || folder == l.folder && !s.Last.Clear {
			return false
		}
	}
	return len(l.files) == 0
}

// checkWhole fails unless a folder that was last replaced holds just what was written.
func (l listing) checkWhole(uri string) error {
	s, ours := l.outputs[l.folder]
	if !ours || !s.Last.Whole() {
		return nil
	}
	lacking := 0
	for _, n := range s.Parts {
		lacking += n
	}
	for _, e := range l.files {
		p, isPart := l.part(e)
		folder := path.Dir(e.real)
		ours = ours && isPart && l.outputs[folder].OutputFolder(folder) == l.folder
		lacking -= p.Count()
	}
	if !ours || lacking != 0 {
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
