package csv

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
)

// shape is all that scanning needs to know of a file.
type shape struct {
	readOptions  // with the dialect that was found
	first        textfile.Position
	headerText   string // unless a row like it is kept
	trailing     bool   // each row ends with a separator that the header lacks
	guesses      []string
	skippedTotal atomic.Bool

	places []int  // for each declared column, its place in the file
	paired []int  // table.Paired, for as many
	slots  []int  // for each of the file's columns, its entry in paired, or -1
	typed  []bool // for each of the file's columns: it is declared, and not as a string
}

// locate finds the declared columns and the first row.
func (h *head) locate(schema graph.Schema) (*shape, error) {
	if !h.header {
		return h.byPosition(schema)
	}
	c, err := h.findHeader(schema.Names(), nil)
	if err != nil {
		return nil, err
	}
	if err := h.check(c); err != nil {
		return nil, err
	}
	width := h.rowWidth(c.record, h.records(c.dialect, c.next))
	if slices.Contains(c.places, width) { // A column is declared with no name.
		width = len(c.cells)
	}
	s := h.newShape(c.dialect, schema, c.places, len(c.cells), width)
	s.first = h.position(c.next)
	if s.repeatedHeader != keepRow && (width > 1 || s.typed[0]) { // In a file of one text column, a value may well be its name.
		s.headerText = string(h.text[c.start:c.end])
	}
	if h.headerLine == 0 && !c.dialect.isBlank(h.text[h.top.Offset:c.start]) {
		const note = "line %d was taken to be the header, and those above it were left out; the option header_line settles it"
		s.guess(note, h.position(c.start).Line)
	}
	for i, place := range c.places {
		if found := strings.TrimSpace(c.cells[place]); found != schema[i].Name {
			s.guesses = append(s.guesses, format.Renamed(schema[i].Name, found))
		}
	}
	return s, nil
}

// newShape is for a table of some columns, whose rows have one cell more or fewer if they end otherwise than its header.
func (h *head) newShape(d dialect, schema graph.Schema, places []int, columns, width int) *shape {
	s := &shape{readOptions: h.readOptions, places: places, paired: table.Paired(len(places)), trailing: width > columns}
	s.dialect = d
	s.slots, s.typed = slices.Repeat([]int{-1}, width), make([]bool, width)
	for c, place := range places {
		s.slots[place], s.typed[place] = s.paired[c], schema[c].Type != graph.String()
	}
	if h.separator == 0 && d.separator != ',' {
		s.guess("the separator was taken to be %q; the option separator settles it", string(rune(d.separator)))
	}
	if d.padded && h.guessPadding {
		s.guess("spaces after a separator were taken to be no part of the cell; the option space_after_separator settles it")
	}
	if width != columns {
		s.guess("a separator at the end of the header alone, or of the rows alone, was taken to start no column")
	}
	return s
}

func (s *shape) guess(note string, args ...any) {
	s.guesses = append(s.guesses, fmt.Sprintf(note, args...))
}

// rowWidth returns how many cells the rows under a header have. That is not as many as it has, if a separator ends only it or only
// they. Then no row may be as wide as the header, since a cell with a separator in it would make one row look the same.
func (h *head) rowWidth(top record, rows []record) int {
	width := len(top.cells)
	has := func(n int) func(record) bool { return func(r record) bool { return len(r.cells) == n } }
	trails := func(r record) bool { return len(r.cells) == width+1 && r.trails() }
	repeats := func(r record) bool { return slices.Equal(r.cells, top.cells) }
	rows = slices.DeleteFunc(slices.Clone(rows), repeats)
	switch {
	case h.strict || slices.ContainsFunc(rows, has(width)):
		return width
	case top.trails() && slices.ContainsFunc(rows, has(width-1)):
		return width - 1
	case slices.ContainsFunc(rows, trails):
		return width + 1
	}
	return width
}

// byPosition takes the file's columns to be the declared ones, in order.
func (h *head) byPosition(schema graph.Schema) (*shape, error) {
	if len(schema) == 0 || len(schema) > textfile.MaxColumns {
		return nil, fmt.Errorf("%s: a file with no header needs a schema of 1 to %d columns", h.name, textfile.MaxColumns)
	}
	at, err := h.firstRow()
	if err != nil {
		return nil, err
	}
	d, width, _ := h.fit(at, len(schema))
	places := make([]int, len(schema))
	for i := range places {
		places[i] = i
	}
	s := h.newShape(d, schema, places, len(schema), width)
	s.first = h.position(at)
	return s, nil
}

func (h *head) firstRow() (int, error) {
	if starts := h.starts(); len(starts) > 0 {
		return starts[0], nil
	}
	if h.headerLine > 1 {
		return 0, h.noHeader()
	}
	return int(h.top.Offset), nil
}

// fit returns the dialect in which most rows of a file with no header have some number of columns, their width, and their count.
func (h *head) fit(at, columns int) (best dialect, width, most int) {
	dialects := h.dialects()
	best, width = dialects[0], columns
	if columns == 1 { // It has no separator to find, and no spaces after one.
		return best, width, h.count(best, at, width)
	}
	unnamed := record{cells: slices.Repeat([]string{"\n"}, columns)}
	for _, d := range dialects {
		d = h.withPadding(d, at)
		cells := h.rowWidth(unnamed, h.records(d, at))
		if n := h.count(d, at, cells); n > most {
			best, width, most = d, cells, n
		}
	}
	return best, width, most
}

// count returns how many of the first records have some width.
func (h *head) count(d dialect, at, width int) (n int) {
	for _, r := range h.records(d, at) {
		if len(r.cells) == width {
			n++
		}
	}
	return n
}
