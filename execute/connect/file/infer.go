package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/delta"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/graph"
)

// InferSchema proposes a schema under which a file, a folder or a glob can be read with some input
// options. It reads every file. The path is the operating system's, and is not confined to a root.
// Folders named key=value give columns, if they are the one that is named or lie below it.
//
// It refuses an output that is stored with a label, since a schema is drawn from
// the data. It looks for a file's other hard links only under the folder that it starts from.
func InferSchema(path string, options map[string]string) (graph.Schema, error) {
	root, uri, single, err := locate(path)
	if err != nil {
		return nil, err
	}
	if delta.Chosen(options) {
		return New(root).tables().Infer(context.Background(), uri)
	}
	in, err := New(root).input(connect.ReadRequest{URI: uri, Options: options})
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if single != nil {
		in.listing = listing{Found: datafile.Found{Files: []datafile.Entry{*single}}, guard: newGuard(in.dir, "")}
	} else if in.listing, err = list(context.Background(), in.dir, uri); err != nil {
		return nil, err
	}
	if len(in.listing.Files) == 0 {
		return nil, datafile.NoMatch(path)
	}
	var all union
	for _, e := range in.listing.Files {
		if err := in.infer(e, &all); err != nil {
			return nil, err
		}
	}
	return all.schema(in)
}

// locate parts a path into a folder that exists, and a URI under that. If the path is a file's, it returns that too.
func locate(path string) (root, uri string, single *datafile.Entry, err error) {
	root = filepath.Clean(path)
	info, err := os.Stat(root)
	for errors.Is(err, os.ErrNotExist) && datafile.IsPattern(filepath.ToSlash(root)) {
		root, uri = filepath.Dir(root), filepath.Base(root)+"/"+uri
		info, err = os.Stat(root)
	}
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err == nil {
		root, err = filepath.Abs(root)
	}
	switch name := filepath.Base(root); {
	case err != nil:
		return "", "", nil, err
	case info.Mode().IsRegular() && uri == "":
		single = &datafile.Entry{Name: filepath.Base(path), Real: name, Alone: true} // If it is a link, its own name tells the format.
		root, uri = filepath.Dir(root), quoteGlob(single.Name)
	case !info.IsDir():
		return "", "", nil, fmt.Errorf("%q is neither a plain file nor a folder", path)
	case datafile.IsPartitionFolder(name):
		root, uri = filepath.Dir(root), quoteGlob(name)+"/"+strings.TrimSuffix(uri, "/")
	default:
		uri = "./" + strings.TrimSuffix(uri, "/")
	}
	if dataset.Reserved(filepath.Base(root)) {
		return "", "", nil, fmt.Errorf("%q is one of pipeplan's own files", path)
	}
	return root, uri, single, nil
}

func quoteGlob(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(name)
}

func (in *input) infer(e datafile.Entry, all *union) error {
	stored, err := in.listing.guard.Open(e.Real)
	if err != nil {
		return err
	}
	stored.Close()
	if !stored.Label.IsZero() {
		const cause = "%q is stored with the label %q, so it is not read: take its schema from the pipeline that wrote it"
		return fmt.Errorf(cause, e.Name, stored.Label)
	}
	f, err := in.openFile(in.listing.guard, e)
	if err != nil {
		return err
	}
	defer f.Close()
	inferred, err := f.Kind.Format.Infer(f.Data, f.Kind.Options)
	if in.IsEmptyPart(f.File, err) {
		return nil
	} else if err != nil {
		return err
	}
	return all.add(f, inferred)
}

// union is the columns of several files, in the order in which they first came.
type union struct {
	columns []*inferredColumn
	files   []*opened
	has     []graph.Schema // by file
}

type inferredColumn struct {
	graph.Column
	typedBy *opened // the first file in which it has a value
}

func (u *union) add(f *opened, inferred format.Inferred) error {
	var has graph.Schema
	for _, c := range inferred.Schema {
		known := u.find(c.Name, f, inferred.Schema)
		if known == nil {
			known = &inferredColumn{Column: c}
			u.columns = append(u.columns, known)
		}
		has = append(has, known.Column)
		switch {
		case slices.Contains(inferred.Empty, c.Name):
		case known.typedBy == nil:
			known.Type, known.typedBy = c.Type, f
		case known.Type != c.Type:
			wider, ok := widerType(known.Type, c.Type)
			if !ok && (f.Kind.Columnar() || known.typedBy.Kind.Columnar()) {
				const cause = "column %q is %s in %q and %s in %q, and no type reads both: give them an input each"
				return fmt.Errorf(cause, c.Name, known.Type, known.typedBy.entry.Name, c.Type, f.entry.Name)
			}
			known.Type = wider
		}
	}
	u.files, u.has = append(u.files, f), append(u.has, has)
	return nil
}

// find returns the known column that reading would take one of a file's own for, or nil.
func (u *union) find(name string, f *opened, own graph.Schema) *inferredColumn {
	at := slices.IndexFunc(u.columns, func(c *inferredColumn) bool { return c.Name == name })
	if at < 0 && !f.Kind.Keyed() && f.Kind.Options["strict"] != "true" {
		at = slices.IndexFunc(u.columns, func(c *inferredColumn) bool {
			return own.Index(c.Name) < 0 && format.JoinName(c.Name) == format.JoinName(name)
		})
	}
	if at < 0 {
		return nil
	}
	return u.columns[at]
}

// widerType returns a type that reads the values of two others. If there is none it gives string, which reads any text.
func widerType(a, b graph.Type) (_ graph.Type, ok bool) {
	const int64Digits = 19
	whole := func(t graph.Type) int { return cmp.Or(t.Precision(), int64Digits) - t.Scale() }
	are := func(kinds ...graph.Kind) bool {
		return slices.Contains(kinds, a.Kind()) && slices.Contains(kinds, b.Kind())
	}
	switch {
	case are(graph.KindDate, graph.KindTimestamp):
		return graph.Timestamp(), true
	case are(graph.KindInt64, graph.KindDecimal):
		scale := max(a.Scale(), b.Scale())
		return graph.Decimal(max(whole(a), whole(b))+scale, scale), true
	case are(graph.KindInt64, graph.KindDecimal, graph.KindFloat64):
		return graph.Float64(), true
	}
	return graph.String(), false
}

// schema returns the files' own columns, and then those of their paths.
func (u *union) schema(in *input) (graph.Schema, error) {
	schema := graph.Schema{}
	for _, c := range u.columns {
		if c.Name != in.Paths.FileColumn {
			schema = append(schema, c.Column)
		}
	}
	var names []string
	for _, f := range u.files {
		names = append(names, f.entry.Name)
	}
	for _, c := range in.Paths.Columns(names) {
		if !slices.ContainsFunc(schema, func(own graph.Column) bool { return strings.EqualFold(own.Name, c.Name) }) {
			schema = append(schema, c)
		}
	}
	for i, f := range u.files {
		supplied := in.Paths.Supplied(f.entry.Name, schema)
		lacks := func(c graph.Column) bool { return u.has[i].Index(c.Name) < 0 && !slices.Contains(supplied, c.Name) }
		if at := slices.IndexFunc(schema, lacks); at >= 0 && !f.Kind.Keyed() && in.Req.Options["sparse"] != "true" {
			const cause = `%q lacks the column %q, which others have: set the option sparse to "true"`
			return nil, fmt.Errorf(cause, f.entry.Name, schema[at].Name)
		}
	}
	if in.Paths.FileColumn != "" {
		schema = append(schema, graph.Column{Name: in.Paths.FileColumn, Type: graph.String()})
	}
	return schema, nil
}
