package plan

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/docjson"
)

// Locate returns a copy of some diagnostics with the lines and columns that they have in the document which the spec
// was read from. One about a field that the document lacks points at what should hold it. Those that have a
// line keep it, and one about no field and none of its nodes gets none.
func Locate(document []byte, diagnostics []graph.Diagnostic) []graph.Diagnostic {
	located := append([]graph.Diagnostic{}, diagnostics...)
	if !slices.ContainsFunc(located, lacksLine) {
		return located
	}
	outline, isJSON := docjson.NewOutline(document)
	if !isJSON {
		return located
	}
	l := newLocator(outline)
	var found, offsets []int // positions in located, and two offsets for each
	for i, d := range located {
		if d.At.Field == "" && len(d.Nodes) > 0 && l.nodes[d.Nodes[0]] != nil {
			located[i].At.Field = "id" // It stands for the node as a whole.
		}
		if lacksLine(d) && located[i].At.Field != "" {
			from, to := l.find(located[i])
			found, offsets = append(found, i), append(offsets, from, to)
		}
	}
	positions := outline.Positions(offsets)
	for k, i := range found {
		setExtent(&located[i], positions[offsets[2*k]], positions[offsets[2*k+1]])
	}
	return located
}

func lacksLine(d graph.Diagnostic) bool { return d.Line == 0 }

func setExtent(d *graph.Diagnostic, from, to docjson.Position) {
	d.Line, d.Column, d.EndColumn = from.Line, from.Column, from.Column+1
	if to.Line == from.Line {
		d.EndColumn = max(d.EndColumn, to.Column)
	}
}

type locator struct {
	*docjson.Outline
	nodes map[string][]docjson.Value // by ID
}

func newLocator(outline *docjson.Outline) locator {
	l := locator{Outline: outline, nodes: map[string][]docjson.Value{}}
	list, hasNodes := l.Member(docjson.Value{}, "nodes")
	for i := 0; hasNodes; i++ {
		node, found := l.Element(list, i)
		if !found {
			break
		}
		name, _ := l.Member(node, "id")
		id, _ := l.Text(name)
		l.nodes[id] = append(l.nodes[id], node)
	}
	return l
}

// find returns the offsets in the document of a diagnostic's place.
func (l locator) find(d graph.Diagnostic) (from, to int) {
	owner := l.owner(d)
	v, whole := l.Follow(owner, d.At.Field)
	if element, isList := l.Element(v, d.At.Index); whole && isList {
		v = element
	}
	if id, named := l.Member(owner, "id"); v == owner && named {
		v = id
	}
	if _, isText := l.Text(v); whole && isText && d.At.End > 0 {
		return l.Within(v, d.At.Start, d.At.End)
	}
	return l.Extent(v)
}

// owner returns the object that a diagnostic's field is of.
func (l locator) owner(d graph.Diagnostic) docjson.Value {
	if len(d.Nodes) == 0 || isSetting(d.At.Field) || l.nodes[d.Nodes[0]] == nil {
		return docjson.Value{}
	}
	declared := l.nodes[d.Nodes[0]]
	if d.Code == "duplicate-id" {
		return declared[len(declared)-1]
	}
	return declared[0]
}

// isSetting reports whether a field is under one of the top level's that can name a node. No operator has a field of those names.
func isSetting(field string) bool {
	top, _, _ := strings.Cut(field, ".")
	return slices.Contains([]string{"groups", "checkpoints", "sources", "strategies", "markings"}, top)
}
