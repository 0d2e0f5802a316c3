package jsonl

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// element stands in a path between an array and the keys of the objects in it.
const element = "[]."

// keySet is the paths of keys, in the order in which they first came, until it is full.
type keySet struct {
	paths []string
	has   map[string]bool
	size  int
	flat  bool // it takes only the keys of the rows themselves
}

func (k *keySet) full() bool { return len(k.paths) > textfile.MaxColumns || k.size > textfile.HeadSize }

// add reports whether the key's value is to be looked into.
func (k *keySet) add(path []byte) bool {
	if !k.has[string(path)] && !k.full() && utf8.Valid(path) {
		k.paths, k.has[string(path)] = append(k.paths, string(path)), true
		k.size += len(path)
	}
	return !k.flat && k.has[string(path)]
}

// scanner returns one that adds the keys that it meets to the set, and declares no column.
func (k *keySet) scanner(f framing) *scanner {
	if k.has == nil {
		k.has = map[string]bool{}
	}
	s := newScanner(newColumns(nil, false), f)
	s.found = k
	return s
}

// listen returns the layout of a file, with such scanners.
func (k *keySet) listen(in input) table.Layout {
	in.NewScanner = func() table.Scanner { return k.scanner(in.framing) }
	return in.Layout
}

// nested returns the fault of the first of some declared keys that the set has only inside an object, or nil.
func (k *keySet) nested(names []string, declared *columns) *connect.RowError {
	others := k.undeclared(declared)
	for _, name := range names {
		path := format.Nested(name, others)
		if path == "" {
			continue
		}
		bad := &connect.RowError{
			Column: name, Cause: "no row has this key, but an object inside one does", Value: path,
			Fix: "declare it by that dotted name, and rename it in a select",
		}
		if strings.Contains(path, element) {
			bad.Fix = "declare the array as a string, explode it, and take the key with json_extract_string"
		}
		return bad
	}
	return nil
}

func (k *keySet) undeclared(c *columns) []string {
	return slices.DeleteFunc(slices.Clone(k.paths), func(path string) bool {
		_, declared := c.index[path]
		return declared || path == ""
	})
}

// checkKeys guards against a wrong name, which would give a column of NULLs. A declared key may be absent from the
// file's head, unless all are, or one that is not declared resembles it, or the file has it only inside an object.
func (in input) checkKeys(f format.File, o readOptions) error {
	in.Sample(func(*table.Table) bool { return len(in.columns.unseen()) > 0 })
	lacked := in.columns.unseen()
	if len(lacked) == 0 {
		return nil
	}
	var keys keySet
	keys.listen(in).Sample(func(*table.Table) bool { return !keys.full() })
	if len(keys.paths) == 0 && !in.Source.Whole { // Its first row is longer than a head.
		if err := keys.gatherFirst(f, o); err != nil {
			return err
		}
		lacked = slices.DeleteFunc(lacked, func(name string) bool { return keys.has[name] })
	}
	if keys.nested(lacked, in.columns) != nil && !o.stored {
		never, err := neverSeen(f, o, lacked)
		if err != nil {
			return err
		}
		if bad := keys.nested(never, in.columns); bad != nil {
			bad.Place = f.Name
			return bad
		}
	}
	others := keys.undeclared(in.columns)
	if len(lacked) == 0 || len(others) == 0 && (!o.stored || len(keys.paths) == 0) {
		return nil
	}
	for _, name := range lacked {
		if near := resembling(name, others); near != "" {
			return &connect.RowError{
				Place: f.Name, Column: name, Cause: "the first rows lack this key, but have one like it", Value: near,
				Fix: `declare the key as the file spells it; or, if that is another key, set the option sparse to "true"`,
			}
		}
	}
	hasParent := func(path string) bool { return in.columns.parents[path] }
	if o.stored || len(lacked) == len(in.columns.schema) && !slices.ContainsFunc(others, hasParent) {
		return &connect.RowError{
			Place: f.Name, Column: lacked[0], Cause: "the first rows lack this key, and have only", Value: strings.Join(keys.paths, ", "),
			Fix: "declare the keys as the file spells them",
		}
	}
	return nil
}

// resembling returns one of some paths that is like a name, or "". In one object, only the keys themselves are compared.
func resembling(name string, paths []string) string {
	parent := name[:strings.LastIndexByte(name, '.')+1]
	var siblings []string
	for _, path := range paths {
		if format.JoinName(path) == format.JoinName(name) {
			return path
		}
		if key, ok := strings.CutPrefix(path, parent); ok && !strings.Contains(key, ".") {
			siblings = append(siblings, key)
		}
	}
	if near := format.Resembling(name[len(parent):], siblings); near != "" {
		return parent + near
	}
	return ""
}

// gatherFirst adds the keys of a file's first rows, however long they are.
func (k *keySet) gatherFirst(f format.File, o readOptions) error {
	in, err := open(f, o, nil)
	if err != nil {
		return err
	}
	_, err = k.listen(in).Skim(nil, func(*table.Table) bool { return false })
	return err
}

// neverSeen reads as much of a file as it takes to tell which of some keys no row has.
func neverSeen(f format.File, o readOptions, names []string) ([]string, error) {
	o.strict = false
	schema := table.Strings(names)
	in, err := open(f, o, schema)
	if err != nil {
		return nil, err
	}
	whole, err := in.Skim(schema, func(*table.Table) bool { return len(in.columns.unseen()) > 0 })
	if !whole {
		return nil, err
	}
	return in.columns.unseen(), nil
}
