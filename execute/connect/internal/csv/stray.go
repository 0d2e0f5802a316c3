package csv

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// This file finds the records that have the form of a row, and are none: a header that comes again, and
// a total. Read as data, they would add a group or double a sum.

// suspect is a quick test, which every stray passes. It is called for each record.
func (s *scanner) suspect(start, end int32) bool {
	return end > s.totalAt || s.mayBeHeader(start, end) || s.trailing && (end == start || s.text[end-1] != s.separator)
}

func (s *scanner) mayBeHeader(start, end int32) bool {
	extra := int(end-start) - len(s.headerText)
	return (extra == 0 || extra == len(byteOrderMark)) && s.headerText != "" && string(s.text[int(start)+extra:end]) == s.headerText
}

// takeStray reports whether a record of some cells is one. It adds a fault to t, unless the record is to be skipped.
func (s *scanner) takeStray(t *table.Table, span table.Span, cells int) bool {
	f := table.Fault{Span: span, Value: string(s.text[span.Start:span.End])}
	isHeader := s.headerText != "" && strings.TrimPrefix(f.Value, byteOrderMark) == s.headerText
	r := s.record(s.text, int(span.Start))
	switch {
	case isHeader && s.repeatedHeader == skipRow:
		return true
	case isHeader:
		f.Cause, f.Fix = "the header comes again, as if files had been joined", `set the option repeated_header to "skip"`
	case cells != len(s.slots):
		return false
	case s.trailing && !r.trails():
		f.Cause, f.Fix = "it has text after the separator that ends the other rows", "put quotes around cells that hold the separator"
	case span.End <= s.totalAt || r.filled() == 0:
		return false
	case !s.isTotal(r):
		f.Cause, f.Fix, f.Stray = "this follows a total, and looks like a note", "remove it", true
	case s.totalRow == skipRow:
		s.skippedTotal.Store(true)
		return true
	case s.noted:
		f.Cause, f.Fix, f.Stray = "this looks like a total of the rows above", `set the option total_row to "keep"`, true
	default:
		f.Cause, f.Fix = "the last row looks like a total of the others", `set the option total_row to "skip" or "keep"`
	}
	t.Faults = append(t.Faults, f)
	return true
}

// findTotal finds the first total among the last lines of the file that only totals and notes follow.
func (s *scanner) findTotal(tail int) {
	for _, r := range slices.Backward(s.records(s.text, s.cut(s.text[:tail]), math.MaxInt)) {
		switch {
		case r.next <= tail:
			return
		case s.isTotal(r):
			s.totalAt = int32(r.start)
			s.noted = slices.ContainsFunc(s.records(s.text, r.start, math.MaxInt), s.isNote)
		case !s.isNote(r):
			return
		}
	}
}

// isNote reports whether a record is a line of text, to which a spreadsheet may have added empty cells.
func (s *shape) isNote(r record) bool {
	text := strings.Join(r.cells, "")
	wordy := strings.ContainsFunc(text, unicode.IsLetter) && (r.filled() == 1 || !strings.ContainsFunc(text, unicode.IsDigit))
	return len(r.cells) != len(s.slots) || len(r.cells) > 1 && wordy
}

// isTotal reports whether a record has a word for a total, and then one or more numbers. Its other words
// must be currencies, since a firm may be called Total; unless the word is where no text belongs.
func (s *shape) isTotal(r record) bool {
	if len(r.cells) != len(s.slots) {
		return false
	}
	label, numbers, words := -1, 0, 0
	for i, text := range r.cells {
		text = strings.Trim(text, " :")
		switch lower := strings.ToLower(text); {
		case text == "" || cell.IsCurrency(text):
		case label >= 0 && strings.ContainsFunc(text, unicode.IsDigit):
			numbers++
		case label < 0 && (lower == "total" || lower == "totals" || lower == "grand total"):
			label = i
		default:
			words++
		}
	}
	return numbers > 0 && (words == 0 || s.typed[label])
}

// footerAdvice is a [table.Tail.Advice]. It gives none if the record starts as a row does, or one follows: that would be lost.
func (s *shape) footerAdvice(text []byte, f table.Fault) string {
	start := int(f.Start)
	records := s.records(text, start, math.MaxInt)
	isRow := func(r record) bool { return !s.isNote(r) && !s.isTotal(r) }
	if len(records) == 0 || slices.ContainsFunc(records[1:], isRow) {
		return ""
	}
	if first := strings.Join(records[0].cells, ""); f.Column != "" && !strings.HasPrefix(first, f.Value) && isRow(records[0]) {
		return ""
	}
	end := records[len(records)-1].next
	if s.footerLines > 0 {
		end = len(text)
	}
	lines := s.footerLines + int(textfile.CountLines(text[start:end]))
	return fmt.Sprintf(`if the table ends above this line, and so in every file, set the option footer_lines to "%d"; otherwise `, lines)
}
