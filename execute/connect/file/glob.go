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
	name string // as it was reached
	real string // with no link in it
	info fs.FileInfo
}

// matches is what a URI names at one moment.
type matches struct {
	files    []entry  // in natural order
	searched []string // the folders in which files were sought by pattern, with no link in them
	folder   string   // the one of those that the URI names, if it is not a glob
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
			found, err := children(dir, at, segments[i], &m.effort)
			if err != nil {
				return m, err
			}
			next = append(next, found...)
			if isPattern(segments[i]) {
				m.searched = append(m.searched, at.real)
			}
		}
		level = next
		if i == len(segments)-1 && len(m.searched) == 0 && !isPattern(uri) && len(level) == 1 && level[0].info.IsDir() {
			segments = append(segments, "*")
		}
	}
	if !isPattern(uri) && len(m.searched) == 1 {
		m.folder = m.searched[0]
	}
	slices.SortFunc(level, func(a, b entry) int { return compareNaturally(a.name, b.name) })
	for _, e := range level {
		if e.info.IsDir() {
			return m, fmt.Errorf("%q takes in the folder %q, whose files would be missed: use a glob that matches only files, such as %q or %q",
				uri, e.name, path.Dir(e.name)+"/*.csv", path.Dir(e.name)+"/*/*.csv")
		} else if !e.info.Mode().IsRegular() {
			return m, fmt.Errorf("%q is not a plain file", e.name)
		}
	}
	m.files = level
	return m, nil
}

// children returns what a segment matches in a folder. A pattern matches a hidden
// name only if it starts with the same character. It adds what that took to an effort.
func children(dir *disk.Dir, folder entry, segment string, took *effort) ([]entry, error) {
	names := []string{segment}
	if isPattern(segment) {
		var err error
		if names, err = dir.List(folder.real); err != nil && !disk.Missing(err) {
			return nil, err
		}
		took.names += len(names)
		names = slices.DeleteFunc(names, func(name string) bool {
			ok, _ := path.Match(segment, name)
			return !ok || dataset.Reserved(name) || dataset.Hidden(name) && name[0] != segment[0]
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
		} else if isPattern(segment) && e.real != path.Join(folder.real, name) {
			return nil, fmt.Errorf("%q is a link to %q, which is not there", e.name, e.real)
		}
	}
	took.files += len(names)
	if isPattern(segment) || len(found) == 0 {
		took.folders = append(took.folders, folder.real)
	}
	return found, nil
}

// compareNaturally orders runs of digits by their value, so that p2 precedes p10.
func compareNaturally(a, b string) int {
	const digits = "0123456789"
	x, y := a, b
	for x != "" && y != "" {
		restX, restY := strings.TrimLeft(x, digits), strings.TrimLeft(y, digits)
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
