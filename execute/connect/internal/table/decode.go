package table

import (
	"cmp"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// decoder reads the cells of one Table after another.
type decoder struct {
	Table
	schema    graph.Schema
	wanted    []int       // for each declared column, its place in the batch, or -1
	checksAll bool        // the columns that are not wanted, too
	spellings []*spelling // for each declared column

	bad   []bool // by row; empty if none is
	odd   []uint32
	good  []uint32
	spare vec.Vector // for the columns that are only checked
}

// noTail is an offset that no row ends after.
const noTail = math.MaxInt32

// decode fills b with the good rows, and leaves the others in Faults, in order. Those that end after tail are checked in every column.
func (d *decoder) decode(b *vec.Batch, valid bool, tail int32) {
	d.bad = d.bad[:0]
	last := len(d.Rows) // the first row in the tail
	for last > 0 && d.Rows[last-1].End > tail {
		last--
	}
	if len(d.Rows) > 0 {
		d.checkText(valid)
		for c, column := range d.schema {
			switch place := d.wanted[c]; {
			case place >= 0:
				d.column(c, b.Cols[place])
			case column.Type == graph.String(): // Any text is a string.
			case d.checksAll:
				d.spare.Type = value.Type(column.Type)
				d.spare.Reset()
				d.column(c, &d.spare)
			default:
				for row := last; row < len(d.Rows); row++ {
					d.checkCell(c, row)
				}
			}
		}
	}
	b.N = len(d.Rows)
	if len(d.bad) > 0 {
		d.dropBad(b)
	}
	slices.SortFunc(d.Faults, func(a, b Fault) int { return cmp.Compare(a.Start, b.Start) })
}

// refuse records a row's first fault.
func (d *decoder) refuse(row int, fault func() Fault) {
	d.bad = vec.Extend(d.bad, len(d.Rows))
	if !d.bad[row] {
		f := fault()
		f.Span, d.bad[row] = d.Rows[row], true
		d.Faults = append(d.Faults, f)
	}
}

// checkText refuses rows that are not UTF-8, unless the chunk is known to be valid, and cells that are too long.
func (d *decoder) checkText(valid bool) {
	if valid && d.Rows[len(d.Rows)-1].End-d.Rows[0].Start <= textfile.MaxCell {
		return
	}
	for row, span := range d.Rows {
		record := d.Text[span.Start:span.End]
		if !valid && !utf8.Valid(record) {
			d.refuse(row, func() Fault {
				return Fault{Cause: textfile.EncodingCause, Value: string(record), Fix: textfile.EncodingFix}
			})
		}
		for c := 0; c < len(d.schema) && len(record) > textfile.MaxCell; c++ {
			if text, _ := d.Cell(row, c); len(text) > textfile.MaxCell {
				d.refuse(row, func() Fault { return Fault{Column: d.schema[c].Name, Cause: textfile.LongCell()} })
			}
		}
	}
}

// column reads declared column c into v: the plain forms in one loop, and then the odd cells one by one.
func (d *decoder) column(c int, v *vec.Vector) {
	switch v.Type.Layout() {
	case value.Ints:
		v.Ints = vec.Resize(v.Ints, len(d.Rows))
		for _, row := range d.readPlain(c, v) {
			v.Ints[row] = d.readOdd(c, v, int(row)).Int
		}
	case value.Floats:
		v.Floats = vec.Resize(v.Floats, len(d.Rows))
		for _, row := range d.readPlain(c, v) {
			v.Floats[row] = d.readOdd(c, v, int(row)).Float
		}
	case value.Texts:
		if v.Type.Wide() {
			d.wides(c, v)
		} else {
			d.texts(c, v)
		}
	}
}

// wides gives each row its bytes first, so that the odd cells can be filled in afterwards.
func (d *decoder) wides(c int, v *vec.Vector) {
	v.Bytes = vec.Resize(v.Bytes, len(d.Rows)*value.WideBytes)
	v.Offsets = vec.Resize(v.Offsets, len(d.Rows)+1)
	for row := range v.Offsets {
		v.Offsets[row] = row * value.WideBytes
	}
	for _, row := range d.readPlain(c, v) {
		copy(v.Text(int(row)), d.readOdd(c, v, int(row)).Text)
	}
}

func (d *decoder) texts(c int, v *vec.Vector) {
	d.odd = d.strip(c).texts(v, len(d.Rows), d.odd[:0])
	if d.spellings[c].HasTextNulls() {
		d.odd = vec.Span(d.odd, 0, len(d.Rows))
	}
	for _, row := range d.odd {
		if text, quoted := d.Cell(int(row), c); !quoted && (len(text) == 0 || d.spellings[c].IsTextNull(text)) {
			v.SetNull(int(row))
		}
	}
}

// readPlain returns the rows that it leaves to readOdd.
func (d *decoder) readPlain(c int, v *vec.Vector) []uint32 {
	kind, can := v.Type.Kind(), d.spellings[c].can
	switch s, odd := d.strip(c), d.odd[:0]; {
	case kind == value.Int64 && can.Numbers:
		d.odd = s.ints(v.Ints, odd)
	case kind == value.Float64 && can.Numbers:
		d.odd = s.floats(v.Floats, can, odd)
	case v.Type.Wide() && can.Numbers:
		d.odd = s.wides(v, can, odd)
	case kind == value.Decimal && can.Numbers:
		d.odd = s.decimals(v.Ints, v.Type, can, odd)
	case kind == value.Bool && can.Bools:
		d.odd = s.parsed(v.Ints, plainBool, odd)
	case kind == value.Date && can.Dates:
		d.odd = s.parsed(v.Ints, value.ParseDate, odd)
	case kind == value.Timestamp && can.Times:
		d.odd = s.timestamps(v.Ints, odd)
	default:
		d.odd = vec.Span(odd, 0, len(d.Rows))
	}
	return d.odd
}

// readOdd returns a cell's value, and marks a NULL in v.
func (d *decoder) readOdd(c int, v *vec.Vector, row int) value.Scalar {
	got := d.readCell(c, row)
	if got.Null {
		v.SetNull(row)
	}
	return got
}

// checkCell refuses the row if the cell is nothing like a value of its type. One that is only spelt otherwise is no sign of a footer.
func (d *decoder) checkCell(c, row int) {
	text, _ := d.Cell(row, c)
	if _, problem := d.spellings[c].Read(text, value.Type(d.schema[c].Type)); problem.Foreign() {
		d.readCell(c, row)
	}
}

// readCell refuses the row if the cell does not fit.
func (d *decoder) readCell(c, row int) value.Scalar {
	text, _ := d.Cell(row, c)
	t := value.Type(d.schema[c].Type)
	got, problem := d.spellings[c].Read(text, t)
	if problem != cell.None {
		d.refuse(row, func() Fault {
			cause, fix := problem.Explain(t)
			return Fault{Column: d.schema[c].Name, Cause: cause, Value: string(text), Fix: fix, Stray: problem.Foreign()}
		})
	}
	return got
}

func (d *decoder) dropBad(b *vec.Batch) {
	d.good = slices.Grow(d.good[:0], len(d.bad))
	for row, bad := range d.bad {
		if !bad {
			d.good = append(d.good, uint32(row))
		}
	}
	for _, v := range b.Cols {
		d.spare.Type = v.Type
		d.spare.Gather(v, d.good)
		v.Gather(&d.spare, nil)
	}
	b.N = len(d.good)
}
