package csv

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

type readOptions struct {
	dialect        // with no separator, if that is to be found
	strict         bool
	guessPadding   bool
	header         bool
	headerLine     int // or 0, to find it
	skipBlank      bool
	labelled       bool // some columns are, so their cells must settle no guess about the rows
	guessBlank     bool
	totalRow       rowRule
	repeatedHeader rowRule
	footerLines    int
	sparse         bool
	stored         bool // it is exactly what was written
	encoding       textfile.Encoding
	spelling       cell.Spelling
	chunkSize      int
}

const mostFooterLines = 1000

// rowRule is what to do with a row that looks like something else. The zero rule makes it a bad row.
type rowRule string

const (
	skipRow rowRule = "skip"
	keepRow rowRule = "keep"
)

func takeRowRule(in *option.Parser, name string, strict bool) rowRule {
	rule := rowRule(in.Choice(name, string(skipRow), string(keepRow)))
	if rule == "" && strict {
		return keepRow
	}
	return rule
}

// optionsOf returns those of a request.
func optionsOf(req connect.ReadRequest) (readOptions, error) {
	if req.Stored {
		return parseStoredOptions(req.Options)
	}
	o, err := parseReadOptions(req.Options)
	o.labelled = len(req.Labelled) > 0
	return o, err
}

func parseReadOptions(given map[string]string) (readOptions, error) {
	in := option.NewParser(given)
	o := readOptions{strict: in.Bool("strict", false), header: in.Bool("header", true), chunkSize: textfile.TakeChunkSize(in)}
	o.separator = takeSeparator(in)
	o.quotes = in.Bool("quotes", true)
	o.headerLine = in.Int("header_line", 0, 1, textfile.HeadSize)
	o.encoding = textfile.TakeEncoding(in, !o.strict)
	o.spelling = cell.FromOptions(in, o.strict).WithMarks(in)
	padding, blank := in.Choice("space_after_separator", "skip", "keep"), in.Choice("blank_rows", "skip", "keep")
	o.padded, o.guessPadding = padding == "skip", padding == "" && !o.strict
	o.guessBlank = blank == "" && !o.strict
	o.skipBlank = blank == "skip" || o.guessBlank
	o.totalRow, o.repeatedHeader = takeRowRule(in, "total_row", o.strict), takeRowRule(in, "repeated_header", o.strict)
	o.footerLines = in.Int("footer_lines", 0, 0, mostFooterLines)
	o.sparse = in.Bool("sparse", false)
	o.escape = takeEscape(in, o.dialect)
	o.lenient = !o.strict
	if o.strict {
		o.separator, o.headerLine = cmp.Or(o.separator, ','), cmp.Or(o.headerLine, 1)
	}
	if o.padded && o.separator == ' ' {
		in.Refuse("space_after_separator", `"keep" when the separator is a space`)
	}
	return o, in.Err("reading CSV")
}

// parseStoredOptions returns how to read what was written with the given options.
func parseStoredOptions(given map[string]string) (readOptions, error) {
	in := option.NewParser(given)
	size := textfile.TakeChunkSize(in)
	w, err := parseWriteOptions(in, true)
	return readOptions{
		dialect: dialect{separator: w.separator, quotes: true},
		strict:  true, stored: true, header: w.header, headerLine: 1, totalRow: keepRow, repeatedHeader: keepRow,
		spelling: cell.Exact(), chunkSize: size,
	}, err
}

// takeSeparator returns the option separator, or 0.
func takeSeparator(in *option.Parser) byte {
	text, ok := in.Text("separator")
	switch {
	case !ok:
		return 0
	case text == "tab" || text == `\t`:
		return '\t'
	case len(text) == 1 && canSeparate(text[0]):
		return text[0]
	}
	in.Refuse("separator", `"tab" or one ASCII character that is no part of a number or a time, such as "," or ";"`)
	return 0
}

// takeEscape returns the option escape, or 0 if quotes are only doubled.
func takeEscape(in *option.Parser, d dialect) byte {
	text, ok := in.Text("escape")
	switch {
	case !ok || text == `"`:
	case len(text) != 1 || !canSeparate(text[0]) || text[0] <= ' ' || strings.Contains(usualSeparators, text) || text[0] == d.separator:
		in.Refuse("escape", `one ASCII sign that separates no cells, such as a backslash`)
	case !d.quotes:
		in.Refuse("escape", `left out when the option quotes is "false"`)
	default:
		return text[0]
	}
	return 0
}

func canSeparate(c byte) bool {
	r := rune(c)
	return r > 0 && r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("\"\r\n.+-:", r)
}
