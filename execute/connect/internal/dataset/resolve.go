package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// Reserved reports whether a name in a folder is one of ours, and so never data.
func Reserved(name string) bool {
	name += "."
	return len(name) >= len(SidePrefix) && strings.EqualFold(name[:len(SidePrefix)], SidePrefix)
}

// DeltaLog is the folder in which a Delta table has its log.
const DeltaLog = "_delta_log"

// Hidden reports whether a name is passed over when a folder is read.
func Hidden(name string) bool { return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") }

var (
	errOutside  = errors.New("leads out of the root: use a relative path inside it, and relative links")
	errReserved = errors.New("leads to pipeplan's own files, whose names start with .pipeplan")
)

// Clean returns the shortest form of a slash path or pattern, and refuses one that
// cannot name data under a root. It does not look at the disk.
func Clean(uri string) (string, error) {
	name := path.Clean(uri)
	switch {
	case uri == "" || !utf8.ValidString(uri) || strings.ContainsRune(uri, 0):
		return "", fmt.Errorf("%q is not a path", uri)
	case !fs.ValidPath(name):
		return "", fmt.Errorf("%q %w", uri, errOutside)
	case slices.ContainsFunc(strings.Split(name, "/"), Reserved):
		return "", fmt.Errorf("%q %w", uri, errReserved)
	}
	return name, nil
}

// Resolve follows the links in name, which is relative to a folder whose own path
// has none. It returns the path without links, and what is there: nil if nothing is.
func Resolve(dir *disk.Dir, folder, name string) (string, fs.FileInfo, error) {
	const mostLinks = 40
	refuse := func(err error) (string, fs.FileInfo, error) {
		return "", nil, fmt.Errorf("%q %w", path.Join(folder, name), err)
	}
	at, rest, links := folder, strings.Split(name, "/"), 0
	var info fs.FileInfo
	for len(rest) > 0 {
		next := path.Join(at, rest[0])
		switch {
		case next == ".." || alias(rest[0], runtime.GOOS):
			return refuse(errOutside)
		case Reserved(rest[0]):
			return refuse(errReserved)
		}
		rest = rest[1:]
		var err error
		if info, err = dir.Lstat(next); err != nil && !disk.Missing(err) {
			return "", nil, err
		}
		if info == nil || info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 { // a junction is irregular
			at = next
			continue
		}
		target, err := dir.Readlink(next)
		if err != nil {
			return "", nil, err
		}
		links++
		if links > mostLinks {
			return refuse(errors.New("has a loop of links"))
		}
		target = filepath.ToSlash(target)
		if path.IsAbs(target) || filepath.VolumeName(target) != "" {
			return refuse(errOutside)
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, info, nil
}

// alias reports whether the system might take a name for another, under which a
// label would not be found: Windows has short names, and drops final dots and spaces.
func alias(name, system string) bool {
	if system != "windows" || name == "." || name == ".." {
		return false
	}
	stem, _, _ := strings.Cut(name, ".")
	bare := strings.TrimRight(stem, "0123456789")
	short := len(stem) <= 8 && bare != stem && strings.HasSuffix(bare, "~")
	return short || strings.ContainsAny(name, `:\`) || strings.TrimRight(name, ". ") != name
}
