package graph

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
)

// expandURI replaces each ${name}. It reports false if one is not closed.
func expandURI(location string, replace func(name string) string) (string, bool) {
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(location, "${")
		out.WriteString(before)
		if !found {
			return out.String(), true
		}
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return "", false
		}
		out.WriteString(replace(name))
		location = after
	}
}

func (n *nodeCheck) uri(declared string, written bool) {
	n.placeless = declared == ""
	scheme := uri.Scheme(declared)
	connection, _, _ := strings.Cut(strings.TrimPrefix(declared, scheme+"://"), "/")
	if scheme != "" && strings.ContainsAny(connection, "@:?") { // Not quoted, since it may hold a password.
		n.fail(field("uri"), "bad-uri", "register the connection with the runner, and write its name",
			"its URI holds an address or a login")
		return
	}
	location, closed := expandURI(declared, func(name string) string {
		if _, ok := n.params[name]; !ok && !n.meter.Stopped() {
			fix := "declare it; " + suggest.Fix(name, "parameters", slices.Sorted(maps.Keys(n.params)))
			n.fail(field("uri"), "unknown-name", fix, "its URI has the unknown parameter %q", name)
		}
		n.uriParams = append(n.uriParams, name)
		return "p"
	})
	fail := func(fix, problem string) { n.fail(field("uri"), "bad-uri", fix, "its URI %q %s", declared, problem) }
	switch _, badGlob := path.Match(location, ""); {
	case !closed:
		fail("write ${name}", "has a parameter that is not closed")
	case strings.ContainsFunc(location, unicode.IsControl):
		fail("remove it", "has a control character")
	case location == "" || scheme != "":
	case strings.Contains(location, `\`):
		fail("separate folders with /, on every system", "has a backslash")
	case path.IsAbs(location) || len(location) > 2 && location[1:3] == ":/" || slices.Contains(strings.Split(location, "/"), ".."):
		fail("write a path under the runner's root, without ..", "may lead out of the root")
	case written && strings.ContainsAny(location, "*?["):
		fail("name one file, or a folder that ends in /", "is a glob")
	case written && path.Clean(location) == ".":
		fail("name a file or a folder under it", "is the root itself")
	case badGlob != nil:
		fail("close each [ with ]", "is not a valid glob")
	}
}
