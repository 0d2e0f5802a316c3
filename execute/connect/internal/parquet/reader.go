package parquet

import (
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// reader gives a split for each row group that has rows.
type reader struct {
	file     format.File
	req      connect.ReadRequest
	strict   bool
	meta     *footer
	bindings map[string]binding // of the declared columns
	columns  []binding          // of the wanted ones
	filters  []filter

	groups []rowGroup // those still to come
	passed int64      // the rows before them

	mu       sync.Mutex
	spare    []*cursor         // from splits that have ended
	accounts []*budget.Account // of all the cursors
}

// Read implements [format.Format]. A position is the count of the rows before a row group.
func (Format) Read(f format.File, req connect.ReadRequest, position []byte) (connect.Reader, error) {
	r, err := openReader(f, req)
	if err != nil {
		return nil, err
	}
	if position != nil {
		rows, err := strconv.ParseInt(string(position), 10, 64)
		for err == nil && r.passed < rows && len(r.groups) > 0 {
			r.advance()
		}
		if err != nil || r.passed != rows {
			return nil, fmt.Errorf("%s: reading cannot resume, because no row group ends at the saved position: the file has changed", f.Name)
		}
	}
	return r, nil
}

// Scan implements [format.Scanner]. It skips row groups by their bounds, and decodes
// the other columns only for the rows that the filters keep.
func (Format) Scan(f format.File, req connect.ReadRequest, filters []connect.Filter) (connect.Reader, error) {
	r, err := openReader(f, req)
	if err != nil {
		return nil, err
	}
	for _, given := range filters {
		columns, err := vec.Project(req.Columns, given.Columns())
		if err != nil {
			return nil, err
		}
		r.filters = append(r.filters, filter{Filter: given, at: columns.Columns})
	}
	return r, nil
}

func openReader(f format.File, req connect.ReadRequest) (*reader, error) {
	o, err := optionsOf(req)
	if err != nil {
		return nil, err
	}
	meta, fields, err := open(f)
	if err != nil {
		return nil, err
	}
	return newReader(f, meta, fields, req, o)
}

// Names implements [format.Format].
func (Format) Names(f format.File, _ map[string]string) ([]string, error) {
	_, fields, err := open(f)
	return namesOf(fields), err
}

func open(f format.File) (meta *footer, fields []field, err error) {
	meta = new(footer)
	if err = decodeFooter(f, meta); err == nil {
		fields, err = meta.fields()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return meta, fields, nil
}

func newReader(f format.File, meta *footer, fields []field, req connect.ReadRequest, o readOptions) (*reader, error) {
	bindings, err := meta.bind(fields, req.Schema, o)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	r := &reader{file: f, req: req, strict: o.strict, meta: meta, bindings: bindings}
	for _, c := range req.Schema {
		if found := bindings[c.Name].field.name; found != c.Name {
			format.Note(req, f.Name, format.Renamed(c.Name, found))
		}
	}
	for _, c := range req.Columns {
		b, ok := bindings[c.Name]
		if !ok || b.Column != c {
			return nil, fmt.Errorf("%s: column %q is asked for, but is not in the declared schema", f.Name, c.Name)
		}
		r.columns = append(r.columns, b)
	}
	var rows int64
	for _, g := range meta.Groups {
		if g.Rows < 0 || g.Rows > math.MaxInt64-rows {
			return nil, fmt.Errorf("%s: %w", f.Name, damaged("its count of rows is impossible"))
		}
		rows += g.Rows
		for _, c := range req.Schema {
			if err := g.check(bindings[c.Name].field, f.Size); err != nil {
				return nil, r.inColumn(c.Name, err)
			}
		}
	}
	r.groups = slices.DeleteFunc(slices.Clone(meta.Groups), func(g rowGroup) bool { return g.Rows == 0 })
	return r, nil
}

func (r *reader) inColumn(name string, err error) error {
	return fmt.Errorf("%s, column %q: %w", r.file.Name, name, err)
}

func (r *reader) advance() { r.passed, r.groups = r.passed+r.groups[0].Rows, r.groups[1:] }

func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	for len(r.groups) > 0 && r.excluded(&r.groups[0]) {
		r.advance()
	}
	if len(r.groups) == 0 {
		return nil, io.EOF
	}
	s := &split{reader: r, group: &r.groups[0], row: r.passed}
	r.advance()
	s.end = r.passed
	return s, nil
}

func (r *reader) Position() []byte { return strconv.AppendInt(nil, r.passed, 10) }

func (r *reader) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, memory := range r.accounts {
		memory.Release()
	}
	r.spare = nil
	return nil
}

// borrow returns a cursor at the start of g.
func (r *reader) borrow(ctx context.Context, g *rowGroup) (c *cursor) {
	r.mu.Lock()
	if n := len(r.spare); n > 0 {
		c, r.spare = r.spare[n-1], r.spare[:n-1]
	} else {
		c = newCursor(r, budget.From(ctx))
		r.accounts = append(r.accounts, c.buffers.memory)
	}
	r.mu.Unlock()
	const readAhead = 16 << 20 // of a remote file, over all the columns
	for _, chunk := range c.chunks {
		meta, overrun := g.Chunks[chunk.field.leaf].Meta, r.overrun(g, chunk.field)
		span := r.file.Span(meta.start(), meta.Bytes+overrun, readAhead/len(c.chunks))
		c.spans = append(c.spans, span)
		chunk.reset(span, g, overrun)
	}
	return c
}

// overrun returns how far a column's pages may run past its recorded size. Before 1.2.9, parquet-mr left the
// header of the dictionary out of that. They never run into the next column, or past the file.
func (r *reader) overrun(g *rowGroup, f *field) int64 {
	const longestHeader = 100
	version, isJava := strings.CutPrefix(r.meta.Writer, "parquet-mr")
	old := func(series string) bool { return strings.HasPrefix(version, " version "+series) }
	if !isJava || version != "" && !slices.ContainsFunc([]string{"1.0.", "1.1.", "1.2."}, old) {
		return 0
	}
	own := g.Chunks[f.leaf].Meta
	end := own.start() + own.Bytes
	room := min(longestHeader, r.file.Size-end)
	for _, other := range g.Chunks {
		if other.Meta != nil && other.Meta.start() > own.start() {
			room = min(room, other.Meta.start()-end)
		}
	}
	return max(room, 0)
}

func (r *reader) giveBack(c *cursor) {
	for _, span := range c.spans {
		span.Release()
	}
	c.spans = nil
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spare = append(r.spare, c)
}
