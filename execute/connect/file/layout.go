package file

import (
	"path"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// asWritten returns the input's request with one file's options. A part of a folder may have been written
// with other columns than are declared now, and the request then has those.
func (in *input) asWritten(f *opened) (req connect.ReadRequest, err error) {
	req = in.req
	req.Options = f.kind.options
	part, isPart := f.Folder.Part(path.Base(f.entry.real))
	if req.Stored {
		req.Schema = logic.Without(req.Schema, f.Folder.Last.PartitionBy.Names())
	}
	if !isPart || f.Output.Last.Clear && !f.Output.Last.Upsert {
		return req, nil
	}
	layout, recorded := f.Folder.Layout(part)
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
			if at := layout.Schema.Index(c.Name); at >= 0 && slices.Contains(f.Schema, c) {
				req.Schema[i] = layout.Schema[at] // It is declared with its latest type, which may not be this part's.
			}
		}
	default:
		// With no name in common it may have another separator or no header, and its rows would all be NULL.
		known := func(name string) bool { return in.req.Schema.Index(name) >= 0 || f.Schema.Index(name) >= 0 }
		if names := writtenNames(f, in.req.Stored); slices.ContainsFunc(names, known) {
			req.Schema, err = in.declaredIn(f, names)
		}
	}
	return req, err
}

// declaredIn returns the declared columns less those that a part was written without. An input's column
// that the folder has never had stays, for the format to refuse or to match by its own rules.
func (in *input) declaredIn(f *opened, has []string) (graph.Schema, error) {
	var schema graph.Schema
	for _, c := range in.req.Schema {
		keep := slices.Contains(has, c.Name)
		if !keep && !in.req.Stored && f.Schema.Index(c.Name) < 0 {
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
	if layouts := f.Folder.Layouts; len(layouts) > 0 {
		options = layouts[0].Options
	} else if stored {
		options = f.kind.options
	}
	names, _ := f.kind.format.Names(f.data, options) // If it is damaged, reading it says how.
	return names
}

// unrecordedNames returns the columns of all the parts beside f that have no recorded layout.
func (in *input) unrecordedNames(f *opened) ([]string, error) {
	folder := path.Dir(f.entry.real)
	if known, ok := in.unrecorded.Load(folder); ok {
		return known.([]string), nil
	}
	files, err := in.dir.List(folder)
	if err != nil {
		return nil, err
	}
	var names []string
	guard := dataset.NewGuard(in.dir)
	for _, name := range files {
		part, isPart := f.Folder.Part(name)
		if _, recorded := f.Folder.Layout(part); !isPart || recorded {
			continue
		}
		other, err := in.openFile(guard, entry{name: path.Join(path.Dir(f.entry.name), name), real: path.Join(folder, name)})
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
