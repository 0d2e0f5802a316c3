package delta

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// structType is a table's schema, or the type of a column that has fields.
type structType struct {
	Type   string  `json:"type"`
	Fields []field `json:"fields"`
}

type field struct {
	Name     string          `json:"name"`
	Type     json.RawMessage `json:"type"` // a name, or an object
	Nullable bool            `json:"nullable"`
	Metadata json.RawMessage `json:"metadata"`
}

// fields returns the table's columns.
func (m *metadata) fields() ([]field, error) {
	var schema structType
	if json.Unmarshal([]byte(m.Schema), &schema) != nil || schema.Type != "struct" {
		return nil, refusal("its schema %w", disk.ErrDamaged)
	}
	return schema.Fields, nil
}

// typeName returns that of a primitive type, and otherwise "struct", "array" or "map".
func (f field) typeName() string {
	var name string
	if json.Unmarshal(f.Type, &name) == nil {
		return strings.ReplaceAll(name, " ", "")
	}
	var nested structType
	_ = json.Unmarshal(f.Type, &nested) // A type with no name is none that we know.
	return nested.Type
}

// natural returns our type for a field's values, or string and false if none holds them.
func (f field) natural() (_ graph.Type, ok bool) {
	var precision, scale int
	switch name := f.typeName(); name {
	case "boolean":
		return graph.Bool(), true
	case "byte", "short", "integer", "long":
		return graph.Int64(), true
	case "float", "double":
		return graph.Float64(), true
	case "date":
		return graph.Date(), true
	case "timestamp", "timestamp_ntz":
		return graph.Timestamp(), true
	case "string", "binary", "void":
		return graph.String(), true
	default:
		_, err := fmt.Sscanf(name, "decimal(%d,%d)", &precision, &scale)
		if err != nil || precision < 1 || precision > value.MaxWidePrecision || scale < 0 || scale > precision {
			return graph.String(), false
		}
		return graph.Decimal(precision, scale), true
	}
}

// fieldOf returns the field as which a column is written.
func fieldOf(c graph.Column) field {
	name := c.Type.String()
	switch c.Type {
	case graph.Bool():
		name = "boolean"
	case graph.Int64():
		name = "long"
	case graph.Float64():
		name = "double"
	}
	return field{Name: c.Name, Type: []byte(strconv.Quote(name)), Nullable: true, Metadata: []byte("{}")}
}

// flatten returns some fields, each followed by those inside it under dotted names. Of two with one name, the less deep comes first.
func flatten(fields []field) []field {
	all := slices.Clone(fields)
	for i := 0; i < len(all); i++ {
		var nested structType
		if json.Unmarshal(all[i].Type, &nested) != nil {
			continue
		}
		for _, inner := range nested.Fields {
			inner.Name = all[i].Name + "." + inner.Name
			all = append(all, inner)
		}
	}
	return all
}

// find returns the first field of a name.
func find(fields []field, name string) (field, bool) {
	at := slices.IndexFunc(fields, func(f field) bool { return f.Name == name })
	if at < 0 {
		return field{}, false
	}
	return fields[at], true
}

// replacing returns the fields of a table whose rows give way to some with other columns.
// One that is unchanged keeps its rules and comments.
func replacing(old []field, columns graph.Schema) (fields []field) {
	for _, c := range columns {
		f := fieldOf(c)
		if was, known := find(old, c.Name); known && was.typeName() == f.typeName() {
			f = was
		}
		fields = append(fields, f)
	}
	return fields
}

// extending returns those of a table that keeps its rows, and gains some with other columns.
func extending(old []field, columns graph.Schema) ([]field, error) {
	for _, was := range old {
		if !was.Nullable && columns.Index(was.Name) < 0 {
			return nil, refusal("its column %q cannot be NULL, and the output lacks it: add it", was.Name)
		}
	}
	fields := slices.Clone(old)
	for _, c := range columns {
		f := fieldOf(c)
		was, known := find(old, c.Name)
		if !known {
			fields = append(fields, f)
		} else if was.typeName() != f.typeName() {
			const cause = "its column %q is %s, and the output's would be %s: CAST it, or replace or replay the output"
			return nil, refusal(cause, c.Name, was.typeName(), f.typeName())
		}
	}
	return fields, nil
}

// encodeSchema fails if other programs could not tell two of the fields apart.
func encodeSchema(fields []field) (string, error) {
	seen := map[string]string{}
	for _, f := range fields {
		folded := strings.ToLower(f.Name)
		if other, twice := seen[folded]; twice {
			return "", refusal("the columns %q and %q differ only in case, which Delta ignores: rename one", other, f.Name)
		}
		seen[folded] = f.Name
	}
	text, err := json.Marshal(structType{Type: "struct", Fields: fields})
	return string(text), err
}

// Infer returns the columns of a table that an input can declare. It refuses one that has a label.
func (ts *Tables) Infer(ctx context.Context, uri string) (schema graph.Schema, _ error) {
	v, err := ts.open(ctx, connect.ReadRequest{URI: uri})
	if err != nil {
		return nil, err
	}
	defer v.Close()
	if !v.exists() {
		return nil, errNoTable(uri)
	}
	for _, f := range v.fields {
		if t, ok := f.natural(); ok && schema.Index(f.Name) < 0 {
			schema = append(schema, graph.Column{Name: f.Name, Type: t})
		}
	}
	return schema, nil
}
