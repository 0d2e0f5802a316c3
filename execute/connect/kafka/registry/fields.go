package registry

import (
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/graph"
)

// path leads from a datum to a value, by the fields of records and the keys of maps.
type path []string

// kinds returns the types that a value of some type can have: a union's branches, with each name replaced by what it names.
func kinds(node *avro.SchemaNode) (all []*avro.SchemaNode) {
	switch node.Type {
	case "union":
		for i := range node.Branches {
			all = append(all, kinds(&node.Branches[i])...)
		}
		return all
	case "null", "boolean", "int", "long", "float", "double", "bytes", "string", "record", "error", "enum", "array", "map", "fixed":
		return []*avro.SchemaNode{node}
	}
	named, err := node.Schema(parseOptions()...)
	if err != nil { // The whole schema has been parsed, so each of its names is defined.
		return nil
	}
	return []*avro.SchemaNode{named.Root()}
}

func isRecord(kind *avro.SchemaNode) bool { return kind.Type == "record" || kind.Type == "error" }

func hasFields(node *avro.SchemaNode) bool {
	return slices.ContainsFunc(kinds(node), func(kind *avro.SchemaNode) bool { return isRecord(kind) || kind.Type == "map" })
}

// find returns the paths by which a value of some type may have a dotted name.
func find(node *avro.SchemaNode, name string) (paths []path) {
	first, rest, dotted := strings.Cut(name, ".")
	add := func(found path) {
		if !slices.ContainsFunc(paths, func(p path) bool { return slices.Equal(p, found) }) {
			paths = append(paths, found)
		}
	}
	descend := func(key string, into *avro.SchemaNode) {
		for _, below := range find(into, rest) {
			add(append(path{key}, below...))
		}
	}
	for _, kind := range kinds(node) {
		switch field := fieldOf(kind, first); {
		case kind.Type == "map":
			add(path{name}) // A key may have dots of its own.
			if dotted {
				descend(first, kind.Values)
			}
		case field != nil && dotted:
			descend(field.Name, &field.Type)
		case field != nil:
			add(path{field.Name})
		}
	}
	return paths
}

// fieldOf returns a record's field of some name, or else the one that was renamed from that, or nil.
func fieldOf(kind *avro.SchemaNode, name string) *avro.SchemaField {
	if !isRecord(kind) {
		return nil
	}
	at := slices.IndexFunc(kind.Fields, func(f avro.SchemaField) bool { return f.Name == name })
	if at < 0 {
		at = slices.IndexFunc(kind.Fields, func(f avro.SchemaField) bool { return slices.Contains(f.Aliases, name) })
	}
	if at < 0 {
		return nil
	}
	return &kind.Fields[at]
}

// follow returns the value at the first of some paths that a datum has, or nil.
func follow(datum any, paths []path) any {
	for _, p := range paths {
		at, found := datum, true
		for i := 0; found && i < len(p); i++ {
			fields, _ := at.(map[string]any)
			at, found = fields[p[i]]
		}
		if found {
			return at
		}
	}
	return nil
}

// resembling returns an undeclared field that differs from a name only in its case and spacing, or in being nested; or "".
func resembling(root *avro.SchemaNode, name string, declared graph.Schema) string {
	others := slices.DeleteFunc(dottedNames(root), func(other string) bool { return declared.Index(other) >= 0 })
	for _, other := range others {
		if format.JoinName(other) == format.JoinName(name) {
			return other
		}
	}
	return format.Nested(name, others)
}

// dottedNames lists the first fields of a schema, the least nested first. One that is recursive has no last.
func dottedNames(root *avro.SchemaNode) (names []string) {
	const most, deepest = 2000, 4
	type nested struct {
		prefix string
		node   *avro.SchemaNode
	}
	for queue := []nested{{node: root}}; len(queue) > 0 && len(names) < most; queue = queue[1:] {
		at := queue[0]
		for _, kind := range kinds(at.node) {
			for i := range kind.Fields {
				name := at.prefix + kind.Fields[i].Name
				names = append(names, name)
				if strings.Count(name, ".") < deepest {
					queue = append(queue, nested{prefix: name + ".", node: &kind.Fields[i].Type})
				}
			}
		}
	}
	return names
}
