package csv

import (
	"bytes"
	"math"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// maxStops bounds the table of a file that is far wider than its schema.
const maxStops = 1 << 18

// scanRegular takes rows that have no quotes. It lists every separator and line
// end without asking which is which, and then checks that they fall into rows of
// the right width, none blank or stray, with LF or CRLF throughout. If not, it takes nothing.
func (s *scanner) scanRegular(t *table.Table, most int) bool {
	text, width := s.text, len(s.slots)
	stride := width
	if lf := s.at + bytes.IndexByte(text[s.at:], '\n'); lf < s.at {
		s.regular = false
		return false
	} else if lf > s.at && text[lf-1] == '\r' {
		stride++ // A CRLF is two stops.
	}
	want := min(most, maxStops/stride)*stride + 1
	t.Bounds = vec.Resize(t.Bounds, min(want, len(text)-s.at+1)+block)
	t.Bounds[0] = int32(s.at - 1)
	found := listStops(t.Bounds, want, text, s.at, s.separator)
	rows := (min(found, want) - 1) / stride
	if rows == 0 {
		return false
	}

	// Mostly a row can be a stray only if it is about as long as the header.
	header, extra := int32(len(s.headerText)), uint32(len(byteOrderMark))
	if s.trailing || t.Bounds[rows*stride] > s.totalAt {
		extra = math.MaxUint32
	}
	t.Rows = vec.Resize(t.Rows, rows)
	for row := range t.Rows {
		b := t.Bounds[row*stride:]
		start, end, lf := b[0]+1, b[width], b[stride]
		if text[lf] != '\n' || lf != end && (lf != end+1 || text[end] != '\r') {
			return false
		}
		if c := text[start]; (c <= ' ' || c == s.separator) && s.skipBlank && s.isBlank(text[start:end]) {
			return false
		}
		if uint32(end-start-header) <= extra && s.suspect(start, end) {
			return false
		}
		t.Rows[row] = table.Span{Start: start, End: end}
	}
	next := int(t.Bounds[rows*stride]) + 1
	taken := text[s.at:next]
	if bytes.Count(taken, []byte{s.separator}) != rows*(width-1) {
		return false
	}
	t.At, t.Stride, s.at = s.places, stride, next
	return true
}
