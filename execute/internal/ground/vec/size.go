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
	n, some := 0, Batch{Cols: b.Cols}
	for step := min(len(rows), 16); step > 0; { // Steps grow while they fit, so the cost is that of the rows that do.
		some.Sel = rows[n : n+step]
		if size := some.FlatSize(); size <= bytes {
			n, bytes = n+step, bytes-size
			step = min(4*step, len(rows)-n)
		} else {
			rows = rows[:n+step-1]
			step /= 2
		}
	}
	return max(n, 1)
}

// Cut passes on the rows that count, in views that would each take at most so many bytes in a flat batch, or have one row.
func (b *Batch) Cut(bytes int, to func(*Batch) error) error {
	if b.FlatBound() <= bytes || b.FlatSize() <= bytes {
		return to(b)
	}
	for rows := b.Listed(); len(rows) > 0; {
		n := b.Fitting(rows, bytes)
		if err := to(b.Only(rows[:n])); err != nil {
			return err
		}
		rows = rows[n:]
	}
	return nil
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
