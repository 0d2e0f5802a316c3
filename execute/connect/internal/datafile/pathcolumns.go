package datafile

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// This file has the columns that a file's path gives: those of folders named key=value, and the option file_column.

// hiveNull is the value in the name of the folder for NULL.
const hiveNull = "__HIVE_DEFAULT_PARTITION__"

// IsPartitionFolder reports whether a folder's name is key=value.
func IsPartitionFolder(name string) bool {
	return strings.IndexByte(name, '=') > 0 && name[0] != '.'
}

// folderValue is a folder named key=value.
type folderValue struct {
	key, text string // unescaped
	null      bool
}

// folderValues returns those on the path of a file, the outermost first.
func folderValues(name string) (values []folderValue) {
	if !strings.Contains(name, "=") {
		return nil
	}
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		if IsPartitionFolder(folder) {
			key, text, _ := strings.Cut(folder, "=")
			values = append(values, folderValue{key: unescapeFolder(key), text: unescapeFolder(text), null: text == hiveNull})
		}
	}
	return values
}

// unescapeFolder undoes each %XX. Unlike in a URL, any other percent sign is text.
func unescapeFolder(text string) string {
	var plain []byte
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '%' && i+2 < len(text) {
			if n, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, i = byte(n), i+2
			}
		}
		plain = append(plain, c)
	}
	return string(plain)
}

// LeafOf returns the subfolder for some values of the columns by which an output is partitioned.
func LeafOf(columns graph.Schema, values []value.Scalar) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		text := hiveNull
		if !values[i].Null {
			text = value.Format(values[i], value.Type(c.Type))
			text = escapeFolder(text, text == hiveNull || strings.EqualFold(text, "null"))
		}
		names[i] = escapeFolder(c.Name, dataset.Hidden(c.Name)) + "=" + text
	}
	return strings.Join(names, "/")
}

// escapeFolder writes as %XX each byte that a file system, a glob or an engine could take for more than text, and the first if asked to.
func escapeFolder(text string, first bool) string {
	var escaped []byte
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		last := i+size == len(text)
		plain := unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.' && !last
		if plain && (i > 0 || !first) {
			escaped = append(escaped, text[i:i+size]...)
		} else {
			for _, c := range []byte(text[i : i+size]) {
				escaped = fmt.Appendf(escaped, "%%%02X", c)
			}
		}
		i += size
	}
	return string(escaped)
}

// LeafValue returns that of a column by which one of our own outputs is partitioned, exactly as it was written.
func LeafValue(e Entry, c graph.Column) (value.Scalar, error) {
	v, found := PathRules{strict: true}.folderOf(c.Name, folderValues(e.Real))
	if found && v.null {
		return value.Scalar{Null: true}, nil
	}
	read, err := value.Parse([]byte(v.text), value.Type(c.Type))
	if !found || err != nil {
		return read, &connect.RowError{
			Place: e.Name, Column: c.Name, Value: v.text, Cause: fmt.Sprintf("its folders have no name that gives it as %s", c.Type),
			Fix: "declare the column as it was written, and leave the folders as they were",
		}
	}
	return read, nil
}

// PathRules is how an input's options say that paths are read.
type PathRules struct {
	FileColumn string
	strict     bool
	spelling   cell.Spelling
}

// takePathRules takes the option file_column, and looks at those that the format takes too.
func takePathRules(in *option.Parser, req connect.ReadRequest) PathRules {
	shared := option.NewParser(req.Options) // The format refuses their bad values.
	r := PathRules{strict: shared.Bool("strict", false)}
	r.spelling = cell.FromOptions(shared, r.strict)
	name, given := in.Text("file_column")
	if given && (name == "" || req.Schema != nil && !slices.Contains(req.Schema, graph.Column{Name: name, Type: graph.String()})) {
		in.Refuse("file_column", "a declared column of the type string")
	}
	r.FileColumn = name
	return r
}

// folderOf returns the innermost of some folders that has a column's name: the very one, or unless strict, in another case.
func (r PathRules) folderOf(column string, values []folderValue) (folderValue, bool) {
	for _, exact := range [...]bool{true, r.strict} {
		for _, v := range slices.Backward(values) {
			if v.key == column || !exact && strings.EqualFold(v.key, column) {
				return v, true
			}
		}
	}
	return folderValue{}, false
}

// Supplied returns those of some columns that the folders on a file's path have values for.
func (r PathRules) Supplied(name string, columns graph.Schema) (names []string) {
	values := folderValues(name)
	for _, c := range columns {
		if _, found := r.folderOf(c.Name, values); found {
			names = append(names, c.Name)
		}
	}
	return names
}

// value returns that of a column which a file lacks. It is NULL unless the path gives one.
func (r PathRules) value(name string, c graph.Column) (value.Scalar, error) {
	v, found := r.folderOf(c.Name, folderValues(name))
	switch {
	case c.Name == r.FileColumn:
		return value.Scalar{Text: name}, nil
	case !found || v.null:
		return value.Scalar{Null: true}, nil
	case c.Type == graph.String():
		return value.Scalar{Text: v.text}, nil
	}
	read, problem := r.spelling.Read([]byte(v.text), value.Type(c.Type))
	if problem != cell.None {
		cause, fix := problem.Explain(value.Type(c.Type))
		if problem.Foreign() {
			fix = "rename the folder, or declare the column as string"
		}
		return read, &connect.RowError{Place: name, Column: c.Name, Cause: "in its folder's name: " + cause, Value: v.text, Fix: fix}
	}
	return read, nil
}

// Columns proposes one for each key of the folders on some files' paths.
func (r PathRules) Columns(names []string) (schema graph.Schema) {
	var guesses []cell.Guess
	for _, name := range names {
		for _, v := range folderValues(name) {
			at := schema.Index(v.key)
			if at < 0 {
				at = len(schema)
				schema, guesses = append(schema, graph.Column{Name: v.key}), append(guesses, cell.Guess{})
			}
			if !v.null {
				r.spelling.Narrow(&guesses[at], []byte(v.text), cell.Any, false)
			}
			schema[at].Type = graph.Type(guesses[at].Type())
		}
	}
	return schema
}
