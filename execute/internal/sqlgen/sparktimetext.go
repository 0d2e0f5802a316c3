package sqlgen

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Times are written and read a directive at a time. Spark's own formats have other rules for digits, spaces and case.

func (g *spark) strftime(e *expr.Expr, args []string) string {
	parts, err := expr.ParseTimeFormat(constantText(e, 1), false)
	if err != nil {
		return g.fail(err)
	}
	return g.let(args[:1], func(t []string) string {
		local := t[0]
		if e.Zone != "" {
			local = g.instant("unix_micros(" + clock(t[0], e.Zone) + ")")
		}
		return g.let([]string{t[0], local}, func(a []string) string {
			pieces := each(parts, func(part expr.TimePart) string { return writeTimePart(part, a[0], a[1]) })
			return fmt.Sprintf("IF(%s IS NULL, NULL, concat(%s))", a[1], list(pieces))
		})
	})
}

// writeTimePart takes a time, and what the clocks then show.
func writeTimePart(part expr.TimePart, t, local string) string {
	names := map[byte]string{'p': "a", 'b': "MMM", 'B': "MMMM", 'a': "E", 'A': "EEEE"}
	numbers := map[byte]string{
		'Y': "year(%s)", 'y': "year(%s) %% 100", 'G': "extract(YEAROFWEEK FROM %s)", 'V': "weekofyear(%s)",
		'm': "month(%s)", 'd': "day(%s)", 'j': "dayofyear(%s)", 'u': "weekday(%s) + 1", 'w': "dayofweek(%s) - 1",
		'H': "hour(%s)", 'I': "(hour(%s) + 11) %% 12 + 1", 'M': "minute(%s)", 'S': "second(%s)",
		'f': "pmod(unix_micros(%s), 1000000)", 'g': "pmod(unix_micros(%s), 1000000) DIV 1000",
	}
	switch d := part.Directive; {
	case d == 0:
		return sparkText(part.Text)
	case d == 'z':
		minutes := fmt.Sprintf("((unix_micros(%s) - unix_micros(%s)) DIV 60000000)", local, t)
		const format = "replace(format_string('%%s%%02d:%%02d', IF(%[1]s < 0, '-', '+'), abs(%[1]s) DIV 60, abs(%[1]s) %% 60), ':00', '')"
		return fmt.Sprintf(format, minutes)
	case names[d] != "":
		return fmt.Sprintf("date_format(%s, '%s')", local, names[d])
	case part.Unpadded:
		return "CAST(" + fmt.Sprintf(numbers[d], local) + " AS STRING)"
	default:
		return fmt.Sprintf("lpad(CAST(%s AS STRING), %d, '0')", fmt.Sprintf(numbers[d], local), part.Digits())
	}
}

// timePattern returns one that has a group for each directive, and the groups' numbers. No part gives back what it has taken.
func timePattern(parts []expr.TimePart) (pattern string, groups map[byte]int) {
	const space = `[ \t-\r]`
	forms := map[byte]string{
		'p': `(?i)[ap]m`, 'z': `Z|[+-]\d\d(?::\d{0,2}|\d{1,2})?`,
		'B': `(?i)january|february|march|april|may|june|july|august|september|october|november|december`,
		'b': `(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`, 'a': `(?i)sun|mon|tue|wed|thu|fri|sat`,
		'A': `(?i)(?:sun|mon|tues|wednes|thurs|fri|satur)day`,
	}
	pattern, groups = `\A`+space+`*+`, map[byte]int{}
	for i, part := range parts {
		form := forms[part.Directive] + regexp.MustCompile(space+"+").ReplaceAllLiteralString(regexp.QuoteMeta(part.Text), space+"+")
		if part.Digits() > 0 {
			form = fmt.Sprintf(`\d{1,%d}`, part.Digits())
		}
		pattern += "((?>" + form + "))"
		groups[part.Directive] = i + 1
	}
	return pattern + space + `*\z`, groups
}

func (g *spark) strptime(e *expr.Expr, args []string) string {
	parts, err := expr.ParseTimeFormat(constantText(e, 1), true)
	if err != nil {
		return g.fail(err)
	}
	pattern, groups := timePattern(parts)
	return g.let(args[:1], func(a []string) string {
		fields := timeFields{}
		for directive, group := range groups {
			fields[directive] = fmt.Sprintf("regexp_extract(%s, %s, %d)", a[0], sparkText(pattern), group)
		}
		attempt := fmt.Sprintf("IF(%s RLIKE %s, %s, NULL)", a[0], sparkText(pattern), g.tryInstant(fields.micros()))
		if !e.FailsItself() {
			return attempt
		}
		return g.sure("text that is not a time in the format", attempt, a[0])
	})
}

// timeFields has the text of each directive that was read.
type timeFields map[byte]string

// number returns a directive's, which is NULL outside a range, or else a default.
func (f timeFields) number(directive byte, least, most int, absent string) string {
	if f[directive] == "" {
		return absent
	}
	return fmt.Sprintf("get(filter(array(CAST(%s AS BIGINT)), n -> n BETWEEN %d AND %d), 0)", f[directive], least, most)
}

// days returns those from 1970, or NULL if there is no such date.
func (f timeFields) days() string {
	year := f.number('Y', 1, 9999, "((("+f.number('y', 0, 99, "NULL")+" + 31) % 100) + 1969)")
	if f['Y']+f['y'] == "" {
		year = "1900"
	}
	month := f.number('m', 1, 12, "1")
	if name := f['b'] + f['B']; name != "" {
		month = fmt.Sprintf("((instr('janfebmaraprmayjunjulaugsepoctnovdec', lower(left(%s, 3))) + 2) DIV 3)", name)
	}
	date := func(month, day string) string {
		return fmt.Sprintf("unix_date(TRY_CAST(lpad(%s, 4, '0') || '-' || %s || '-' || %s AS DATE))", year, month, day)
	}
	if f['j'] == "" {
		return date(month, f.number('d', 1, 31, "1"))
	}
	day := "(" + date("1", "1") + " + " + f.number('j', 1, 366, "") + " - 1)"
	return fmt.Sprintf("IF(%[1]s <= %s, %[1]s, NULL)", day, date("12", "31"))
}

// micros returns those from 1970, or NULL if there is no such time.
func (f timeFields) micros() string {
	hour := f.number('H', 0, 23, f.number('I', 1, 12, "0"))
	if f['p'] != "" {
		hour = fmt.Sprintf("(%s %% 12 + IF(lower(%s) = 'pm', 12, 0))", hour, f['p'])
	}
	terms := []string{
		f.days() + " * 86400000000L", hour + " * 3600000000L", f.number('M', 0, 59, "0") + " * 60000000L",
		f.number('S', 0, 59, "0") + " * 1000000L",
	}
	if fraction := f['f'] + f['g']; fraction != "" {
		terms = append(terms, "CAST(rpad("+fraction+", 6, '0') AS BIGINT)")
	}
	if offset := f['z']; offset != "" {
		digits := "CAST(rpad(regexp_replace(" + offset + ", '[^0-9]', ''), 4, '0') AS BIGINT)"
		minutes := fmt.Sprintf("IF(startswith(%s, '-'), 1, -1) * (%[2]s DIV 100 * 60 + %[2]s %% 100)", offset, digits)
		valid := sparkText(`\A(?:Z|[+-](?:[01][0-9]|2[0-3])(?::?[0-5][0-9])?)\z`)
		terms = append(terms, fmt.Sprintf("IF(%s RLIKE %s, %s * 60000000L, NULL)", offset, valid, minutes))
	}
	return "(" + strings.Join(terms, " + ") + ")"
}
