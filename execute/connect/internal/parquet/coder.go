package parquet

import (
	"slices"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const (
	maxEntries = 16 << 10 // in a dictionary that we write
	maxSpan    = 64 << 10 // of integers that get one
)

// coder finds a dictionary for a column whose values repeat.
type coder struct {
	codes   []int32
	firsts  []uint32 // the row of each entry
	entries vec.Vector

	byText   map[string]int32
	byOffset []int32 // from the least value; one more than the code
}

// code returns the distinct values of v, which has no NULL, and a code for each
// row. If that would save little, it returns v and nil.
func (c *coder) code(v *vec.Vector) (*vec.Vector, []int32) {
	most, ok := min(v.Len()/2, maxEntries), false
	c.codes, c.firsts = vec.Resize(c.codes, v.Len()), c.firsts[:0]
	switch v.Type.Layout() {
	case value.Ints:
		ok = most > 0 && v.Type.Kind() != value.Bool && c.codeInts(v.Ints, most)
	case value.Floats: // They are always written plain.
	case value.Texts:
		ok = most > 0 && c.codeTexts(v, most)
	}
	if !ok {
		return v, nil
	}
	c.entries.Type = v.Type
	c.entries.Gather(v, c.firsts)
	return &c.entries, c.codes
}

func (c *coder) codeTexts(v *vec.Vector, most int) bool {
	if c.byText == nil {
		c.byText = map[string]int32{}
	}
	defer clear(c.byText) // Its keys are in v's memory.
	size := 0
	for row := range c.codes {
		text := unsafecast.String(v.Text(row))
		code, ok := c.byText[text]
		if !ok {
			size += len(text)
			if len(c.firsts) == most || size > pageBytes {
				return false
			}
			code, c.firsts = int32(len(c.firsts)), append(c.firsts, uint32(row))
			c.byText[text] = code
		}
		c.codes[row] = code
	}
	return true
}

func (c *coder) codeInts(ints []int64, most int) bool {
	least := slices.Min(ints)
	span := uint64(slices.Max(ints) - least)
	if span >= maxSpan {
		return false
	}
	c.byOffset = vec.Extend(c.byOffset[:0], int(span)+1)
	for row, n := range ints {
		slot := &c.byOffset[n-least]
		if *slot == 0 {
			if len(c.firsts) == most {
				return false
			}
			c.firsts = append(c.firsts, uint32(row))
			*slot = int32(len(c.firsts))
		}
		c.codes[row] = *slot - 1
	}
	return true
}
