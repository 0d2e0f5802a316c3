package csv

import (
	"bytes"
	"math/bits"

	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// dialect is the grammar of a file.
//
// A quote opens a cell only as its first byte, and elsewhere is text. The cell
// then runs to the next quote that is neither doubled nor escaped.
type dialect struct {
	separator byte
	quotes    bool
	escape    byte // unless 0: inside quotes, a quote or another of itself that follows it is text
	padded    bool // the spaces after a separator are no part of the cell
	lenient   bool // spaces may follow a closing quote
}

// flaw is what is wrong with a cell's quotes.
type flaw uint8

const (
	sound     flaw = iota
	textAfter      // text follows the closing quote
	unclosed
)

// field is where a cell is.
type field struct {
	start, end int  // of its text, inside any quotes
	stop       int  // the offset of the separator or line end that follows
	escaped    bool // its text has doubled quotes, or escapes
	flaw       flaw
}

// field reads the cell at an offset. Here and below, text ends with a line end and has padding.
func (d dialect) field(text []byte, at int, first bool) field {
	if d.padded && !first {
		for text[at] == ' ' {
			at++
		}
	}
	if text[at] != '"' || !d.quotes {
		stop := nextStop(text, at, d.separator)
		return field{start: at, end: stop, stop: stop}
	}
	f := field{start: at + 1}
	f.end, f.escaped = d.closingQuote(text, f.start)
	if f.end >= len(text) {
		return field{start: f.start, end: len(text) - 1, stop: len(text) - 1, flaw: unclosed}
	}
	f.stop = f.end + 1
	if c := text[f.stop]; c != d.separator && c != '\n' && c != '\r' {
		f.stop = nextStop(text, f.stop, d.separator)
		if !d.lenient || len(bytes.TrimLeft(text[f.end+1:f.stop], " ")) > 0 {
			f.flaw = textAfter
		}
	}
	return f
}

// closingQuote returns the offset of the quote that closes a cell, or one beyond the text.
func (d dialect) closingQuote(text []byte, at int) (end int, escaped bool) {
	for {
		end = d.nextMark(text, at)
		switch {
		case end >= len(text):
			return end, escaped
		case d.isPair(text[end], text[end+1]):
			at, escaped = end+2, true
		case text[end] == '"':
			return end, escaped
		default:
			at = end + 1
		}
	}
}

// nextMark is nextQuote, but stops at an escape too.
func (d dialect) nextMark(text []byte, at int) int {
	if d.escape == 0 {
		return nextQuote(text, at)
	}
	for at < len(text) && text[at] != '"' && text[at] != d.escape {
		at++
	}
	return at
}

// isPair reports whether a quote or an escape, and the byte after it, stand for that byte.
func (d dialect) isPair(mark, next byte) bool { return next == '"' || next == mark }

// unescape appends the text of a cell that has doubled quotes or escapes.
func (d dialect) unescape(dst, text []byte) []byte {
	for {
		i := d.nextMark(text, 0)
		if i+1 >= len(text) {
			return append(dst, text...)
		}
		if d.isPair(text[i], text[i+1]) {
			dst, text = append(append(dst, text[:i]...), text[i+1]), text[i+2:]
		} else {
			dst, text = append(dst, text[:i+1]...), text[i+1:]
		}
	}
}

// isBlank reports whether text has only separators and white space.
func (d dialect) isBlank(text []byte) bool {
	for _, c := range text {
		if !d.isFiller(c) {
			return false
		}
	}
	return true
}

func (d dialect) isFiller(c byte) bool {
	return c == d.separator || c == ' ' || c == '\t' || c == '\n' || c == '\r'
}

// cut is a textfile.Cut.
func (d dialect) cut(text []byte) int {
	if !d.quotes || bytes.IndexByte(text, '"') < 0 {
		return textfile.LastLine(text)
	}
	// Most often the last line end is outside quotes.
	end := textfile.LastLine(text)
	if d.escape == 0 && !d.endsInQuotes(text[:end]) {
		return end
	}
	return d.lastRecord(text[:end])
}

// endsInQuotes visits each quote of text, and nothing between them.
func (d dialect) endsInQuotes(text []byte) bool {
	open, closed := false, -2
	for base := 0; base < len(text); base += block {
		for mask := quoteMask(text, base); mask != 0; mask &= mask - 1 {
			switch at := base + bits.TrailingZeros64(mask); {
			case open:
				open, closed = false, at
			case at == 0 || text[at-1] == d.separator || at == closed+1 || d.startsCell(text, at): // A doubled quote closes and opens again.
				open = true
			}
		}
	}
	return open
}

// startsCell reports whether a line end or padding comes before an offset.
func (d dialect) startsCell(text []byte, at int) bool {
	c := text[at-1]
	if c == ' ' && d.padded {
		before := bytes.TrimRight(text[:at], " ")
		return len(before) > 0 && before[len(before)-1] == d.separator
	}
	return c == '\n' || c == '\r'
}

// lastRecord returns the start of the record whose quote is open at the end of text, or else that end.
func (d dialect) lastRecord(text []byte) int {
	for start, at := 0, 0; at < len(text); {
		f := d.field(text, at, at == start)
		switch {
		case f.flaw == unclosed:
			return start
		case text[f.stop] == d.separator:
			at = f.stop + 1
		default:
			at = textfile.SkipLineEnd(text, f.stop)
			start = at
		}
	}
	return len(text)
}
