// Package uri decides whether two URIs may name the same data.
//
// It errs toward yes. A folder overlaps all that is under it, a glob overlaps
// whatever it could match, and case is ignored in paths, since some file systems
// ignore it and a plan must hold on any of them.
package uri

import (
	"path"
	"slices"
	"strings"
)

// Scheme returns what precedes "://" in a URI, or "" for a path.
func Scheme(uri string) string {
	scheme, _, ok := strings.Cut(uri, "://")
	if !ok || strings.Contains(scheme, "/") {
		return ""
	}
	return scheme
}

// segments splits a URI. The first is the scheme, and a URI with one has just one more.
func segments(uri string) []string {
	if scheme := Scheme(uri); scheme != "" {
		return []string{strings.ToLower(scheme), strings.TrimRight(uri[len(scheme)+3:], "/")}
	}
	clean := path.Clean("/" + strings.ToLower(uri))
	return strings.Split(strings.TrimSuffix(clean, "/"), "/")
}

// Overlap reports whether a and b may name some of the same data.
func Overlap(a, b string) bool {
	var x Index
	x.Add(a, 0)
	return len(x.Overlapping(b)) > 0
}

// Index finds the URIs that overlap a given one, without comparing every pair.
// The zero Index is empty.
type Index struct {
	here     []int
	literals map[string]*Index
	patterns map[string]*Index
}

// Add files a number under a URI.
func (x *Index) Add(uri string, n int) {
	parts := segments(uri)
	for _, part := range parts {
		children := &x.literals
		if parts[0] == "" && isPattern(part) {
			children = &x.patterns
		}
		if *children == nil {
			*children = map[string]*Index{}
		}
		if (*children)[part] == nil {
			(*children)[part] = &Index{}
		}
		x = (*children)[part]
	}
	x.here = append(x.here, n)
}

// Overlapping returns, sorted, the numbers filed under URIs that overlap uri.
func (x *Index) Overlapping(uri string) []int {
	var found []int
	parts := segments(uri)
	level := []*Index{x}
	for depth := 0; len(level) > 0; depth++ {
		var next []*Index
		for _, at := range level {
			found = append(found, at.here...)
			switch {
			case depth >= len(parts): // All that is left lies under uri.
				next = at.children(next, "*", true)
			default:
				next = at.children(next, parts[depth], parts[0] == "" && isPattern(parts[depth]))
			}
		}
		level = next
	}
	slices.Sort(found)
	return found
}

// children appends those whose segment could equal one that part names.
func (x *Index) children(found []*Index, part string, pattern bool) []*Index {
	if pattern {
		for name, child := range x.literals {
			if meet(part, name) {
				found = append(found, child)
			}
		}
	} else if child := x.literals[part]; child != nil {
		found = append(found, child)
	}
	for name, child := range x.patterns {
		if meet(part, name) {
			found = append(found, child)
		}
	}
	return found
}
