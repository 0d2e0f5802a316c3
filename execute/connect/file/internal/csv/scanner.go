package csv

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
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
	paired := table.Paired(len(places))
	slots := slices.Repeat([]int{-1}, width)
	for c, place := range places {
		slots[place] = paired[c]
	}
	return &shape{dialect: d, skipBlank: o.skipBlank, totalRow: o.totalRow, places: places, paired: paired, slots: slots}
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
	slots, separator := s.slots, s.separator
	cells, worst, stop := 0, sound, start-1
	for more := true; more; cells, more = cells+1, text[stop] == separator {
		at, slot := stop+1, -1
		if cells < len(slots) {
			slot = slots[cells]
		}
		// The two common cases are what field would find, without the call.
		var found bool
		before, end := at-1, 0
		if c := text[at]; c == '"' && s.quotes {
			before, end = at, nextQuote(text, at+1)
			stop = end + 1
			found = stop < len(text) && (text[stop] == separator || text[stop] == '\n')
		} else if found = c != ' '; found {
			end = nextStop(text, at, separator)
			stop = end
		}
		if !found {
			f := s.field(text, at, cells == 0)
			before, end, stop, worst = f.start-1, f.end, f.stop, max(worst, f.flaw)
			if f.escaped && slot >= 0 {
				before, end = t.Spill(unescape(t.Text, text[f.start:f.end]))
			}
		}
		if slot >= 0 {
			bounds[slot], bounds[slot+1] = int32(before), int32(end)
		}
	}
	s.at = textfile.SkipLineEnd(text, stop)
	span, record := table.Span{Start: int32(start), End: int32(stop)}, text[start:stop]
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
		Cause: fmt.Sprintf("%s where the file has %s", phrase.Count(cells, "cell"), phrase.Count(len(s.slots), "column")),
		Fix:   "mend or remove the row",
	}
	if cells > len(s.slots) {
		f.Fix = "put quotes around cells that hold the separator, or set the option separator"
	} else if s.isBlank(record) {
		f.Fix = `set the option blank_rows to "skip"`
	}
	return f
}
