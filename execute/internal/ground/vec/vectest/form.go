// Package vectest reruns a test on the same rows in each form that a batch can take.
// Code that reads batches must give the same answer in all of them.
package vectest

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Form is one way to lay rows out in batches.
type Form struct {
	BatchRows int  // the most rows that count in a batch
	selection bool // poison rows, which are not selected, surround each row
	mask      bool // every column has a NULL mask, even if it has no NULL
	garbage   bool // the slots of NULLs hold poison
	coded     bool // strings are coded, with a dictionary for each batch
	turn      int  // decides which slot gets which poison
}

// Run runs a test in each form, as subtests that are named for them.
func Run(t *testing.T, test func(*testing.T, Form)) {
	const large = 2048
	run := func(name string, f Form) { t.Run(name, func(t *testing.T) { test(t, f) }) }
	run("one batch", Form{BatchRows: large})
	run("batch size 1", Form{BatchRows: 1})
	run("NULL mask", Form{BatchRows: large, mask: true})
	run("coded", Form{BatchRows: large, coded: true})
	for turn := range len(poisons(value.Scalar{})) { // Each slot gets each poison once.
		run(fmt.Sprint("selection ", turn), Form{BatchRows: large, selection: true, turn: turn})
		run(fmt.Sprint("garbage in NULLs ", turn), Form{BatchRows: large, garbage: true, turn: turn})
		run(fmt.Sprint("combined ", turn), Form{BatchRows: 3, selection: true, mask: true, garbage: true, coded: true, turn: turn})
	}
}

// poisons has a real value, which matches a key or is counted twice, and values that make a kernel fail.
func poisons(actual value.Scalar) [4]value.Scalar {
	return [4]value.Scalar{
		actual,
		{},
		{Int: math.MinInt64, Float: -math.MaxFloat64, Text: "\xff("},
		{Int: math.MaxInt64, Float: math.NaN(), Text: "a poison of more than 16 bytes"},
	}
}

// Batches gives the rows in order. It wipes each batch afterwards, since a reader must copy what it keeps.
func (f Form) Batches(schema graph.Schema, rows []Row) iter.Seq[*vec.Batch] {
	return func(yield func(*vec.Batch) bool) {
		for some := range slices.Chunk(rows, f.BatchRows) {
			b := f.Batch(schema, some)
			if !yield(b) {
				return
			}
			clear(b.Sel)
			for _, v := range b.Cols {
				clear(v.Nulls)
				clear(v.Ints)
				clear(v.Floats)
				clear(v.Bytes)
				clear(v.Codes)
			}
		}
	}
}

// Batch puts some rows, at least one, in one batch, whatever BatchRows is.
func (f Form) Batch(schema graph.Schema, rows []Row) *vec.Batch {
	b := vec.NewBatch(schema)
	b.N = len(rows)
	if f.selection {
		b.N = 2*len(rows) + 1
		for i := range rows {
			b.Sel = append(b.Sel, uint32(2*i+1))
		}
	}
	for c, v := range b.Cols {
		poison := func(i int) value.Scalar {
			all := poisons(rows[(i+1)%len(rows)][c])
			s := all[(i+f.turn)%len(all)]
			s.Null = false
			return s
		}
		for i, row := range rows {
			if f.selection {
				f.add(v, poison(i), f.mask && i%2 == 1)
			}
			if row[c].Null && f.garbage {
				f.add(v, poison(i), true)
			} else {
				f.add(v, row[c], row[c].Null)
			}
		}
		if f.selection {
			f.add(v, poison(len(rows)), false)
		}
		if f.coded && v.Type.Layout() == value.Texts {
			b.Cols[c] = encode(v)
		}
	}
	return b
}

func (f Form) add(v *vec.Vector, s value.Scalar, null bool) {
	v.AppendScalar(s)
	if null || f.mask {
		v.Nulls = vec.Extend(v.Nulls, v.Len())
		v.Nulls[v.Len()-1] = null
	}
}

// encode gives a dictionary with an unused entry, in which equal strings share a code only sometimes.
func encode(flat *vec.Vector) *vec.Vector {
	v := &vec.Vector{Type: flat.Type, Nulls: flat.Nulls, Dict: vec.New(flat.Type)}
	v.Dict.AppendText([]byte("unused"))
	codes := map[string]uint32{}
	for i := range flat.Len() {
		text := string(flat.Text(i))
		if codes[text] == 0 || i%3 == 0 {
			codes[text] = uint32(v.Dict.Len())
			v.Dict.AppendText(flat.Text(i))
		}
		v.Codes = append(v.Codes, codes[text])
	}
	return v
}
