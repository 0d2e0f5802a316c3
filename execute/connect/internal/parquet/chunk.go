package parquet

import (
	"io"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// values is what is left of a page's physical values.
type values struct {
	plain []byte
	bits  hybrid // instead, for a BOOLEAN
}

// read passes over the next n values, and makes raw, which is empty, those that sel lists, or all if that is nil.
// It reports false if there are fewer.
func (v *values) read(raw *vec.Vector, f *field, n int, sel []uint32) (ok bool) {
	if f.physical != spec.Boolean {
		v.plain, ok = readPlain(raw, f, v.plain, n, sel)
		return ok
	}
	bits, ok := v.bits.pick(raw.Codes, n, sel)
	raw.Codes, raw.Ints = bits[:0], vec.Resize(raw.Ints, len(bits))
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

	dictionary      dictionary
	hasDictionary   bool
	dictionaryBytes int // the most that one has taken

	// The present page.
	rows   int         // those not yet read
	unread *pageHeader // unless it has been opened
	passed int         // rows that count as read, and have yet to be taken from its values
	levels hybrid
	coded  bool
	codes  hybrid
	values values

	transcoder     transcoder
	raw, piece     *vec.Vector
	present        []uint32
	inPage, picked []uint32
	faults         []fault // of the last read, in order
}

func newChunk(b binding, passing *[]byte, memory *buffers) *chunk {
	return &chunk{
		binding: b, pages: pages{passing: passing, memory: memory}, transcoder: transcoder{memory: memory},
		raw: vec.New(b.field.rawType()), piece: vec.New(value.Type(b.Type)),
	}
}

func (c *chunk) reset(file io.ReaderAt, g *rowGroup, overrun int64) {
	c.pages.reset(file, g.Chunks[c.field.leaf].Meta, overrun, c.field.defined)
	c.unseen, c.rows, c.hasDictionary = g.Rows, 0, false
}

// limit returns how many of the next n rows to read at once. Strings and wide decimals stop at the
// end of a page, so that a batch is all coded or all flat, and no larger than a page.
func (c *chunk) limit(n int) (_ int, err error) {
	defer survive(&err)
	if value.Type(c.Type).Layout() != value.Texts {
		return n, nil
	}
	err = c.turnPage()
	return min(n, c.rows), err
}

// turnPage finds the next page of rows if the present one is used up. A page is opened only once a row of it is wanted.
func (c *chunk) turnPage() error {
	for c.rows == 0 {
		h, err := c.pages.next()
		switch {
		case err != nil:
		case h.Type != spec.DictionaryPage && (h.rows() < 0 || int64(h.rows()) > c.unseen):
			err = damaged("its pages hold more rows than its row group")
		case h.Type != spec.DictionaryPage:
			c.rows, c.unread, c.passed = h.rows(), h, 0
			c.unseen -= int64(c.rows)
		case c.hasDictionary:
			err = damaged("it has two dictionaries")
		default:
			err = c.loadDictionary(h)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) loadDictionary(h *pageHeader) error {
	p, err := c.pages.open(h)
	if err != nil {
		return err
	}
	entries := min(max(p.count, 0), maxDecodedValues, 8*len(p.values))
	if err := c.pages.memory.atLeast(&c.dictionaryBytes, len(p.values)+8*entries); err != nil {
		return err
	}
	c.hasDictionary = true
	return c.dictionary.load(c.binding, p, c.raw)
}

// catchUp opens the present page if need be, and takes from it the rows that have been passed.
func (c *chunk) catchUp() error {
	if c.unread != nil {
		if err := c.open(c.unread); err != nil {
			return err
		}
		c.unread = nil
	}
	const atOnce = 4096
	for ; c.passed > 0; c.passed -= min(c.passed, atOnce) {
		c.piece.Reset()
		if err := c.readInPage(c.piece, min(c.passed, atOnce), []uint32{}); err != nil {
			return err
		}
	}
	return nil
}

func (c *chunk) open(h *pageHeader) error {
	p, err := c.pages.open(h)
	if err != nil {
		return err
	}
	c.levels = p.levels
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

// read passes over the next n rows. It makes dst, which is empty, those that sel lists, or all if that
// is nil, and lists in c.faults those of them that do not fit.
func (c *chunk) read(dst *vec.Vector, n int, sel []uint32) (err error) {
	defer survive(&err)
	c.faults = c.faults[:0]
	for done := 0; done < n; {
		if err := c.turnPage(); err != nil {
			return err
		}
		count, wanted := min(n-done, c.rows), sel
		if sel != nil && count < n {
			wanted = c.between(sel, done, done+count)
		}
		if sel != nil && len(wanted) == 0 {
			c.passed += count
		} else if err := c.append(dst, count, wanted); err != nil {
			return err
		}
		done += count
		c.rows -= count
	}
	return nil
}

// between returns the part of sel from first up to end, counted from first.
func (c *chunk) between(sel []uint32, first, end int) []uint32 {
	c.inPage = vec.Resize(c.inPage, 1)[:0]
	for _, row := range sel {
		if first <= int(row) && int(row) < end {
			c.inPage = append(c.inPage, row-uint32(first))
		}
	}
	return c.inPage
}

// append adds to dst some of the next n rows of the present page.
func (c *chunk) append(dst *vec.Vector, n int, sel []uint32) error {
	if err := c.catchUp(); err != nil {
		return err
	}
	before, known := dst.Len(), len(c.faults)
	if before == 0 {
		return c.readInPage(dst, n, sel)
	}
	c.piece.Reset()
	if err := c.readInPage(c.piece, n, sel); err != nil {
		return err
	}
	dst.Append(c.piece, nil)
	for i := known; i < len(c.faults); i++ {
		c.faults[i].row += before
	}
	return nil
}

func (c *chunk) readInPage(dst *vec.Vector, n int, sel []uint32) error {
	defined := c.field.defined
	if defined == 0 || c.levels.skipRun(defined, n) {
		return c.readValues(dst, n, sel)
	}
	c.present = vec.Resize(c.present, n)
	if !c.levels.read(c.present) || !allBelow(c.present, defined+1) {
		return errLevels()
	}
	if defined > 1 { // A lower level says which of the structs around it is NULL.
		for i, level := range c.present {
			c.present[i] = level / defined
		}
	}
	count, known := 0, len(c.faults)
	for _, p := range c.present {
		count += int(p)
	}
	if sel != nil {
		c.picked = valuesAt(c.picked, c.present, sel)
		c.present = vec.Keep(c.present, sel)
		sel = c.picked
	}
	if err := c.readValues(dst, count, sel); err != nil || dst.Len() == len(c.present) {
		return err
	}
	spread(dst, c.present, c.faults[known:])
	return nil
}

// readValues makes dst those that sel lists of the next n values, which leave out the NULLs.
func (c *chunk) readValues(dst *vec.Vector, n int, sel []uint32) error {
	ok := true
	switch {
	case n == 0:
	case c.coded && !c.hasDictionary:
		return damaged("it lacks its dictionary")
	case c.coded:
		c.faults, ok = c.dictionary.lookUp(dst, &c.codes, n, sel, c.faults)
	default:
		c.raw.Reset()
		if ok = c.values.read(c.raw, c.field, n, sel); ok {
			c.faults = c.convert.apply(dst, c.raw, c.faults)
		}
	}
	if !ok {
		return errValues()
	}
	return nil
}
