// Package csv reads CSV as people and spreadsheets save it, and writes it so that
// it comes back exactly. docs/csv.md gives the rules.
package csv

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
)

// Format is CSV.
type Format struct{}

var _ format.Format = Format{}

// CheckRead implements [format.Format].
func (Format) CheckRead(options map[string]string) error {
	_, err := parseReadOptions(options)
	return err
}

// Read implements [format.Format].
func (Format) Read(f format.File, req connect.ReadRequest, position []byte) (connect.Reader, error) {
	o, err := optionsOf(req)
	if err != nil {
		return nil, err
	}
	l, err := open(f, o, req.Schema)
	if err != nil {
		return nil, err
	}
	return l.Read(req, position)
}

// Names implements [format.Format].
func (Format) Names(f format.File, options map[string]string) ([]string, error) {
	o, err := parseStoredOptions(options)
	if err != nil || !o.header {
		return nil, err
	}
	src, err := textfile.Open(f, o.encoding)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	h := newHead(src, o)
	if len(h.text) == 0 {
		return nil, h.noHeader()
	}
	return o.record(h.text, 0).cells, nil
}

// Infer implements [format.Format]. It reads the whole file.
func (Format) Infer(f format.File, options map[string]string) (format.Inferred, error) {
	o, err := parseReadOptions(options)
	if err != nil {
		return format.Inferred{}, err
	}
	src, err := textfile.Open(f, o.encoding)
	if err != nil {
		return format.Inferred{}, err
	}
	names, err := newHead(src, o).guessNames()
	src.Close()
	if err != nil {
		return format.Inferred{}, err
	}
	return table.Infer(names,
		func(schema graph.Schema) (table.Layout, error) { return open(f, o, schema) },
		func([]byte, bool) cell.Kinds { return cell.Any })
}

func open(f format.File, o readOptions, schema graph.Schema) (table.Layout, error) {
	src, err := textfile.Open(f, o.encoding)
	if err != nil {
		return table.Layout{}, err
	}
	s, err := newHead(src, o).locate(schema)
	if err == nil && s.padded && o.guessPadding && o.labelled {
		const cause = "%s: there are spaces after its separators, and a labelled column may not settle whether they are part of the cells"
		err = fmt.Errorf(cause+`; set the option space_after_separator to "skip" or "keep"`, f.Name)
	}
	if err != nil {
		src.Close()
		return table.Layout{}, err
	}
	src.Guesses = append(src.Guesses, s.guesses...)
	l := table.Layout{
		Source: src, First: s.first, ChunkSize: o.chunkSize, Cut: s.cut,
		Spelling: o.spelling, PointUsual: s.separator == ',',
	}
	l.NewScanner = func() table.Scanner { return &scanner{shape: s, layout: &l} }
	l.LastNotes = func() []string {
		if s.skippedTotal.Load() {
			return []string{"a last row was taken to be a total, and was left out"}
		}
		return nil
	}
	if !o.stored {
		l.Blank = func(text []byte) bool { return s.skipBlank && s.isBlank(text) }
		l.Tail = table.Tail{Checked: true, Footer: o.footerLines, Advice: s.footerAdvice}
	}
	return l, nil
}
