package csv

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/graph"
)

// header is a record that may be the header, matched against the schema.
type header struct {
	record
	dialect dialect
	places  []int    // for each declared column that was found, its cell
	missing []string // the declared columns that were not
	twice   string   // a declared column that two cells could be
	clash   bool
}

// locate finds the declared columns and the first row. The header is the first
// line that, with some separator, names them all.
func (h *head) locate(schema graph.Schema) (*shape, textfile.Position, error) {
	if !h.header {
		return h.byPosition(schema)
	}
	var best *header
	exact := schema.Names()
	folded := fold(exact)
	for _, at := range h.starts() {
		for _, d := range h.dialects() {
			if c := h.match(h.withPadding(d, at), at, exact, folded); c != nil && (best == nil || c.beats(best)) {
				best = c
			}
		}
		if best != nil && len(best.missing) == 0 {
			break
		}
	}
	if best == nil {
		return nil, h.top, h.noHeader()
	}
	if err := h.check(best); err != nil {
		return nil, h.top, err
	}
	return newShape(best.dialect, h.readOptions, len(best.cells), best.places), h.position(best.next), nil
}

func (c *header) beats(other *header) bool {
	if len(c.missing) != len(other.missing) {
		return len(c.missing) < len(other.missing)
	}
	return c.start == other.start && len(c.cells) > len(other.cells)
}

// match gives each declared column the cell of its very name, or failing that, a
// free one that differs only in case and spaces. It returns nil for a blank line.
func (h *head) match(d dialect, at int, exact, folded []string) *header {
	c := &header{record: d.record(h.text, at), dialect: d, places: make([]int, len(exact))}
	if d.isBlank(h.text[at:c.end]) {
		return nil
	}
	taken := make([]bool, len(c.cells))
	left := make([]int, len(exact))
	for i := range left {
		left[i] = i
	}
	assign := func(names, cells []string) {
		free := map[string][]int{}
		for i, text := range cells {
			if !taken[i] {
				free[text] = append(free[text], i)
			}
		}
		left = slices.DeleteFunc(left, func(column int) bool {
			found := free[names[column]]
			if len(found) == 0 || taken[found[0]] {
				return false
			}
			if len(found) > 1 {
				c.twice, c.clash = exact[column], true
			}
			c.places[column], taken[found[0]] = found[0], true
			return true
		})
	}
	assign(exact, c.cells)
	if len(left) > 0 && !h.strict {
		assign(folded, fold(c.cells))
	}
	for _, column := range left {
		c.missing = append(c.missing, exact[column])
	}
	return c
}

// fold returns names without their differences of case, spacing and Unicode form.
func fold(names []string) []string {
	folder, folded := cases.Fold(), make([]string, len(names))
	for i, name := range names {
		folded[i] = norm.NFC.String(folder.String(strings.Join(strings.Fields(strings.TrimPrefix(name, byteOrderMark)), " ")))
	}
	return folded
}

func (h *head) check(c *header) error {
	switch {
	case len(c.cells) > textfile.MaxColumns:
		return h.tooWide(c.record)
	case !utf8.Valid(h.text[c.start:c.end]):
		return h.fault(c.record, textfile.EncodingCause, textfile.EncodingFix)
	case c.flaw == unclosed && !h.whole:
		return h.noHeader()
	case c.flaw != sound && (len(c.missing) == 0 || c.flaw == unclosed):
		return h.fault(c.record, "the header's quotes do not pair up", `mend them, or set the option quotes to "false"`)
	case len(c.missing) > 0:
		cause := fmt.Sprintf("the header has no column %q", c.missing[0])
		if more := len(c.missing) - 1; more > 0 {
			cause += fmt.Sprintf(", and lacks %d more of the schema's", more)
		}
		return h.fault(c.record, cause, "declare the names that the file has, or set the option separator, header_line or header")
	case c.clash:
		return h.fault(c.record, fmt.Sprintf("the header has the column %q more than once", c.twice), "rename all but one in the file")
	case h.headerLine == 0 && h.rowsAbove(c) > 2:
		return h.fault(c.record, "this looks like the header, but rows as wide come before it", "set the option header_line")
	}
	return nil
}

// rowsAbove counts the lines above a header that could be data and not a title.
func (h *head) rowsAbove(c *header) (n int) {
	for _, at := range h.starts() {
		if at >= c.start {
			break
		}
		if r := c.dialect.record(h.text, at); len(r.cells) == len(c.cells) && 2*r.filled() > len(c.cells) {
			n++
		}
	}
	return n
}

// byPosition takes the file's columns to be the declared ones, in order.
func (h *head) byPosition(schema graph.Schema) (*shape, textfile.Position, error) {
	if len(schema) == 0 || len(schema) > textfile.MaxColumns {
		return nil, h.top, fmt.Errorf("%s: a file with no header needs a schema of 1 to %d columns", h.name, textfile.MaxColumns)
	}
	at := int(h.top.Offset)
	if starts := h.starts(); len(starts) > 0 {
		at = starts[0]
	} else if h.headerLine > 1 {
		return nil, h.top, h.noHeader()
	}
	best, most := h.dialects()[0], 0
	for _, d := range h.dialects() {
		d = h.withPadding(d, at)
		fit := 0
		for _, r := range h.records(d, at) {
			if len(r.cells) == len(schema) {
				fit++
			}
		}
		if fit > most && len(schema) > 1 {
			best, most = d, fit
		}
	}
	places := make([]int, len(schema))
	for i := range places {
		places[i] = i
	}
	return newShape(best, h.readOptions, len(schema), places), h.position(at), nil
}

func (h *head) fault(r record, cause, fix string) error {
	text := string(h.text[r.start:r.end])
	return &connect.RowError{Place: textfile.Place(h.name, h.position(r.start).Line), Cause: cause, Value: text, Fix: fix, Row: text}
}

func (h *head) tooWide(r record) error {
	return h.fault(r, fmt.Sprintf("more columns than the limit of %d", textfile.MaxColumns), "check the file's line ends and the option separator")
}

func (h *head) noHeader() error {
	switch {
	case !h.whole:
		return fmt.Errorf("%s: no header ends within the limit of %d MiB from the start: check the file's line ends and quotes", h.name, textfile.HeadSize>>20)
	case len(strings.TrimSpace(string(h.text))) == 0:
		return fmt.Errorf("%s: the file is empty, without even a header: export it again", h.name)
	case h.headerLine > 0:
		return fmt.Errorf("%s: line %d, where the table should start, is blank or missing: set the option header_line", h.name, h.headerLine)
	}
	return fmt.Errorf("%s: no header in the first %d lines: set the option header_line", h.name, searchLines)
}
