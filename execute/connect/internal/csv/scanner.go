package csv

import (
	"bytes"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// scanner is a table.Scanner.
type scanner struct {
	*shape
	layout  *table.Layout
	text    []byte
	at      int
	regular bool  // scanRegular is worth trying
	totalAt int32 // where the file's totals start, or the end of the text
	noted   bool  // a note follows them
}

func (s *scanner) Start(text []byte, last bool) {
	s.text, s.at, s.totalAt = text, 0, int32(len(text))
	s.regular = !s.padded && (!s.quotes || bytes.IndexByte(text, '"') < 0)
	if last && s.totalRow != keepRow {
		s.findTotal(s.layout.TailStart(text))
	}
}

func (s *scanner) Scan(t *table.Table, most int) bool {
	if !s.regular || !s.scanRegular(t, most) {
		t.At, t.Stride = s.paired, 2*len(s.paired)
		t.Rows, t.Bounds = t.Rows[:0], vec.Resize(t.Bounds, min(most, len(s.text)-s.at)*t.Stride)
		for len(t.Rows)+len(t.Faults) < most && s.at < len(s.text) {
			s.scanRecord(t)
		}
	}
	return s.at < len(s.text)
}

// scanRecord takes one record of any form.
func (s *scanner) scanRecord(t *table.Table) {
	text, start := s.text, s.at
	bounds := t.Bounds[len(t.Rows)*t.Stride:]
	slots, separator, quotes, doubles := s.slots, s.separator, s.quotes, s.escape == 0
	cells, worst, stop := 0, sound, start-1
	for more := true; more; cells, more = cells+1, text[stop] == separator {
		at, slot := stop+1, -1
		if cells < len(slots) {
			slot = slots[cells]
		}
		// The two common cases are what field would find, without the call.
		var found bool
		before, end := at-1, 0
		if c := text[at]; c == '"' && quotes {
			before, end = at, nextQuote(text, at+1)
			stop = end + 1
			found = doubles && stop < len(text) && (text[stop] == separator || text[stop] == '\n')
		} else if found = c != ' '; found {
			end = nextStop(text, at, separator)
			stop = end
		}
		if !found {
			f := s.field(text, at, cells == 0)
			before, end, stop, worst = f.start-1, f.end, f.stop, max(worst, f.flaw)
			if f.escaped && slot >= 0 {
				before, end = t.Spill(s.unescape(t.Text, text[f.start:f.end]))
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
		t.Faults = append(t.Faults, s.quoteFault(span, record, worst))
	case s.skipBlank && s.isBlank(record):
		if s.labelled && s.guessBlank && cells == len(s.slots) {
			t.Faults = append(t.Faults, table.Fault{
				Span: span, Cause: "it may be no row, or a row of NULLs, and leaving it out would show that its labelled cells are empty",
				Fix: `set the option blank_rows to "keep"; or to "skip", which reads every column`,
			})
		}
	case s.suspect(span.Start, span.End) && s.takeStray(t, span, cells):
	case cells != len(s.slots):
		t.Faults = append(t.Faults, s.widthFault(span, record, cells))
	default:
		t.Rows = append(t.Rows, span)
	}
}

func (s *scanner) quoteFault(span table.Span, record []byte, worst flaw) table.Fault {
	f := table.Fault{
		Span: span, Cause: "text follows a closing quote", Value: string(record), Fix: s.quoteFix(record),
		Fatal: worst == unclosed || textfile.CountLines(record) > 0,
	}
	if f.Fatal {
		f.Cause = "a quote is not closed where its cell ends"
	}
	return f
}

const setEscape = `if a backslash escapes a quote, as Spark writes it, set the option escape to "\\"`

func (d dialect) mayEscape(record []byte) bool {
	return d.quotes && d.escape == 0 && bytes.Contains(record, []byte(`\"`))
}

// quoteFix returns the cure for a record whose quotes do not pair up.
func (d dialect) quoteFix(record []byte) string {
	switch {
	case d.mayEscape(record):
		return setEscape
	case d.escape != 0:
		return "escape each quote inside a quoted cell"
	}
	return `double each quote inside a quoted cell; or, if no cell of the file is quoted, set the option quotes to "false"`
}

func (s *scanner) widthFault(span table.Span, record []byte, cells int) table.Fault {
	f := table.Fault{
		Span: span, Value: string(record), Stray: true,
		Cause: fmt.Sprintf("%s where the file has %s", phrase.Count(cells, "cell"), phrase.Count(len(s.slots), "column")),
		Fix:   "mend or remove the row",
	}
	switch {
	case s.mayEscape(record):
		f.Fix, f.Stray = setEscape, false
	case cells > len(s.slots):
		f.Fix, f.Stray = "put quotes around cells that hold the separator, or set the option separator", false
	case s.isBlank(record):
		f.Fix = `set the option blank_rows to "skip"`
	}
	return f
}
