package csv

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

type readOptions struct {
	dialect      // with no separator, if that is to be found
	strict       bool
	guessPadding bool
	header       bool
	headerLine   int // or 0, to find it
	skipBlank    bool
	totalRow     totalRule
	encoding     textfile.Encoding
	spelling     cell.Spelling
	chunkSize    int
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
	o.skipBlank = blank == "skip" || blank == "" && !o.strict
	o.totalRow = totalRule(in.Choice("total_row", string(skipTotal), string(keepTotal)))
	o.lenient = !o.strict
	if o.strict {
		o.separator, o.headerLine, o.totalRow = cmp.Or(o.separator, ','), cmp.Or(o.headerLine, 1), cmp.Or(o.totalRow, keepTotal)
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
		strict:  true, header: w.header, headerLine: 1, totalRow: keepTotal, spelling: cell.Exact(), chunkSize: size,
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

func canSeparate(c byte) bool {
	r := rune(c)
	return r > 0 && r <= unicode.MaxASCII && !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("\"\r\n.+-:", r)
}
