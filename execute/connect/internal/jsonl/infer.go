package jsonl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
)

// Infer implements [format.Format]. It reads the whole file.
func (Format) Infer(f format.File, options map[string]string) (format.Inferred, error) {
	o, err := parseReadOptions(options)
	if err != nil {
		return format.Inferred{}, err
	}
	names, err := allKeys(f, o)
	if err != nil {
		return format.Inferred{}, err
	}
	loose := o
	loose.strict = false // The columns are strings until their types are known.
	layout := func(schema graph.Schema) (table.Layout, error) {
		in, err := open(f, loose, schema)
		return in.Layout, err
	}
	inferred, err := table.Infer(names, layout, kindsOf)
	if err != nil || !o.strict {
		return inferred, err
	}
	return inferred, checkKinds(f, o, inferred.Schema)
}

// kindsOf keeps strings of digits as text.
func kindsOf(text []byte, quoted bool) cell.Kinds {
	switch {
	case !quoted:
		return cell.Bools | cell.Numbers
	case isNonFinite(text):
		return cell.Floats
	}
	return cell.Times
}

// checkKinds fails at a bad row, as where some key has values of several kinds, which strict reading refuses.
func checkKinds(f format.File, o readOptions, schema graph.Schema) error {
	in, err := open(f, o, schema)
	if err != nil {
		return err
	}
	return in.Walk(table.Strings(schema.Names()), func(*table.Table) error { return nil })
}

// allKeys returns the names that a whole file's keys can be declared by: each of the rows' own, and then the paths inside it.
func allKeys(f format.File, o readOptions) ([]string, error) {
	own := keySet{flat: true}
	if err := own.gather(f, o); err != nil {
		return nil, err
	}
	if own.full() {
		const cause = "%s: more keys than the limit of %d, or of %d MiB in all: declare the ones that you need"
		return nil, fmt.Errorf(cause, f.Name, textfile.MaxColumns, textfile.HeadSize>>20)
	}
	var all keySet
	if err := all.gather(f, o); err != nil {
		return nil, err
	}
	var names []string
	for _, name := range own.paths {
		if name == "" {
			continue
		}
		fields := all.inside(name, own.has)
		for _, field := range fields {
			own.has[field] = true
		}
		names = append(append(names, name), fields...)
	}
	if len(names) == 0 {
		return nil, cmp.Or(checkKinds(f, o, nil), fmt.Errorf("%s: %w of keys, so there is no column to infer", f.Name, format.ErrEmpty))
	}
	return names, nil
}

// gather reads a file until the set is full.
func (k *keySet) gather(f format.File, o readOptions) error {
	in, err := open(f, o, nil)
	if err != nil {
		return err
	}
	_, err = k.listen(in).Skim(nil, func(*table.Table) bool { return !k.full() })
	return err
}

// inside returns the paths under a key that lead to no further ones, unless they are so many that it is most likely a map.
func (k *keySet) inside(key string, taken map[string]bool) (leaves []string) {
	const mostFields = 200
	if k.full() || len(k.paths) <= len(taken) {
		return nil
	}
	for _, path := range k.paths {
		if strings.HasPrefix(path, key+".") && !strings.Contains(path, element) && !taken[path] {
			leaves = append(leaves, path)
		}
	}
	if len(leaves) > mostFields {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(leaves), func(path string) bool {
		return slices.ContainsFunc(leaves, func(other string) bool { return strings.HasPrefix(other, path+".") })
	})
}
