package vec

import "github.com/pipeplan/pipeplan/internal/ground/value"

// cellBytes is what a row takes in each column, besides any text.
const cellBytes = 8

// FlatSize returns the bytes that the rows which count take in a flat batch. Codes can stand for far more than they take.
func (b *Batch) FlatSize() int {
	size := cellBytes * len(b.Cols) * b.Rows()
	for _, v := range b.Cols {
		size += v.textSizeOf(b.Sel)
	}
	return size
}

// textSizeOf is TextSize for the rows that sel lists, or for all if it is nil. It is 0 for any other type.
func (v *Vector) textSizeOf(sel []uint32) (size int) {
	if v.Type.Layout() != value.Texts {
		return 0
	}
	if sel == nil {
		return v.TextSize()
	}
	for _, row := range sel {
		size += len(v.Text(int(row)))
	}
	return size
}

// FlatBound returns a number that FlatSize does not exceed, if no row counts twice. Most often it need not look at the rows.
func (b *Batch) FlatBound() int {
	size := cellBytes * len(b.Cols) * b.Rows()
	for _, v := range b.Cols {
		switch {
		case v.Dict == nil:
			size += len(v.Bytes)
		case v.Dict.longest > 0:
			size += v.Dict.longest * b.Rows()
		default:
			size += v.textSizeOf(b.Sel)
		}
	}
	return size
}

// Fitting returns how many of some rows, from the first on, take at most so many bytes in a flat batch. That is at least one.
func (b *Batch) Fitting(rows []uint32, bytes int) int {
	n := len(rows)
	for some := (Batch{Cols: b.Cols, Sel: rows}); n > 1 && some.FlatSize() > bytes; some.Sel = rows[:n] {
		n /= 2
	}
	return n
}

// Growth returns about how much Size would rise were src appended.
func (b *Batch) Growth(src *Batch) (bytes int) {
	for c, v := range b.Cols {
		rows := cap(v.Ints) + cap(v.Floats) + cap(v.Offsets)
		bytes += cellBytes*growth(rows, b.N+src.Rows()) + growth(cap(v.Bytes), len(v.Bytes)+src.Cols[c].textSizeOf(src.Sel))
	}
	return bytes
}

// growth is what [Extend] adds to a capacity to reach a length.
func growth(capacity, length int) int {
	if length <= capacity {
		return 0
	}
	return max(length-capacity, capacity)
}
