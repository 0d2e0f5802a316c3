package parquet

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// binding says how a declared column is got from a file.
type binding struct {
	graph.Column
	field   *field
	convert conversion
	zoned   bool // its times are moved by the option zone
}

// finder finds fields by name: the very one, or unless strict, one in another case, or at last with other signs between its words.
type finder struct {
	fields []field
	folds  []func(string) string
	byName []map[string][]*field // for each fold, once it is needed
}

func newFinder(fields []field, strict bool) *finder {
	folds := []func(string) string{func(name string) string { return name }, strings.ToLower, format.JoinName}
	if strict {
		folds = folds[:1]
	}
	return &finder{fields: fields, folds: folds}
}

// find returns the fields that a name could mean: of those that match best, the least deep.
func (x *finder) find(name string) []*field {
	for i, fold := range x.folds {
		if i == len(x.byName) {
			x.byName = append(x.byName, x.index(fold))
		}
		if found := x.byName[i][fold(name)]; len(found) > 0 {
			return found
		}
	}
	return nil
}

func (x *finder) index(fold func(string) string) map[string][]*field {
	byName := map[string][]*field{}
	for i := range x.fields {
		f := &x.fields[i]
		name := fold(f.name)
		switch known := byName[name]; {
		case len(known) == 0 || f.depth < known[0].depth:
			byName[name] = []*field{f}
		case f.depth == known[0].depth:
			byName[name] = append(known, f)
		}
	}
	return byName
}

// bind finds each declared column among the fields.
func (m *footer) bind(fields []field, declared graph.Schema, o readOptions) (map[string]binding, error) {
	names := newFinder(fields, o.strict)
	bindings, taken := map[string]binding{}, map[*field]string{}
	for _, c := range declared {
		found := names.find(c.Name)
		if len(found) == 0 {
			return nil, missing(c.Name, fields, o)
		}
		f := found[0]
		if len(found) > 1 {
			const cause = "column %q could be the file's %q or its %q: declare a name that only one column has"
			return nil, fmt.Errorf(cause, c.Name, f.name, found[1].name)
		}
		if other, ok := taken[f]; ok {
			return nil, fmt.Errorf("columns %q and %q could both be the file's %q: declare only one of them", other, c.Name, f.name)
		}
		taken[f] = c.Name
		convert, ok := conversionOf(f, value.Type(c.Type), o.strict)
		if !ok && m.allNull(f) { // Its writer had no value to take a type from.
			f = new(*f)
			f.meaning = nothing
			convert, ok = conversionOf(f, value.Type(c.Type), o.strict)
		}
		if !ok {
			return nil, mismatch(c, f, fields)
		}
		b := binding{Column: c, field: f, convert: convert}
		b.zoned = o.zone.Given() && c.Type == graph.Timestamp() && (f.local || f.meaning == date)
		if b.zoned {
			b.convert = inZone(convert, o.zone)
		}
		bindings[c.Name] = b
	}
	return bindings, nil
}

// allNull reports whether the footer counts as many NULLs in a field as the file has rows.
func (m *footer) allNull(f *field) bool {
	if !f.readable() {
		return false
	}
	hasValues := func(g rowGroup) bool {
		return f.leaf >= len(g.Chunks) || g.Chunks[f.leaf].Meta == nil || g.Chunks[f.leaf].Meta.Statistics.Nulls != g.Rows
	}
	return !slices.ContainsFunc(m.Groups, hasValues)
}

// Lacks implements [format.Format].
func (Format) Lacks(f format.File, req connect.ReadRequest, supplied []string) (lacked []string, err error) {
	o, err := optionsOf(req)
	if err != nil {
		return nil, err
	}
	_, fields, err := open(f)
	if err != nil {
		return nil, err
	}
	names := newFinder(fields, o.strict)
	for _, c := range req.Schema {
		switch {
		case len(names.find(c.Name)) > 0:
		case slices.Contains(supplied, c.Name):
			lacked = append(lacked, c.Name)
		case o.sparse:
			lacked = append(lacked, c.Name)
			format.Note(req, f.Name, format.Absent(c.Name))
		}
	}
	return lacked, nil
}

func namesOf(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

func missing(name string, fields []field, o readOptions) error {
	const most = 20
	names := namesOf(fields)
	if path := format.Nested(name, names); path != "" {
		return fmt.Errorf("no column %q, but a struct has it: declare it as %q, and rename it in a select", name, path)
	}
	readable := namesOf(slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return !f.readable() }))
	if nearest := suggest.Nearest(name, readable); nearest != "" {
		return fmt.Errorf("no column %q: did you mean %q?", name, nearest)
	}
	has := fmt.Sprintf("%q", names)
	if len(names) > most {
		has = fmt.Sprintf("%q and %d more", names[:most], len(names)-most)
	}
	if !o.stored {
		has += `; if only some files have it, set the option sparse to "true"`
	}
	return fmt.Errorf("no column %q: the file has %s", name, has)
}

func mismatch(c graph.Column, f *field, fields []field) error {
	inside := slices.IndexFunc(fields, func(other field) bool { return strings.HasPrefix(other.name, f.name+".") && other.readable() })
	switch {
	case f.meaning == structure && inside >= 0:
		return fmt.Errorf("column %q is a struct: declare its fields, as in %q", c.Name, fields[inside].name)
	case f.meaning == nested || f.meaning == structure:
		return fmt.Errorf("column %q is a list or a map, or holds only those, which cannot be read: leave it out of the schema", c.Name)
	case f.meaning == unsupported:
		return fmt.Errorf("column %q is %s, which cannot be read: leave it out of the schema", c.Name, f.describe())
	}
	const advice = "column %q is %s, which cannot be read as %s: declare it as %s, and CAST it in a later step"
	return fmt.Errorf(advice, c.Name, f.describe(), c.Type, f.holder())
}

// holder returns a type that holds each of f's values.
func (f *field) holder() graph.Type {
	switch {
	case f.meaning == integer && f.isUint64():
		return graph.Decimal(uint64Digits, 0)
	case f.meaning != decimal:
		return f.natural()
	case f.precision <= value.MaxWidePrecision:
		return graph.Decimal(f.precision, f.scale)
	}
	return graph.String()
}
