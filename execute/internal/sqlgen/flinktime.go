package sqlgen

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func (g *flink) calendar(e *expr.Expr, args []string) string {
	unit := ""
	if e.Args[0].Type.Kind() == value.String {
		unit, args = strings.ToLower(constantText(e, 0)), args[1:]
	}
	if e.Name != "date_diff" && e.Name != "date_add" {
		args = []string{args[0], g.integer(0)}
	}
	return g.call("calendar", "'"+e.Name+"'", flinkText(unit), flinkText(e.Zone), args[0], args[1])
}

func (g *flink) epoch(e *expr.Expr, args []string) string {
	nanoseconds := expr.EpochUnits()[strings.ToLower(constantText(e, 1))]
	return g.call("epoch", "'"+e.Name+"'", args[0], g.integer(nanoseconds))
}

// formatTime passes each part of the format as '=' and its text, or as a directive's letter and its least digits.
func (g *flink) formatTime(e *expr.Expr, args []string) string {
	parts, err := expr.ParseTimeFormat(constantText(e, 1), false)
	if err != nil {
		return g.fail(err)
	}
	if len(parts) == 0 {
		parts = []expr.TimePart{{}}
	}
	written := each(parts, func(part expr.TimePart) string {
		switch {
		case part.Directive == 0:
			return flinkText("=" + part.Text)
		case part.Unpadded:
			return fmt.Sprintf("'%c1'", part.Directive)
		}
		return fmt.Sprintf("'%c%d'", part.Directive, part.Digits())
	})
	return g.call("format_time", args[0], flinkText(e.Zone), list(written))
}

// parseTime passes the format as a pattern with a group for each directive. No part of that gives back what it has taken.
func (g *flink) parseTime(e *expr.Expr, args []string) string {
	parts, err := expr.ParseTimeFormat(constantText(e, 1), true)
	if err != nil {
		return g.fail(err)
	}
	var directives []byte
	for _, part := range parts {
		if part.Directive != 0 {
			directives = append(directives, part.Directive)
		}
	}
	step := g.s
	if e.Name == "try_strptime" {
		step = -1 // It then gives NULL in place of a failure.
	}
	form := `\s*+` + strings.Join(each(parts, timePartForm), "") + `\s*+`
	return fmt.Sprintf("pipeplan_parse_time(%d, %s, %s, '%s')", step, args[0], flinkText(form), directives)
}

func timePartForm(part expr.TimePart) string {
	switch {
	case part.Directive == 0:
		return spacedForm(part.Text)
	case part.Digits() > 0:
		return fmt.Sprintf(`([0-9]{1,%d}+)`, part.Digits())
	case part.Directive == 'z':
		return `(Z|[+-][0-9]{2}(?::?[0-9]{2}|(?![:0-9])))`
	}
	return "((?i:" + map[byte]string{
		'p': "am|pm",
		'a': "sun|mon|tue|wed|thu|fri|sat",
		'A': "sunday|monday|tuesday|wednesday|thursday|friday|saturday",
		'b': "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
		'B': "january|february|march|april|may|june|july|august|september|october|november|december",
	}[part.Directive] + "))"
}

// spacedForm matches some text, with any run of white space for any other.
func spacedForm(text string) string {
	var form strings.Builder
	inSpace := false
	for _, r := range text {
		isSpace := r == ' ' || '\t' <= r && r <= '\r'
		if !isSpace {
			fmt.Fprintf(&form, `\x{%x}`, r)
		} else if !inSpace {
			form.WriteString(`\s++`)
		}
		inSpace = isSpace
	}
	return form.String()
}
