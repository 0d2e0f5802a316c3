package table

import (
	"cmp"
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
	wanted    []int // for each declared column, its place in the batch, or -1
	checksAll bool  // the columns that are not wanted, too
	spelling  cell.Spelling
	can       cell.Shortcuts

	bad   []bool // by row; empty if none is
	odd   []int32
	good  []uint32
	spare vec.Vector // for the columns that are only checked
}

// decode fills b with the good rows, and leaves the others in Faults, in order.
func (d *decoder) decode(b *vec.Batch, valid bool) {
	d.bad = d.bad[:0]
	if len(d.Rows) > 0 {
		d.checkText(valid)
		for c, column := range d.schema {
			t := value.Type(column.Type)
			switch place := d.wanted[c]; {
			case place < 0 && !d.checksAll:
			case t.Kind() != value.String && place < 0:
				d.spare.Type = t
				d.spare.Reset()
				d.values(c, &d.spare)
			case t.Kind() != value.String:
				d.values(c, b.Cols[place])
			case place >= 0:
				d.texts(c, b.Cols[place])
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

func (d *decoder) texts(c int, v *vec.Vector) {
	d.odd = d.strip(c).texts(v, len(d.Rows), d.odd[:0])
	if d.spelling.HasTextNulls() {
		d.odd = everyRow(len(d.Rows), d.odd[:0])
	}
	for _, row := range d.odd {
		if text, quoted := d.Cell(int(row), c); !quoted && (len(text) == 0 || d.spelling.IsTextNull(text)) {
			v.SetNull(int(row))
		}
	}
}

func (d *decoder) values(c int, v *vec.Vector) {
	kind := v.Type.Kind()
	if kind == value.Float64 {
		v.Floats = vec.Resize(v.Floats, len(d.Rows))
	} else {
		v.Ints = vec.Resize(v.Ints, len(d.Rows))
	}
	switch s, odd := d.strip(c), d.odd[:0]; {
	case kind == value.Int64 && d.can.Numbers:
		d.odd = s.ints(v.Ints, odd)
	case kind == value.Float64 && d.can.Numbers:
		d.odd = s.floats(v.Floats, d.can, odd)
	case kind == value.Decimal && d.can.Numbers:
		d.odd = s.decimals(v.Ints, v.Type, d.can, odd)
	case kind == value.Bool && d.can.Bools:
		d.odd = s.parsed(v.Ints, plainBool, odd)
	case kind == value.Date && d.can.Dates:
		d.odd = s.parsed(v.Ints, value.ParseDate, odd)
	case kind == value.Timestamp && d.can.Times:
		d.odd = s.timestamps(v.Ints, odd)
	default:
		d.odd = everyRow(len(d.Rows), odd)
	}
	for _, row := range d.odd {
		text, _ := d.Cell(int(row), c)
		got, problem := d.spelling.Read(text, v.Type)
		if kind == value.Float64 {
			v.Floats[row] = got.Float
		} else {
			v.Ints[row] = got.Int
		}
		if got.Null {
			v.SetNull(int(row))
		} else if problem != cell.None {
			d.refuse(int(row), func() Fault {
				cause, fix := problem.Explain(v.Type)
				return Fault{Column: d.schema[c].Name, Cause: cause, Value: string(text), Fix: fix}
			})
		}
	}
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
