// Package uri decides whether two URIs may name the same data.
//
// It errs toward yes. A folder overlaps all that is under it, a glob overlaps
// whatever it could match, and case is ignored in local paths, since some file systems
// ignore it and a plan must hold on any of them.
package uri

import (
	"path"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// Scheme returns what precedes "://" in a URI, or "" for a path.
func Scheme(uri string) string {
	scheme, _, ok := strings.Cut(uri, "://")
	if !ok || strings.Contains(scheme, "/") {
		return ""
	}
	return scheme
}

// IsFile reports whether a URI is a path, and not that of a folder.
func IsFile(uri string) bool {
	return uri != "" && Scheme(uri) == "" && !strings.HasSuffix(uri, "/")
}

// Clean returns the shortest form of a URI that has a path, and any other as it is.
func Clean(uri string) string {
	if !HasPath(uri) {
		return uri
	}
	scheme := Scheme(uri)
	if scheme == "" {
		return path.Clean(uri)
	}
	return scheme + "://" + path.Clean(uri[len(scheme)+3:])
}

// HasPath reports whether a URI has folders and globs: it is a path, or has the usual scheme of an object store.
func HasPath(uri string) bool {
	return slices.Contains([]string{"", "s3", "gs", "az"}, strings.ToLower(Scheme(uri)))
}

// segments splits a URI. The first is the scheme, and one that has no path has just one more.
func segments(uri string) []string {
	scheme, rest := Scheme(uri), strings.ToLower(uri)
	if scheme != "" {
		scheme, rest = strings.ToLower(scheme), uri[len(scheme)+3:]
	}
	if !HasPath(uri) {
		return []string{scheme, strings.TrimRight(rest, "/")}
	}
	return strings.Split(scheme+strings.TrimSuffix(path.Clean("/"+rest), "/"), "/")
}

// Overlap reports whether a and b may name some of the same data.
func Overlap(a, b string) bool {
	var x Index
	x.Add(a, 0)
	return len(x.Overlapping(b)) > 0
}

// Sure reports whether two URIs that overlap do so whatever their connector. A host's own may have the scheme of
// an object store, and yet no folders.
func Sure(a, b string) bool { return Scheme(a) == "" || slices.Equal(segments(a), segments(b)) }

// Index finds the URIs that overlap a given one, without comparing every pair.
// The zero Index is empty.
type Index struct {
	// Meter, unless nil, counts the index's size and its searches. Once it has stopped, what is found is worthless.
	Meter *meter.Meter
	root  entry
}

// entry is a segment, under those that come before it.
type entry struct {
	segment  string
	glob     glob // read when it is first needed
	here     []int
	named    map[string]*entry
	literals []*entry
	patterns []*entry
}

// Add files a number under a URI.
func (x *Index) Add(uri string, n int) {
	const entryBytes, folderBytes = 128, 256
	parts, hasPath := segments(uri), HasPath(uri)
	at := &x.root
	for _, part := range parts {
		if at.named == nil {
			x.Meter.Add(meter.Bytes, folderBytes)
			at.named = map[string]*entry{}
		}
		child := at.named[part]
		if child == nil {
			if !x.Meter.Add(meter.Bytes, entryBytes) {
				return
			}
			child = &entry{segment: part}
			at.named[part] = child
			if hasPath && isPattern(part) {
				at.patterns = append(at.patterns, child)
			} else {
				at.literals = append(at.literals, child)
			}
		}
		at = child
	}
	at.here = append(at.here, n)
}

// Overlapping returns, sorted, the numbers filed under URIs that overlap uri. It changes the index, by reading its globs.
func (x *Index) Overlapping(uri string) []int {
	var found []int
	parts, hasPath := segments(uri), HasPath(uri)
	x.Meter.Add(meter.Work, len(uri))
	level := []*entry{&x.root}
	for depth := 0; len(level) > 0; depth++ {
		var next []*entry
		var sought entry
		if depth < len(parts) {
			sought.segment = parts[depth]
		}
		pattern := hasPath && isPattern(sought.segment)
		for _, at := range level {
			if !x.Meter.Add(meter.Work, (1+len(at.here))*meter.Lookup) {
				return nil
			}
			found = append(found, at.here...)
			switch {
			case depth >= len(parts): // All that is left lies under uri.
				next = append(next, at.literals...)
				next = append(next, at.patterns...)
				continue
			case pattern:
				next = x.meeting(next, at.literals, &sought)
			case at.named[sought.segment] != nil:
				next = append(next, at.named[sought.segment])
			}
			next = x.meeting(next, at.patterns, &sought)
		}
		level = next
	}
	slices.Sort(found)
	return found
}

// meeting appends the entries whose segment could equal one that the sought one names.
func (x *Index) meeting(found, entries []*entry, sought *entry) []*entry {
	for _, e := range entries {
		if e.segment == sought.segment || e.read().meets(sought.read(), x.Meter) {
			found = append(found, e)
		}
	}
	return found
}

func (e *entry) read() glob {
	if e.glob.tokens == nil {
		e.glob = newGlob(e.segment)
	}
	return e.glob
}
