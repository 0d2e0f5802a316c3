// Package jsonl reads and writes JSON Lines: one object on each line, with a key
// for each column. docs/json-lines.md gives the rules.
package jsonl

import (
	"bytes"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
)

// Format is JSON Lines.
type Format struct{}

var _ format.Format = Format{}

type readOptions struct {
	strict    bool
	sparse    bool // a declared key need not be in the file's head
	stored    bool // every declared key is in every row
	encoding  textfile.Encoding
	spelling  cell.Spelling
	chunkSize int
}

func parseReadOptions(given map[string]string) (readOptions, error) {
	in := option.NewParser(given)
	o := readOptions{strict: in.Bool("strict", false), sparse: in.Bool("sparse", false), chunkSize: textfile.TakeChunkSize(in)}
	// JSON is Unicode, so bytes that are not are damage, and no sign of another encoding.
	o.encoding, o.spelling = textfile.TakeEncoding(in, false), cell.FromOptions(in, o.strict)
	return o, in.Err("reading JSON Lines")
}

func parseStoredOptions(given map[string]string) (readOptions, error) {
	in := option.NewParser(given)
	o := readOptions{strict: true, stored: true, spelling: cell.Exact(), chunkSize: textfile.TakeChunkSize(in)}
	return o, in.Err("writing JSON Lines")
}

// CheckRead implements [format.Format].
func (Format) CheckRead(options map[string]string) error {
	_, err := parseReadOptions(options)
	return err
}

// Read implements [format.Format].
func (Format) Read(f format.File, req connect.ReadRequest, position []byte) (connect.Reader, error) {
	parse := parseReadOptions
	if req.Stored {
		parse = parseStoredOptions
	}
	o, err := parse(req.Options)
	if err != nil {
		return nil, err
	}
	l, err := open(f, o, req.Schema)
	if err != nil {
		return nil, err
	}
	if !o.sparse {
		if err := checkKeys(l, o, req.Schema); err != nil {
			l.Source.Close()
			return nil, err
		}
	}
	return l.Read(req, position)
}

// Names implements [format.Format]. Every row that was written has all the keys.
func (Format) Names(f format.File, options map[string]string) ([]string, error) {
	o, err := parseStoredOptions(options)
	if err != nil {
		return nil, err
	}
	l, err := open(f, o, nil)
	if err != nil {
		return nil, err
	}
	defer l.Source.Close()
	var keys keySet
	keys.listen(l).Sample(func(*table.Table) bool { return false })
	return keys.names, nil
}

// Infer implements [format.Format]. It reads the whole file.
func (Format) Infer(f format.File, options map[string]string) (graph.Schema, error) {
	o, err := parseReadOptions(options)
	if err != nil {
		return nil, err
	}
	names, err := allKeys(f, o)
	if err != nil {
		return nil, err
	}
	loose := o
	loose.strict = false // The columns are strings until their types are known.
	schema, err := table.Infer(names, func(schema graph.Schema) (table.Layout, error) { return open(f, loose, schema) }, kindsOf)
	if err != nil || !o.strict {
		return schema, err
	}
	return schema, checkKinds(f, o, schema)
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

// checkKinds fails if some key has values of several kinds, which strict reading refuses.
func checkKinds(f format.File, o readOptions, schema graph.Schema) error {
	l, err := open(f, o, schema)
	if err != nil {
		return err
	}
	return l.Walk(table.Strings(schema.Names()), func(*table.Table) error { return nil })
}

func open(f format.File, o readOptions, schema graph.Schema) (table.Layout, error) {
	if err := textfile.CheckSchema(schema); err != nil {
		return table.Layout{}, err
	}
	src, err := textfile.Open(f, o.encoding)
	if err != nil {
		return table.Layout{}, err
	}
	if err := checkLines(src); err != nil {
		src.Close()
		return table.Layout{}, err
	}
	columns := newColumns(schema, o.strict)
	return table.Layout{
		Source: src, First: textfile.Position{Line: 1}, ChunkSize: o.chunkSize, Cut: textfile.LastLine,
		NewScanner: func() table.Scanner { return &scanner{columns: columns} },
		Spelling:   o.spelling,
	}, nil
}

// checkLines refuses JSON that is not in lines, of which every line would be a bad row.
func checkLines(src *textfile.Source) error {
	text := bytes.TrimLeft(src.Head, " \t\r\n")
	end, _ := textfile.LineEnd(text, 0)
	var cause string
	if bytes.HasPrefix(text, []byte{'['}) {
		cause = "the file is a JSON array, not JSON Lines"
	} else if string(bytes.TrimSpace(text[:end])) == "{" {
		cause = "an object is spread over several lines"
	}
	if cause == "" {
		return nil
	}
	line := 1 + textfile.CountLines(src.Head[:len(src.Head)-len(text)])
	return &connect.RowError{Place: textfile.Place(src.Name, line), Cause: cause, Fix: oneALine}
}

const oneALine = "write one whole object on each line, with nothing between them"
