package jsonl

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// keySet is keys in the order in which they first came, until it is full.
type keySet struct {
	names []string
	has   map[string]bool
	size  int
}

func (k *keySet) full() bool { return len(k.names) > textfile.MaxColumns || k.size > textfile.HeadSize }

// listen makes l, which must declare no column, add the keys that it scans to the set.
func (k *keySet) listen(l table.Layout) table.Layout {
	k.has = map[string]bool{}
	none := newColumns(nil, false)
	l.NewScanner = func() table.Scanner {
		return &scanner{columns: none, onKey: func(name []byte) {
			if !k.has[string(name)] && !k.full() && utf8.Valid(name) {
				k.names, k.has[string(name)] = append(k.names, string(name)), true
				k.size += len(name)
			}
		}}
	}
	return l
}

// allKeys returns the keys of the whole file, but for the empty one, which cannot name a column.
func allKeys(f format.File, o readOptions) ([]string, error) {
	l, err := open(f, o, nil)
	if err != nil {
		return nil, err
	}
	var keys keySet
	err = keys.listen(l).Walk(nil, func(*table.Table) error {
		if keys.full() {
			return fmt.Errorf("%s: more keys than the limit of %d, or of %d MiB in all: declare the ones that you need", f.Name, textfile.MaxColumns, textfile.HeadSize>>20)
		}
		return nil
	})
	names := slices.DeleteFunc(keys.names, func(name string) bool { return name == "" })
	if err == nil && len(names) == 0 {
		err = fmt.Errorf("%s: no object has a key, so there is no column to infer", f.Name)
	}
	return names, err
}

// checkKeys guards against a wrong name, which would give a column of NULLs. A
// declared key may be absent from the file's head, unless all are or a key that
// is not declared resembles it.
func checkKeys(l table.Layout, o readOptions, schema graph.Schema) error {
	var keys keySet
	lacks := func(c graph.Column) bool { return !keys.has[c.Name] }
	keys.listen(l).Sample(func(*table.Table) bool { return slices.ContainsFunc(schema, lacks) })
	if keys.full() {
		return nil // What is absent is not known.
	}
	declared := newColumns(schema, false).index
	others := slices.DeleteFunc(slices.Clone(keys.names), func(name string) bool {
		_, ok := declared[name]
		return ok || name == ""
	})
	for _, c := range schema {
		if !lacks(c) || len(others) == 0 && (!o.stored || len(keys.names) == 0) {
			continue
		}
		err := &connect.RowError{
			Place: l.Source.Name, Column: c.Name,
			Fix: `declare the key as the file spells it, or set the option sparse to "true" if it may be absent`,
		}
		err.Value = resembling(c.Name, others)
		if err.Value != "" {
			err.Cause = "the first rows lack this key, but have one like it"
			return err
		}
		if o.stored || !slices.ContainsFunc(schema, func(c graph.Column) bool { return !lacks(c) }) {
			err.Cause, err.Value = "the first rows lack this key, and have only", strings.Join(keys.names, ", ")
			return err
		}
	}
	return nil
}

func resembling(name string, others []string) string {
	for _, other := range others {
		if strings.EqualFold(strings.TrimSpace(other), name) {
			return other
		}
	}
	if len(name) < 4 { // Any two short names are a letter or two apart.
		return ""
	}
	return suggest.Nearest(name, others)
}
