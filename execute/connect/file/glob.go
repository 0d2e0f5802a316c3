package file

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// entry is something that a URI matched.
type entry struct {
	name  string // as it was reached
	real  string // with no link in it
	info  fs.FileInfo
	alone bool // no other file matched
}

// matches is what a URI names at one moment.
type matches struct {
	files    []entry  // in natural order
	missed   []entry  // folders among them that are not read
	searched []string // the folders in which files were sought by pattern, with no link in them
	folder   string   // the one of those that the URI names, if it is not a glob
	sought   bool     // they were found by a pattern or in a folder, and not each by its name
	effort   effort
}

func isPattern(s string) bool { return strings.ContainsAny(s, `*?[\`) }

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

func expand(dir *disk.Dir, uri string) (m matches, err error) {
	segments, err := segmentsOf(uri)
	if err != nil {
		return m, err
	}
	written, globbed := len(segments), false
	if strings.HasSuffix(uri, "/") {
		segments = append(segments, "*")
	}
	level := []entry{{name: ".", real: "."}}
	for i := 0; i < len(segments); i++ {
		var next []entry
		m.searched = nil
		for _, at := range level {
			if at.info != nil && !at.info.IsDir() {
				continue
			}
			segment := asMeant(dir, at, segments[i])
			found, err := children(dir, at, segment, &m.effort)
			if err != nil {
				return m, err
			}
			next = append(next, found...)
			if segment.pattern {
				globbed = globbed || i < written
				m.searched = append(m.searched, at.real)
			}
		}
		level = next
		if i == len(segments)-1 && len(m.searched) == 0 && !globbed && len(level) == 1 && level[0].info.IsDir() {
			segments = append(segments, "*")
		}
	}
	if !globbed && len(m.searched) == 1 {
		m.folder = m.searched[0]
	}
	m.sought = globbed || len(m.searched) > 0
	for _, e := range level {
		if err := m.take(dir, e, nil); err != nil {
			return m, err
		}
	}
	slices.SortFunc(m.files, func(a, b entry) int { return compareNaturally(a.name, b.name) })
	if len(m.files) == 1 {
		m.files[0].alone = true
	}
	return m, nil
}

// take adds a file, or all those under a folder that is named key=value. It has been reached through the folders above.
func (m *matches) take(dir *disk.Dir, e entry, above []string) error {
	switch {
	case e.info.Mode().IsRegular():
		m.files = append(m.files, e)
		return nil
	case !e.info.IsDir():
		return fmt.Errorf("%q is not a plain file", e.name)
	case !isPartitionFolder(path.Base(e.name)):
		m.missed = append(m.missed, e)
		return nil
	case slices.Contains(above, e.real):
		return fmt.Errorf("%q is a link to a folder that it lies in", e.name)
	}
	m.searched = append(m.searched, e.real)
	inside, err := children(dir, e, segment{text: "*", pattern: true}, &m.effort)
	for i := 0; err == nil && i < len(inside); i++ {
		err = m.take(dir, inside[i], append(slices.Clip(above), e.real))
	}
	return err
}

// check fails if the files cannot be taken for all the rows that the URI stands for. Our own outputs, by folder, are what they are.
func (m *matches) check(dir *disk.Dir, uri string, outputs map[string]dataset.State) error {
	logs := logSearch{dir: dir, searched: map[string]bool{}, took: &m.effort}
	for _, e := range m.files {
		if folder := path.Dir(e.real); m.sought && !outputs[folder].Exists() {
			if err := logs.refuse(uri, folder); err != nil {
				return err
			}
		}
	}
	if len(m.missed) == 0 {
		return nil
	}
	e := slices.MinFunc(m.missed, func(a, b entry) int { return compareNaturally(a.name, b.name) })
	if err := logs.refuse(uri, e.real); err != nil {
		return err
	}
	return fmt.Errorf("%q takes in the folder %q, whose files would be missed: use a glob that matches only files, such as %q or %q",
		uri, e.name, path.Dir(e.name)+"/*.csv", path.Dir(e.name)+"/*/*.csv")
}

// segment is a part of a URI between slashes.
type segment struct {
	text    string
	pattern bool
}

// asMeant takes text for a name if a folder has that very one, as with sales[1].csv. With * or ?, it is
// always a pattern, or a file that a shell has left under such a name would hide all the others.
func asMeant(dir *disk.Dir, folder entry, text string) segment {
	if !isPattern(text) || strings.ContainsAny(text, `*?\`) {
		return segment{text: text, pattern: isPattern(text)}
	}
	_, err := dir.Lstat(path.Join(folder.real, text))
	return segment{text: text, pattern: err != nil}
}

// children returns what a segment matches in a folder. A pattern matches a hidden name only if it starts with
// the same character. It adds what that took to an effort.
func children(dir *disk.Dir, folder entry, s segment, took *effort) (found []entry, err error) {
	if !s.pattern {
		return matching(dir, folder, s, took)
	}
	err = dataset.BetweenMerges(dir, folder.real, func() (err error) {
		found, err = matching(dir, folder, s, took)
		return err
	})
	return found, err
}

func matching(dir *disk.Dir, folder entry, s segment, took *effort) ([]entry, error) {
	names := []string{s.text}
	if s.pattern {
		var err error
		if names, err = dir.List(folder.real); err != nil && !disk.Missing(err) {
			return nil, err
		}
		took.names += len(names)
		names = slices.DeleteFunc(names, func(name string) bool {
			ok, _ := path.Match(s.text, name)
			return !ok || dataset.Reserved(name) || dataset.Hidden(name) && name[0] != s.text[0]
		})
	}
	var found []entry
	for _, name := range names {
		e := entry{name: path.Join(folder.name, name)}
		var err error
		if e.real, e.info, err = dataset.Resolve(dir, folder.real, name); err != nil {
			return nil, err
		}
		if e.info != nil {
			found = append(found, e)
		} else if s.pattern && e.real != path.Join(folder.real, name) {
			return nil, fmt.Errorf("%q is a link to %q, which is not there", e.name, e.real)
		}
	}
	took.files += len(names)
	if s.pattern || len(found) == 0 {
		took.folders = append(took.folders, folder.real)
	}
	return found, nil
}

// compareNaturally orders runs of digits by their value, so that p2 precedes p10.
func compareNaturally(a, b string) int {
	x, y := a, b
	for x != "" && y != "" {
		restX, restY := afterDigits(x), afterDigits(y)
		order := cmp.Compare(x[0], y[0])
		if len(restX) < len(x) && len(restY) < len(y) {
			m, n := strings.TrimLeft(x[:len(x)-len(restX)], "0"), strings.TrimLeft(y[:len(y)-len(restY)], "0")
			order = cmp.Or(cmp.Compare(len(m), len(n)), cmp.Compare(m, n))
		} else {
			restX, restY = x[1:], y[1:]
		}
		if order != 0 {
			return order
		}
		x, y = restX, restY
	}
	return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(a, b))
}

func afterDigits(s string) string {
	for s != "" && '0' <= s[0] && s[0] <= '9' {
		s = s[1:]
	}
	return s
}
