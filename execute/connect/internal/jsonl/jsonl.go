// Package jsonl reads and writes JSON Lines: one object on each line, with a key for each
// column. It reads an array of objects, or a run of them, too. docs/json-lines.md gives the rules.
package jsonl

import (
	"bytes"
	"slices"
	"strings"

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

func optionsOf(req connect.ReadRequest) (readOptions, error) {
	if req.Stored {
		return parseStoredOptions(req.Options)
	}
	return parseReadOptions(req.Options)
}

// Read implements [format.Format].
func (Format) Read(f format.File, req connect.ReadRequest, position []byte) (connect.Reader, error) {
	o, err := optionsOf(req)
	if err != nil {
		return nil, err
	}
	in, err := open(f, o, req.Schema)
	if err != nil {
		return nil, err
	}
	if !o.sparse && position == nil {
		if err := in.checkKeys(f, o); err != nil {
			in.Source.Close()
			return nil, err
		}
	}
	if !in.empty {
		in.LastNotes = in.columns.notes
	}
	return in.Read(req, position)
}

// Lacks implements [format.Format]. It goes by the file's head, and leaves it to reading to give NULL for other keys that are absent.
func (Format) Lacks(f format.File, req connect.ReadRequest, supplied []string) ([]string, error) {
	o, err := optionsOf(req)
	if err != nil || len(supplied) == 0 {
		return nil, err
	}
	o.strict = false
	in, err := open(f, o, table.Strings(supplied))
	if err != nil {
		return nil, err
	}
	defer in.Source.Close()
	mayHave := func(name string) bool {
		return bytes.Contains(in.Source.Head, []byte(name[strings.LastIndexByte(name, '.')+1:]+`"`))
	}
	if slices.ContainsFunc(supplied, mayHave) {
		in.Sample(func(*table.Table) bool { return len(in.columns.unseen()) > 0 })
	}
	return in.columns.unseen(), nil
}

// Names implements [format.Format]. Every row that was written has all the keys.
func (Format) Names(f format.File, options map[string]string) ([]string, error) {
	o, err := parseStoredOptions(options)
	if err != nil {
		return nil, err
	}
	in, err := open(f, o, nil)
	if err != nil {
		return nil, err
	}
	defer in.Source.Close()
	keys := keySet{flat: true}
	keys.listen(in).Sample(func(*table.Table) bool { return false })
	return keys.paths, nil
}

// input is an open file.
type input struct {
	table.Layout
	columns *columns
	framing framing
	empty   bool // it has no object
}

func open(f format.File, o readOptions, schema graph.Schema) (input, error) {
	if err := textfile.CheckSchema(schema); err != nil {
		return input{}, err
	}
	src, err := textfile.Open(f, o.encoding)
	if err != nil {
		return input{}, err
	}
	in := input{columns: newColumns(schema, o.strict), empty: src.Whole && bytes.IndexByte(src.Head, '{') < 0}
	in.columns.supplied = f.Supplied
	if !o.stored {
		in.framing = framingOf(src)
	}
	in.Layout = table.Layout{
		Source: src, First: textfile.Position{Line: 1}, ChunkSize: o.chunkSize, Cut: textfile.LastLine,
		NewScanner: func() table.Scanner { return newScanner(in.columns, in.framing) },
		Spelling:   o.spelling,
	}
	switch {
	case in.framing.freeForm():
		in.Cut, in.Blank = cutObjects, isBlank
	case !o.stored:
		in.Tail.Checked, in.Blank = true, isBlank
	}
	return in, nil
}
