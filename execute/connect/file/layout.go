package file

import (
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// AsWritten knows that a part of a folder may have been written with other columns than are declared now.
func (f *opened) AsWritten(req connect.ReadRequest) (_ connect.ReadRequest, err error) {
	in := f.in
	part, isPart := f.stored.Folder.Part(path.Base(f.entry.Real))
	if req.Stored {
		req.Schema = logic.Without(req.Schema, f.stored.Folder.Last.PartitionBy.Names())
	}
	if !isPart || f.stored.Output.Last.Clear && !f.stored.Output.Last.Upsert {
		return req, nil
	}
	layout, recorded := f.stored.Folder.Layout(part)
	switch {
	case recorded && req.Stored:
		req.Schema, req.Options = layout.Schema, layout.Options
	case recorded:
		req.Schema, err = in.declaredIn(f, layout.Schema.Names())
		byName := !slices.ContainsFunc(req.Schema, func(c graph.Column) bool { return layout.Schema.Index(c.Name) < 0 })
		if byName && layout.Options["header"] == "false" { // Only the record says where its columns are.
			req.Schema = slices.Clone(layout.Schema)
		}
		for i, c := range req.Schema {
			if at := layout.Schema.Index(c.Name); at >= 0 && slices.Contains(f.stored.Schema, c) {
				req.Schema[i] = layout.Schema[at] // It is declared with its latest type, which may not be this part's.
			}
		}
	default:
		// With no name in common it may have another separator or no header, and its rows would all be NULL.
		known := func(name string) bool { return in.Req.Schema.Index(name) >= 0 || f.stored.Schema.Index(name) >= 0 }
		if names := writtenNames(f, in.Req.Stored); slices.ContainsFunc(names, known) {
			req.Schema, err = in.declaredIn(f, names)
		}
	}
	return req, err
}

// declaredIn returns the declared columns less those that a part was written without. An input's column
// that the folder has never had stays, for the format to refuse or to match by its own rules.
func (in *input) declaredIn(f *opened, has []string) (graph.Schema, error) {
	var schema graph.Schema
	for _, c := range in.Req.Schema {
		keep := slices.Contains(has, c.Name)
		if !keep && !in.Req.Stored && f.stored.Schema.Index(c.Name) < 0 {
			earlier, err := in.unrecordedNames(f)
			if err != nil {
				return nil, err
			}
			keep = !slices.Contains(earlier, c.Name)
		}
		if keep {
			schema = append(schema, c)
		}
	}
	return schema, nil
}

// writtenNames returns the columns of a part that has no recorded layout, or nil if it does not show them.
func writtenNames(f *opened, stored bool) []string {
	var options map[string]string
	if layouts := f.stored.Folder.Layouts; len(layouts) > 0 {
		options = layouts[0].Options
	} else if stored {
		options = f.Kind.Options
	}
	names, _ := f.Kind.Format.Names(f.Data, options) // If it is damaged, reading it says how.
	return names
}

// unrecordedNames returns the columns of all the parts beside f that have no recorded layout.
func (in *input) unrecordedNames(f *opened) ([]string, error) {
	folder := path.Dir(f.entry.Real)
	if known, ok := in.unrecorded.Load(folder); ok {
		return known.([]string), nil
	}
	files, err := in.dir.List(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	guard := newGuard(in.dir, "")
	for _, name := range files {
		part, isPart := f.stored.Folder.Part(name)
		if _, recorded := f.stored.Folder.Layout(part); !isPart || recorded {
			continue
		}
		other, err := in.openFile(guard, datafile.Entry{Name: path.Join(path.Dir(f.entry.Name), name), Real: path.Join(folder, name)})
		if err != nil {
			return nil, err
		}
		names = append(names, writtenNames(other, false)...)
		other.Close()
	}
	slices.Sort(names)
	names = slices.Compact(names)
	in.unrecorded.Store(folder, names)
	return names, nil
}
