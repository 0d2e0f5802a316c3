package parquet

import (
	"io"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// values is what is left of a page's physical values.
type values struct {
	plain []byte
	bits  hybrid // instead, for a BOOLEAN
}

// read makes raw, which is empty, the next n values, and reports false if there are fewer.
func (v *values) read(raw *vec.Vector, f *field, n int) (ok bool) {
	if f.physical != spec.Boolean {
		v.plain, ok = readPlain(raw, f, v.plain, n)
		return ok
	}
	bits := vec.Resize(raw.Codes, n)
	raw.Codes, raw.Ints = bits[:0], vec.Resize(raw.Ints, n)
	ok = v.bits.read(bits)
	for i, bit := range bits {
		raw.Ints[i] = int64(min(bit, 1))
	}
	return ok
}

// chunk reads one column of a row group. It keeps its memory for the next group.
type chunk struct {
	binding
	pages  pages
	unseen int64 // the rows in pages after the present one

	dictionary    dictionary
	hasDictionary bool

	// The present page.
	rows   int // those not yet read
	levels hybrid
	coded  bool
	codes  hybrid
	values values

	transcoder transcoder
	raw, piece *vec.Vector
	present    []uint32
	faults     []fault // of the last read, in order
}

func newChunk(b binding) *chunk {
	return &chunk{binding: b, raw: vec.New(b.field.rawType()), piece: vec.New(value.Type(b.Type))}
}

func (c *chunk) reset(file io.ReaderAt, g *rowGroup) {
	c.pages.reset(file, g.Chunks[c.field.leaf].Meta, c.field.optional)
	c.unseen, c.rows, c.hasDictionary = g.Rows, 0, false
}

// limit returns how many of the next n rows to read at once. Strings stop at the
// end of a page, so that a batch is all coded or all flat, and no larger than a page.
func (c *chunk) limit(n int) (_ int, err error) {
	defer survive(&err)
	if c.Type.Kind() != graph.KindString {
		return n, nil
	}
	err = c.turnPage()
	return min(n, c.rows), err
}

// turnPage opens the next page of rows if the present one is used up.
func (c *chunk) turnPage() error {
	for c.rows == 0 {
		p, err := c.pages.read()
		switch {
		case err != nil:
		case p.dictionary && c.hasDictionary:
			err = damaged("it has two dictionaries")
		case p.dictionary:
			c.hasDictionary, err = true, c.dictionary.load(c.binding, p, c.raw)
		default:
			err = c.open(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) open(p page) (err error) {
	if p.count < 0 || int64(p.count) > c.unseen {
		return damaged("its pages hold more rows than its row group")
	}
	c.rows, c.unseen, c.levels = p.count, c.unseen-int64(p.count), p.levels
	c.coded = p.encoding == spec.RLEDictionary || p.encoding == oldDictionary
	c.codes, c.values = hybrid{}, values{}
	switch {
	case len(p.values) == 0: // Every row is NULL.
	case c.coded && p.values[0] > 32:
		return errValues()
	case c.coded:
		c.codes = hybrid{data: p.values[1:], width: uint(p.values[0])}
	case c.field.physical == spec.Boolean && p.encoding == spec.Plain:
		c.values.bits = packedBits(p.values)
	case c.field.physical == spec.Boolean && p.encoding == spec.RLE:
		runs, _, _ := cutPrefixed(p.values)
		c.values.bits = hybrid{data: runs, width: 1}
	default:
		c.values.plain, err = c.transcoder.plain(c.field, p)
	}
	return err
}

// read makes dst, which is empty, the next n rows, and lists in c.faults those that do not fit.
func (c *chunk) read(dst *vec.Vector, n int) (err error) {
	defer survive(&err)
	c.faults = c.faults[:0]
	for done := 0; done < n; {
		if err := c.turnPage(); err != nil {
			return err
		}
		into, count, known := dst, min(n-done, c.rows), len(c.faults)
		if done > 0 {
			into = c.piece
			into.Reset()
		}
		if err := c.readInPage(into, count); err != nil {
			return err
		}
		if done > 0 {
			dst.Append(into, nil)
		}
		for i := known; i < len(c.faults); i++ {
			c.faults[i].row += done
		}
		done, c.rows = done+count, c.rows-count
	}
	return nil
}

func (c *chunk) readInPage(dst *vec.Vector, n int) error {
	if !c.field.optional || c.levels.skipRun(1, n) {
		return c.readValues(dst, n)
	}
	c.present = vec.Resize(c.present, n)
	if !c.levels.read(c.present) || !allBelow(c.present, 2) {
		return errLevels()
	}
	count, known := 0, len(c.faults)
	for _, p := range c.present {
		count += int(p)
	}
	if err := c.readValues(dst, count); err != nil || count == n {
		return err
	}
	spread(dst, c.present, c.faults[known:])
	return nil
}

// readValues makes dst the next n values, which leave out the NULLs.
func (c *chunk) readValues(dst *vec.Vector, n int) error {
	ok := true
	switch {
	case n == 0:
	case c.coded && !c.hasDictionary:
		return damaged("it lacks its dictionary")
	case c.coded:
		c.faults, ok = c.dictionary.lookUp(dst, &c.codes, n, c.faults)
	default:
		c.raw.Reset()
		if ok = c.values.read(c.raw, c.field, n); ok {
			c.faults = c.convert.apply(dst, c.raw, c.faults)
		}
	}
	if !ok {
		return errValues()
	}
	return nil
}
