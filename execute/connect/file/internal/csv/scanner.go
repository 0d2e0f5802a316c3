package csv

import (
	"bytes"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect/file/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/file/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/vec"
)

// shape is all that scanning needs to know of a file.
type shape struct {
	dialect
	skipBlank bool
	totalRow  totalRule

	places []int // for each declared column, its place in the file
	paired []int // table.Paired, for as many
	slots  []int // for each of the file's columns, its entry in paired, or -1
}

func newShape(d dialect, o readOptions, width int, places []int) *shape {
	s := &shape{dialect: d, skipBlank: o.skipBlank, totalRow: o.totalRow, places: places, paired: table.Paired(len(places)), slots: make([]int, width)}
	for i := range s.slots {
		s.slots[i] = -1
	}
	for c, place := range places {
		s.slots[place] = s.paired[c]
	}
	return s
}

// scanner is a table.Scanner.
type scanner struct {
	*shape
	text    []byte
	at      int
	last    bool
	regular bool // scanRegular is worth trying
}

func (s *scanner) Start(text []byte, last bool) {
	s.text, s.at, s.last = text, 0, last
	s.regular = !s.padded && (!s.quotes || bytes.IndexByte(text, '"') < 0)
}

func (s *scanner) Scan(t *table.Table, most int) bool {
	if !s.regular || !s.scanRegular(t, most) {
		t.At, t.Stride = s.paired, 2*len(s.paired)
		t.Rows, t.Bounds = t.Rows[:0], vec.Resize(t.Bounds, min(most, len(s.text)-s.at)*t.Stride)
		for len(t.Rows)+len(t.Faults) < most && s.at < len(s.text) {
			s.scanRecord(t)
		}
	}
	if s.last && s.totalRow != keepTotal {
		s.checkTotal(t)
	}
	return s.at < len(s.text)
}

// scanRecord takes one record of any form.
func (s *scanner) scanRecord(t *table.Table) {
	text, start := s.text, s.at
	bounds := t.Bounds[len(t.Rows)*t.Stride:]
	cells, worst := 0, sound
	var f field
	for at := start; cells == 0 || text[f.stop] == s.separator; cells, at = cells+1, f.stop+1 {
		f = s.field(text, at, cells == 0)
		worst = max(worst, f.flaw)
		if cells >= len(s.slots) || s.slots[cells] < 0 {
			continue
		}
		i := s.slots[cells]
		bounds[i], bounds[i+1] = int32(f.start-1), int32(f.end)
		if f.escaped {
			from := len(t.Text)
			t.Text = unescape(t.Text, text[f.start:f.end])
			bounds[i], bounds[i+1] = t.Spill(from)
		}
	}
	s.at = textfile.SkipLineEnd(text, f.stop)
	span, record := table.Span{Start: int32(start), End: int32(f.stop)}, text[start:f.stop]
	switch {
	case worst != sound:
		t.Faults = append(t.Faults, quoteFault(span, record, worst))
	case s.skipBlank && s.isBlank(record):
	case cells != len(s.slots):
		t.Faults = append(t.Faults, s.widthFault(span, record, cells))
	default:
		t.Rows = append(t.Rows, span)
	}
}

func quoteFault(span table.Span, record []byte, worst flaw) table.Fault {
	f := table.Fault{
		Span: span, Cause: "text follows a closing quote", Value: string(record),
		Fix:   `double each quote inside a quoted cell, or set the option quotes to "false"`,
		Fatal: worst == unclosed || textfile.CountLines(record) > 0,
	}
	if f.Fatal {
		f.Cause = "a quote is not closed where its cell ends"
	}
	return f
}

func (s *scanner) widthFault(span table.Span, record []byte, cells int) table.Fault {
	f := table.Fault{
		Span: span, Value: string(record),
		Cause: fmt.Sprintf("%s where the file has %s", count(cells, "cell"), count(len(s.slots), "column")),
		Fix:   "mend or remove the row",
	}
	if cells > len(s.slots) {
		f.Fix = "put quotes around cells that hold the separator, or set the option separator"
	} else if s.isBlank(record) {
		f.Fix = `set the option blank_rows to "skip"`
	}
	return f
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
