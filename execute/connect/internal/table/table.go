// Package table turns chunks of text into batches. A format's Scanner finds the
// cells of some rows, and one typed loop for each column then reads them.
//
// Where bad rows are set aside, every declared column is checked, wanted or not, so
// that which rows are left does not depend on what a job needs. So it is in a
// file's last rows, where a total would otherwise be summed with the others.
package table

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// Scanner finds records and cells in one chunk after another.
type Scanner interface {
	// Start begins a chunk's text. last says that only blank lines follow it.
	Start(text []byte, last bool)
	// Scan adds up to most records, good or bad, to t, which is empty. It reports
	// whether the chunk has more.
	Scan(t *Table, most int) (more bool)
}

// Table says where the cells of some rows are.
//
// The cell of declared column c in row r starts after Text[Bounds[i]] and ends
// before Text[Bounds[i+1]], where i is r*Stride+At[c]. So cells that one byte
// parts can share a bound. A quote follows a cell if and only if it was quoted,
// and an empty cell that was not is NULL.
type Table struct {
	Text   []byte // the chunk, and then what Spill added
	Bounds []int32
	At     []int
	Stride int

	Rows   []Span
	Faults []Fault // of records that are not among Rows, at first
}

// Span is the extent of a record in a chunk, without its line end.
type Span struct{ Start, End int32 }

// Fault is a bad record.
type Fault struct {
	Span
	Column, Cause, Value, Fix string
	// Fatal means that the record may have swallowed others, so it cannot be set aside.
	Fatal bool
	// Stray means that it may be no row of the table at all, but a note or a total.
	Stray bool
}

// scan fills t from a chunk's text, and keeps the padding that the typed loops
// need. It returns the text again, since it may have moved to larger memory.
func (t *Table) scan(s Scanner, text []byte, most int) (moved []byte, more bool) {
	t.Text, t.Bounds, t.Rows, t.Faults = text, t.Bounds[:0], t.Rows[:0], t.Faults[:0]
	more = s.Scan(t, most)
	t.Text = slices.Grow(t.Text, textfile.Padding)
	t.Text = t.Text[:cap(t.Text)]
	return t.Text[:len(text)], more
}

// Spill is given Text with a quoted cell's unescaped text appended. It keeps it, and returns the cell's bounds.
func (t *Table) Spill(longer []byte) (before, end int) {
	before, end = len(t.Text)-1, len(longer)
	t.Text = append(longer, '"')
	return before, end
}

// Cell returns the text of a declared column in a row.
func (t *Table) Cell(row, column int) (text []byte, quoted bool) {
	i := row*t.Stride + t.At[column]
	end := t.Bounds[i+1]
	return t.Text[t.Bounds[i]+1 : end], t.Text[end] == '"'
}

// Paired returns the At of a table in which each of n columns has two bounds of its own.
func Paired(n int) []int {
	at := make([]int, n)
	for i := range at {
		at[i] = 2 * i
	}
	return at
}
