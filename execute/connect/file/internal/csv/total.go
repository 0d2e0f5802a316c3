package csv

import (
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// totalRule is what to do with a last row that looks like a sum of the others.
// Read as data it would double every total, so the zero rule refuses it.
type totalRule string

const (
	skipTotal totalRule = "skip"
	keepTotal totalRule = "keep"
)

// checkTotal applies the rule to t's last row, if that is the last of the file.
func (s *scanner) checkTotal(t *table.Table) {
	if len(t.Rows) == 0 {
		return
	}
	span := t.Rows[len(t.Rows)-1]
	rest := s.text[textfile.SkipLineEnd(s.text, int(span.End)):]
	if len(rest) > 0 && (!s.skipBlank || !s.isBlank(rest)) || !isTotal(s.record(s.text, int(span.Start)).cells) {
		return
	}
	t.Rows = t.Rows[:len(t.Rows)-1]
	if s.totalRow != skipTotal {
		t.Faults = append(t.Faults, table.Fault{
			Span: span, Cause: "the last row looks like a total of the others", Value: string(s.text[span.Start:span.End]),
			Fix: `set the option total_row to "skip" or "keep"`,
		})
	}
}

// isTotal reports whether cells are a word for a total, and then one or more numbers.
func isTotal(cells []string) bool {
	labelled, numbers := false, 0
	for _, text := range cells {
		text = strings.ToLower(strings.Trim(text, " :"))
		switch {
		case text == "":
		case labelled && strings.ContainsFunc(text, unicode.IsDigit):
			numbers++
		case !labelled && (text == "total" || text == "totals" || text == "grand total"):
			labelled = true
		default:
			return false
		}
	}
	return numbers > 0
}
