package csv

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// header is a record that may be the header, matched against the declared columns.
type header struct {
	record
	dialect dialect
	places  []int    // for each declared column, its cell, or -1
	missing []string // the declared columns that were not
	twice   string   // a declared column that two cells could be
	clash   bool
}

// findHeader returns the first line that, with some separator, names all the declared
// columns but the supplied ones, or else the line that names most.
func (h *head) findHeader(declared, supplied []string) (*header, error) {
	var best *header
	required := func(name string) bool { return !slices.Contains(supplied, name) }
	for _, at := range h.starts() {
		for _, d := range h.dialects() {
			c := h.match(h.withPadding(d, at), at, declared)
			if c != nil && (best == nil || c.beats(best)) {
				best = c
			}
		}
		if best != nil && !slices.ContainsFunc(best.missing, required) {
			break
		}
	}
	if best == nil {
		return nil, h.noHeader()
	}
	return best, nil
}

func (c *header) beats(other *header) bool {
	if len(c.missing) != len(other.missing) {
		return len(c.missing) < len(other.missing)
	}
	return c.start == other.start && len(c.cells) > len(other.cells)
}

// match gives each declared column the cell of its very name, or failing that, a free one that differs
// only in case and spaces, or at last in what stands between its words. It returns nil for a blank line.
func (h *head) match(d dialect, at int, declared []string) *header {
	c := &header{record: d.record(h.text, at), dialect: d, places: slices.Repeat([]int{-1}, len(declared))}
	if d.isBlank(h.text[at:c.end]) {
		return nil
	}
	taken := make([]bool, len(c.cells))
	left := make([]int, len(declared))
	for i := range left {
		left[i] = i
	}
	assign := func(fold func(string) string) {
		if len(left) == 0 {
			return
		}
		free := map[string][]int{}
		for i, text := range c.cells {
			if !taken[i] {
				name := fold(text)
				free[name] = append(free[name], i)
			}
		}
		left = slices.DeleteFunc(left, func(column int) bool {
			found := free[fold(declared[column])]
			if len(found) == 0 || taken[found[0]] {
				return false
			}
			if len(found) > 1 {
				c.twice, c.clash = declared[column], true
			}
			c.places[column], taken[found[0]] = found[0], true
			return true
		})
	}
	assign(func(name string) string { return name })
	if !h.strict {
		assign(format.FoldName)
		assign(format.JoinName)
	}
	for _, column := range left {
		c.missing = append(c.missing, declared[column])
	}
	return c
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
		return h.fault(c.record, "the header's quotes do not pair up", c.dialect.quoteFix(h.text[c.start:c.end]))
	case len(c.missing) > 0:
		return h.missingColumn(c)
	case c.clash:
		return h.fault(c.record, fmt.Sprintf("the header has the column %q more than once", c.twice), "rename all but one in the file")
	case h.headerLine == 0 && h.rowsAbove(c) > 2:
		return h.fault(c.record, "this looks like the header, but rows as wide come before it", "set the option header_line")
	}
	return nil
}

func (h *head) missingColumn(c *header) error {
	cause := fmt.Sprintf("the header has no column %q", c.missing[0])
	if more := len(c.missing) - 1; more > 0 {
		cause += fmt.Sprintf(", and lacks %d more of the schema's", more)
	}
	if near := c.resembling(c.missing[0]); near != "" {
		bad := h.fault(c.record, cause+", but has one like it", "declare the name that the file has")
		bad.Value = near
		return bad
	}
	if len(c.missing) < len(c.places) && !h.stored {
		return h.fault(c.record, cause, `declare the names that the file has, or set the option sparse to "true" if only some files have it`)
	}
	return h.fault(c.record, cause, "declare the names that the file has, or set the option separator, header_line or header")
}

// resembling returns a cell that is like a missing column's name, and is not that of another column.
func (c *header) resembling(name string) string {
	var free []string
	for i, text := range c.cells {
		if !slices.Contains(c.places, i) {
			free = append(free, text)
		}
	}
	return format.Resembling(name, free)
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

func (h *head) fault(r record, cause, fix string) *connect.RowError {
	text := string(h.text[r.start:r.end])
	return &connect.RowError{Place: textfile.Place(h.name, h.position(r.start).Line), Cause: cause, Value: text, Fix: fix, Row: text}
}

func (h *head) tooWide(r record) error {
	cause := fmt.Sprintf("more columns than the limit of %d", textfile.MaxColumns)
	return h.fault(r, cause, "check the file's line ends and the option separator")
}

func (h *head) noHeader() error {
	switch {
	case !h.whole:
		const cause = "%s: no header ends within the limit of %d MiB from the start: check the file's line ends and quotes"
		return fmt.Errorf(cause, h.name, textfile.HeadSize>>20)
	case len(strings.TrimSpace(string(h.text))) == 0:
		return fmt.Errorf("%s: %w, without even a header: export it again", h.name, format.ErrEmpty)
	case h.headerLine > 0:
		return fmt.Errorf("%s: line %d, where the table should start, is blank or missing: set the option header_line", h.name, h.headerLine)
	}
	return fmt.Errorf("%s: no header in the first %d lines: set the option header_line", h.name, searchLines)
}
