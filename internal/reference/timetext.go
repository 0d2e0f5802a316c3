package reference

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func strftime(x *expr.Expr, args Row) (value.Scalar, error) {
	parts, errFormat := expr.ParseTimeFormat(args[1].Text, false)
	z, errZone := loadZone(x.Zone)
	if err := errors.Join(errFormat, errZone); err != nil {
		return null(), err
	}
	if _, err := instant(z.clock(args[0].Int)); err != nil {
		return null(), err
	}
	t := time.UnixMicro(args[0].Int).In(z.Location)
	isoYear, week := t.ISOWeek()
	texts := map[byte]string{
		'G': fmt.Sprintf("%04d", isoYear), 'V': fmt.Sprintf("%02d", week), 'w': fmt.Sprint(int(t.Weekday())), 'u': fmt.Sprint(weekday(t)),
		'f': t.Format(".000000")[1:], 'g': t.Format(".000")[1:], 'z': strings.TrimSuffix(t.Format("-07:00"), ":00"),
	}
	layouts := map[byte]string{
		'Y': "2006", 'y': "06", 'm': "01", 'd': "02", 'j': "002", 'H': "15", 'I': "03", 'M': "04", 'S': "05",
		'p': "PM", 'b': "Jan", 'B': "January", 'a': "Mon", 'A': "Monday",
	}
	result := ""
	for _, part := range parts {
		written := part.Text + texts[part.Directive] + t.Format(layouts[part.Directive])
		if n, _ := strconv.Atoi(written); part.Unpadded {
			written = strconv.Itoa(n)
		}
		result += written
	}
	return text(result), nil
}

func weekday(t time.Time) int {
	if t.Weekday() == time.Sunday {
		return 7
	}
	return int(t.Weekday())
}

// cutFields returns the text of each directive. It never goes back to give one of them less.
func cutFields(s string, parts []expr.TimePart) (fields map[byte]string, ok bool) {
	const space = `[ \t-\r]`
	forms := map[byte]string{
		'p': `(?i)[ap]m`, 'z': `Z|[+-]\d\d(:\d{0,2}|\d{1,2})?`,
		'b': `(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec`, 'a': `(?i)sun|mon|tue|wed|thu|fri|sat`,
		'B': `(?i)january|february|march|april|may|june|july|august|september|october|november|december`,
		'A': `(?i)(sun|mon|tues|wednes|thurs|fri|satur)day`,
	}
	take := func(form string) (string, bool) {
		at := regexp.MustCompile(`\A(?:` + form + `)`).FindStringIndex(s)
		if at == nil {
			return "", false
		}
		taken := s[:at[1]]
		s = s[at[1]:]
		return taken, true
	}
	take(space + "*")
	fields = map[byte]string{}
	for _, part := range parts {
		form := forms[part.Directive] + regexp.MustCompile(space+"+").ReplaceAllLiteralString(regexp.QuoteMeta(part.Text), space+"+")
		if digits := part.Digits(); digits > 0 {
			form = fmt.Sprintf(`\d{1,%d}`, digits)
		}
		if fields[part.Directive], ok = take(form); !ok {
			return nil, false
		}
	}
	_, ok = take(space + `*\z`)
	return fields, ok
}

func strptime(x *expr.Expr, args Row) (value.Scalar, error) {
	parts, err := expr.ParseTimeFormat(args[1].Text, true)
	if err != nil {
		return null(), err
	}
	fields, ok := cutFields(args[0].Text, parts)
	t, err := timeOf(fields)
	if !ok {
		err = errors.New("text that is not in the format")
	}
	if err != nil && x.Name == "try_strptime" {
		return null(), nil
	}
	return t, err
}

// timeOf writes the fields again at their full widths, for package time to read.
func timeOf(fields map[byte]string) (value.Scalar, error) {
	layouts := map[byte]string{
		'Y': "2006", 'y': "06", 'm': "01", 'd': "02", 'j': "002", 'H': "15", 'I': "03", 'M': "04", 'S': "05", 'p': "PM", 'b': "Jan",
		'B': "January",
	}
	var layout, written []string
	if fields['Y']+fields['y'] == "" {
		layout, written = []string{"2006"}, []string{"1900"}
	}
	for directive, piece := range layouts {
		if field := strings.ToUpper(fields[directive]); field != "" {
			zeros := max(expr.TimePart{Directive: directive}.Digits()-len(field), 0)
			layout, written = append(layout, piece), append(written, strings.Repeat("0", zeros)+field)
		}
	}
	t, err := time.Parse(strings.Join(layout, " "), strings.Join(written, " "))
	midnight, errOffset := value.ParseTimestamp([]byte("1970-01-01T00:00" + fields['z']))
	if err := errors.Join(err, errOffset); err != nil || t.Year() < 1 || fields['I'] != "" && strings.Trim(fields['I'], "0") == "" {
		return null(), errors.New("there is no such time")
	}
	micros, _ := strconv.ParseInt((fields['f'] + fields['g'] + "000000")[:6], 10, 64)
	return instant(t.UnixMicro() + micros + midnight)
}
