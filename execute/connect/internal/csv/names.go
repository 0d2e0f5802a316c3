package csv

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// guessNames finds the columns with no schema to go by. The separator is the one
// that gives most records one width, and the header is the first of those that
// is about as full as the rows. Columns with no name are left out.
func (h *head) guessNames() ([]string, error) {
	starts := h.starts()
	if len(starts) == 0 {
		return nil, h.noHeader()
	}
	var best []record
	var in dialect
	for _, d := range h.dialects() {
		if rows := h.table(d, starts[0]); len(rows) > 0 && (best == nil || likelier(rows, best)) {
			best, in = rows, d
		}
	}
	if best == nil {
		return nil, h.noHeader()
	}
	fullest := slices.MaxFunc(best, func(a, b record) int { return a.filled() - b.filled() }).filled()
	top := best[0]
	if h.headerLine == 0 && fullest > 0 {
		top = best[slices.IndexFunc(best, func(r record) bool { return 2*r.filled() > fullest || leadsRows(r, best) })]
	}
	top = h.withPadding(in, top.start).record(h.text, top.start)
	if len(top.cells) > textfile.MaxColumns {
		return nil, h.tooWide(top)
	}
	return h.names(top)
}

// leadsRows reports whether r is a header whose first cell alone is empty, as above a table's row labels.
func leadsRows(r record, rows []record) bool {
	return r.start == rows[0].start && r.cells[0] == "" && r.filled() > 0 && r.filled() == len(r.cells)-1
}

// table returns the first records that have the commonest width, or the header's if its line is given.
func (h *head) table(d dialect, at int) []record {
	rows := h.records(h.withPadding(d, at), at)
	if len(rows) == 0 {
		return nil
	}
	width := len(rows[0].cells)
	if h.headerLine == 0 && h.header {
		counts := map[int]int{}
		for _, r := range rows {
			n := len(r.cells)
			counts[n]++
			if counts[n] > counts[width] || counts[n] == counts[width] && width == 1 {
				width = n
			}
		}
	}
	first := slices.IndexFunc(rows, func(r record) bool { return len(r.cells) == width })
	if above := first - 1; above >= 0 && h.header && h.rowWidth(rows[above], rows[first:]) == width {
		first = above // It is a header that differs from its rows by a separator at the end.
	}
	top := rows[first].start
	return slices.DeleteFunc(rows, func(r record) bool { return len(r.cells) != width && r.start != top })
}

func likelier(a, b []record) bool {
	widthA, widthB := len(a[0].cells), len(b[0].cells)
	if widthA == 1 || widthB == 1 || len(a) == len(b) {
		return widthA > widthB
	}
	return len(a) > len(b)
}

func (h *head) names(top record) ([]string, error) {
	var names []string
	seen := map[string]bool{}
	numbers := true
	for i, name := range top.cells {
		if !h.header {
			name = fmt.Sprintf("column%d", i+1)
		} else if !h.strict {
			name = strings.TrimSpace(name)
		}
		if name == "" {
			continue
		}
		if seen[name] {
			return nil, h.fault(top, "two columns have one name", "rename one in the file, or set the option header_line")
		}
		names, seen[name] = append(names, name), true
		numbers = numbers && unicode.IsDigit(rune(name[len(name)-1])) && !strings.ContainsFunc(name, unicode.IsLetter)
	}
	if len(names) == 0 || numbers && h.headerLine == 0 {
		return nil, h.fault(top, "this does not look like a header", `set the option header_line or separator, or set header to "false"`)
	}
	return names, nil
}
