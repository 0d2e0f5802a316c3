package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const byteOrderMark = "\ufeff"

type writeOptions struct {
	separator         byte
	header, bom, safe bool
}

func parseWriteOptions(in *option.Parser, readBack bool) (writeOptions, error) {
	o := writeOptions{
		separator: cmp.Or(takeSeparator(in), ','),
		header:    in.Bool("header", true),
		bom:       in.Bool("bom", false),
		safe:      in.Bool("spreadsheet_safe", false),
	}
	err := in.Err("writing CSV")
	if err == nil && readBack && o.safe {
		err = errors.New("the option spreadsheet_safe changes text, so no job may read this output: write a second output for spreadsheets")
	}
	return o, err
}

// CheckWrite implements [format.Format].
func (Format) CheckWrite(options map[string]string, readBack bool) error {
	_, err := parseWriteOptions(option.NewParser(options), readBack)
	return err
}

// Encoding implements [format.Format].
func (Format) Encoding(options map[string]string) (direct.Encoding, error) {
	o, err := parseWriteOptions(option.NewParser(options), false)
	if err == nil && (!o.header || o.bom || o.safe) {
		err = direct.Refusal("it has one of the options header, bom and spreadsheet_safe")
	}
	return direct.Encoding{
		Format: direct.CSV, Separator: string(rune(o.separator)), LongestText: textfile.MaxCell, LongestLine: textfile.MaxRecord,
	}, err
}

// Write implements [format.Format].
func (Format) Write(w io.Writer, c format.Compression, schema graph.Schema, options map[string]string, writers int) (format.Writer, error) {
	o, err := parseWriteOptions(option.NewParser(options), false)
	if err := cmp.Or(err, textfile.CheckSchema(schema)); err != nil {
		return nil, err
	}
	e := newEncoder(o)
	if len(schema) == 0 {
		return nil, errors.New("a CSV file needs at least one column")
	}
	var header []byte
	if e.bom {
		header = append(header, byteOrderMark...)
	}
	if e.header {
		for _, column := range schema {
			header = append(e.text(header, []byte(column.Name)), e.separator)
		}
		header[len(header)-1] = '\n'
	}
	if len(header) > textfile.HeadSize {
		return nil, fmt.Errorf("the header is longer than the limit of %d MiB: shorten the columns' names", textfile.HeadSize>>20)
	}
	return textfile.NewWriter(w, c, header, writers, e.row)
}

type encoder struct {
	writeOptions
	special [256]bool // the bytes that call for quotes
}

func newEncoder(o writeOptions) *encoder {
	e := &encoder{writeOptions: o}
	e.special[o.separator] = true
	// The control bytes of other formats' signatures too, or a file could start with one.
	for _, c := range []byte("\"\r\n\x00\x03\x15") {
		e.special[c] = true
	}
	if o.safe { // A spreadsheet may take any of these for the separator.
		e.special[','], e.special[';'], e.special['\t'] = true, true, true
	}
	return e
}

func (e *encoder) row(dst []byte, b *vec.Batch, row int) []byte {
	for _, c := range b.Cols {
		if c.Type.Kind() == value.String && !c.IsNull(row) {
			dst = e.text(dst, c.Text(row))
		} else {
			dst = c.Format(dst, row)
		}
		dst = append(dst, e.separator)
	}
	dst[len(dst)-1] = '\n'
	return dst
}

func (e *encoder) text(dst, text []byte) []byte {
	formula := e.safe && isFormula(text)
	if !formula && !e.needsQuotes(text) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	if formula {
		dst = append(dst, '\'')
	}
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
}

// needsQuotes also guards what a forgiving reader would drop: spaces at the ends, and a byte-order mark.
// Spark's SQL has the same rule, in sqlgen.
func (e *encoder) needsQuotes(text []byte) bool {
	if len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ' ||
		text[0] == byteOrderMark[0] && bytes.HasPrefix(text, []byte(byteOrderMark)) {
		return true
	}
	for _, c := range text {
		if e.special[c] {
			return true
		}
	}
	return false
}

// isFormula reports whether a spreadsheet could take text for a formula.
func isFormula(text []byte) bool {
	switch r, _ := utf8.DecodeRune(bytes.TrimLeft(text, " \u00a0\u3000\x00"+byteOrderMark)); r {
	case '=', '+', '-', '@', '\t', '\r', '\n', '＝', '＋', '－', '＠':
		return true
	}
	return false
}
