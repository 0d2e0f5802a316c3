package datafile

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
)

// Folders is a tree of files, in which one URI is looked up. Names are slash paths, and the top is ".".
type Folders interface {
	// Match returns what a pattern [Matches] in a folder.
	Match(folder Entry, pattern string) ([]Entry, error)
	// Find returns what has a name in a folder, or nothing.
	Find(folder Entry, name string) ([]Entry, error)
	// Has reports whether something is there, and Names lists a folder.
	Has(name string) (bool, error)
	Names(folder string) ([]string, error)
}

// Entry is something that a URI matched.
type Entry struct {
	Name  string // as it was reached
	Real  string // with no link in it
	Info  fs.FileInfo
	Alone bool // no other file matched
}

// Found is what a URI names at one moment.
type Found struct {
	Files    []Entry  // in natural order
	Searched []string // the folders in which files were sought by pattern, with no link in them
	Folder   string   // the one of those that the URI names, if it is not a glob

	missed []Entry // folders among the files that are not read
	sought bool    // they were found by a pattern or in a folder, and not each by its name
}

// IsPattern reports whether a path may be a glob.
func IsPattern(s string) bool { return strings.ContainsAny(s, `*?[\`) }

// Matches reports whether a pattern matches a name in a folder. It matches a hidden one only if it starts with the same character.
func Matches(pattern, name string) bool {
	ok, _ := path.Match(pattern, name)
	return ok && !dataset.Reserved(name) && (!dataset.Hidden(name) || name[0] == pattern[0])
}

// NoMatch is the error of an input that has no file.
func NoMatch(uri string) error { return fmt.Errorf("no file matches %q", uri) }

// segmentsOf splits and checks an input's URI.
func segmentsOf(uri string) ([]string, error) {
	name, err := dataset.Clean(uri)
	if err != nil {
		return nil, err
	}
	segments := strings.Split(name, "/")
	for _, s := range segments {
		if _, err := path.Match(s, ""); err != nil {
			return nil, fmt.Errorf(`%q is not a well-formed glob: write \[ for a bracket`, uri)
		}
		if strings.Contains(s, "**") {
			return nil, fmt.Errorf("%q has **, which does not descend into folders here: write */ for each level", uri)
		}
	}
	return segments, nil
}

// Expand returns what a URI names: a file, a folder or a glob.
func Expand(tree Folders, uri string) (m Found, err error) {
	segments, err := segmentsOf(uri)
	if err != nil {
		return m, err
	}
	written, globbed := len(segments), false
	if strings.HasSuffix(uri, "/") {
		segments = append(segments, "*")
	}
	level := []Entry{{Name: ".", Real: "."}}
	for i := 0; i < len(segments); i++ {
		var next []Entry
		m.Searched = nil
		for _, at := range level {
			if at.Info != nil && !at.Info.IsDir() {
				continue
			}
			found, isPattern, err := children(tree, at, segments[i])
			if err != nil {
				return m, err
			}
			next = append(next, found...)
			if isPattern {
				globbed = globbed || i < written
				m.Searched = append(m.Searched, at.Real)
			}
		}
		level = next
		if i == len(segments)-1 && len(m.Searched) == 0 && !globbed && len(level) == 1 && level[0].Info.IsDir() {
			segments = append(segments, "*")
		}
	}
	if !globbed && len(m.Searched) == 1 {
		m.Folder = m.Searched[0]
	}
	m.sought = globbed || len(m.Searched) > 0
	for _, e := range level {
		if err := m.take(tree, e, nil); err != nil {
			return m, err
		}
	}
	slices.SortFunc(m.Files, func(a, b Entry) int { return CompareNaturally(a.Name, b.Name) })
	if len(m.Files) == 1 {
		m.Files[0].Alone = true
	}
	return m, nil
}

// take adds a file, or all those under a folder that is named key=value. It has been reached through the folders above.
func (m *Found) take(tree Folders, e Entry, above []string) error {
	switch {
	case e.Info.Mode().IsRegular():
		m.Files = append(m.Files, e)
		return nil
	case !e.Info.IsDir():
		return fmt.Errorf("%q is not a plain file", e.Name)
	case !IsPartitionFolder(path.Base(e.Name)):
		m.missed = append(m.missed, e)
		return nil
	case slices.Contains(above, e.Real):
		return fmt.Errorf("%q is a link to a folder that it lies in", e.Name)
	}
	m.Searched = append(m.Searched, e.Real)
	inside, err := tree.Match(e, "*")
	for i := 0; err == nil && i < len(inside); i++ {
		err = m.take(tree, inside[i], append(slices.Clip(above), e.Real))
	}
	return err
}

// Check fails if the files cannot be taken for all the rows that the URI stands for. The folders of our own outputs are what they are.
func (m *Found) Check(tree Folders, uri string, isOutput func(folder string) bool) error {
	logs := logSearch{tree: tree, searched: map[string]bool{}}
	for _, e := range m.Files {
		if folder := path.Dir(e.Real); m.sought && !isOutput(folder) {
			if err := logs.refuse(uri, folder); err != nil {
				return err
			}
		}
	}
	if len(m.missed) == 0 {
		return nil
	}
	e := slices.MinFunc(m.missed, func(a, b Entry) int { return CompareNaturally(a.Name, b.Name) })
	if err := logs.refuse(uri, e.Real); err != nil {
		return err
	}
	return fmt.Errorf("%q takes in the folder %q, whose files would be missed: use a glob that matches only files, such as %q or %q",
		uri, e.Name, path.Dir(e.Name)+"/*.csv", path.Dir(e.Name)+"/*/*.csv")
}

// children returns what a part of a URI between slashes names in a folder. It takes that for a name if the folder has that very one,
// as with sales[1].csv. With * or ?, it is always a pattern, or a file that a shell has left under such a name would hide all the others.
func children(tree Folders, folder Entry, segment string) (found []Entry, isPattern bool, err error) {
	isPattern = IsPattern(segment)
	if isPattern && !strings.ContainsAny(segment, `*?\`) {
		named, err := tree.Has(path.Join(folder.Real, segment))
		if err != nil {
			return nil, false, err
		}
		isPattern = !named
	}
	if isPattern {
		found, err = tree.Match(folder, segment)
	} else {
		found, err = tree.Find(folder, segment)
	}
	return found, isPattern, err
}
