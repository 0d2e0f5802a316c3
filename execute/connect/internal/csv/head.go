package csv

import (
	"bytes"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// searchLines is how far down a header is looked for, and how many rows show a file's shape.
const searchLines = 100

// usualSeparators are those that are tried, the likeliest first.
const usualSeparators = ",;\t|"

// head is the start of a file, in which the header and the dialect are found.
type head struct {
	readOptions
	name  string
	text  []byte // whole lines
	size  int    // of the text, without a line end that it was given
	whole bool
	top   textfile.Position // after any sep= line
}

func newHead(src *textfile.Source, o readOptions) *head {
	h := &head{readOptions: o, name: src.Name, size: len(src.Head), whole: src.Whole, top: textfile.Position{Line: 1}}
	h.text = src.Sample(h.top, textfile.LastLine).Text
	if h.whole { // If it has too few lines, reading its rows says so.
		blank := func(line []byte) bool { return len(bytes.Trim(line, usualSeparators+" \r\n")) == 0 }
		if end := textfile.LastLines(h.text, o.footerLines, blank, true); end > 0 {
			h.text = h.text[:end]
		}
	}
	end, next := textfile.LineEnd(h.text, 0)
	hint, ok := bytes.CutPrefix(bytes.Trim(h.text[:end], `"`), []byte("sep="))
	if ok && len(hint) == 1 && canSeparate(hint[0]) && !o.strict {
		h.top = h.position(next)
		if h.separator == 0 {
			h.separator = hint[0]
		}
	}
	return h
}

func (h *head) position(offset int) textfile.Position {
	return textfile.Position{Offset: int64(min(offset, h.size)), Line: 1 + textfile.CountLines(h.text[:offset])}
}

// dialects lists those that the file may have, the likeliest first.
func (h *head) dialects() []dialect {
	separators := usualSeparators
	if h.separator != 0 {
		separators = string(rune(h.separator))
	}
	all := make([]dialect, len(separators))
	for i := range all {
		all[i] = h.dialect
		all[i].separator = separators[i]
	}
	return all
}

// starts lists the offsets of the lines that the header may start on.
func (h *head) starts() []int {
	var starts []int
	at, line := int(h.top.Offset), int(h.top.Line)
	for ; at < min(len(h.text), h.size) && line <= max(h.headerLine, searchLines); line++ {
		if h.headerLine == 0 || line == h.headerLine {
			starts = append(starts, at)
		}
		_, at = textfile.LineEnd(h.text, at)
	}
	return starts
}

// record is a record of the head, taken apart.
type record struct {
	cells            []string // no more than one beyond the limit
	start, end, next int
	flaw             flaw
	spaced, tight    bool // some separator has a space after it; some has unquoted text
}

func (d dialect) record(text []byte, start int) record {
	r := record{start: start}
	for at := start; at == start || text[r.end] == d.separator; at = r.end + 1 {
		f := d.field(text, at, at == start)
		r.end, r.flaw = f.stop, max(r.flaw, f.flaw)
		if at > start {
			r.spaced, r.tight = r.spaced || text[at] == ' ', r.tight || at == f.start && at < f.stop && text[at] != ' '
		}
		if cell := text[f.start:f.end]; len(r.cells) <= textfile.MaxColumns {
			if f.escaped {
				cell = d.unescape(nil, cell)
			}
			r.cells = append(r.cells, string(cell))
		}
	}
	r.next = textfile.SkipLineEnd(text, r.end)
	return r
}

// filled counts the cells that are not blank.
func (r record) filled() (n int) {
	for _, text := range r.cells {
		if strings.TrimSpace(text) != "" {
			n++
		}
	}
	return n
}

// trails reports whether a separator ends the record.
func (r record) trails() bool { return len(r.cells) > 1 && r.cells[len(r.cells)-1] == "" }

// records returns the first records from an offset on that are not blank.
func (h *head) records(d dialect, at int) []record {
	return d.records(h.text, at, searchLines)
}

func (d dialect) records(text []byte, at, most int) []record {
	var all []record
	for at < len(text) && len(all) < most {
		r := d.record(text, at)
		at = r.next
		if !d.isBlank(text[r.start:r.end]) {
			all = append(all, r)
		}
	}
	return all
}

// withPadding returns d, padded if the record at an offset has a space after a
// separator, and none that is seen has unquoted text straight after one.
func (h *head) withPadding(d dialect, at int) dialect {
	padded := d
	padded.padded = true
	if !h.guessPadding || d.separator == ' ' || at >= len(h.text) {
		return d
	}
	isTight := func(r record) bool { return r.tight && !h.labelled }
	if !padded.record(h.text, at).spaced || slices.ContainsFunc(h.records(padded, at), isTight) {
		return d
	}
	return padded
}
