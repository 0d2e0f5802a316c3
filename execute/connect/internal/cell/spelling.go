// Package cell reads numbers, times, booleans and missing values as people and
// spreadsheets spell them. What can be read in two ways is read only once the
// file or an option has settled which.
package cell

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Spelling is how one file writes its values. Spellings are comparable.
type Spelling struct {
	*rules
	marks marks
	order order
}

// rules is what the options say.
type rules struct {
	strict       bool
	nulls        []string // in place of the usual ones, unless nil
	digitNulls   bool     // some of nulls could pass for a value
	textNulls    []string
	grouping     bool // digits may be grouped
	markGiven    bool
	orderGiven   bool
	centuryStart int
	zone         Zone
	untyped      bool   // the format has the options of WithMarks
	currency     []byte // a sign that numbers may have
	epochScale   int    // digits from the unit of epoch_unit to microseconds, or -1
}

// Exact returns the spelling of package value, and no other.
func Exact() Spelling { return FromOptions(option.NewParser(nil), true) }

// FromOptions takes the options that every text format has. Numbers have a
// point and no grouping, unless WithMarks follows.
func FromOptions(o *option.Parser, strict bool) Spelling {
	r := &rules{strict: strict, markGiven: true, epochScale: -1}
	s := Spelling{rules: r, marks: settledMarks('.')}
	if list, ok := o.Text("nulls"); ok {
		r.nulls, r.digitNulls = splitList(list), strings.ContainsAny(list, "0123456789")
	}
	if name := o.Choice("date_order", string(dayFirst), string(monthFirst), string(yearFirst)); name != "" {
		s.order, r.orderGiven = order{first: fieldOrder(name), sure: true}, true
	}
	r.centuryStart = o.Int("century_start", 0, 1, 9900)
	if unit := o.Choice("epoch_unit", "s", "ms", "us"); unit != "" {
		r.epochScale = map[string]int{"s": 6, "ms": 3, "us": 0}[unit]
	}
	r.zone = TakeZone(o)
	return s
}

// WithMarks takes the options of a format whose cells have no type of their own.
func (s Spelling) WithMarks(o *option.Parser) Spelling {
	r := *s.rules
	s.rules, r.untyped = &r, true
	if sign, ok := o.Text("currency"); ok {
		r.currency = []byte(strings.TrimSpace(sign))
		if len(r.currency) == 0 || strings.ContainsAny(sign, "0123456789+-()") || strings.Trim(sign, "., ") == "" {
			o.Refuse("currency", `a sign or a code, such as "€" or "EUR"`)
		}
	}
	if list, ok := o.Text("text_nulls"); ok {
		r.textNulls = splitList(list)
	}
	if mark := o.Choice("decimal_mark", ".", ","); mark != "" {
		s.marks, r.grouping = settledMarks(mark[0]), true
	} else if !r.strict {
		s.marks, r.grouping, r.markGiven = marks{}, true, false
	}
	return s
}

func splitList(list string) []string {
	items := strings.Split(list, ",")
	for i := range items {
		items[i] = strings.TrimSpace(items[i])
	}
	return items
}

// Shortcuts says which plain forms a caller may read for itself, with the result that Read would give.
type Shortcuts struct {
	Numbers bool // digits, with a minus sign or none
	Mark    byte // and with this decimal mark,
	Thirds  bool // even if exactly three digits follow it
	Bools   bool // true and false
	Dates   bool // what value.ParseDate reads
	Times   bool // what value.ParseTimestamp reads
}

// Shortcuts returns those that hold under s.
func (s Spelling) Shortcuts() Shortcuts {
	if s.digitNulls || s.listed([]byte("true")) || s.listed([]byte("false")) {
		return Shortcuts{}
	}
	mark := cmp.Or(s.marks.decimal, '.')
	return Shortcuts{Numbers: true, Mark: mark, Thirds: s.marks.fractions, Bools: true, Dates: true, Times: !s.zone.Given()}
}

// HasTextNulls reports whether IsTextNull is ever true.
func (s Spelling) HasTextNulls() bool { return s.textNulls != nil }

// IsTextNull reports whether an unquoted cell of a string column stands for NULL.
func (s Spelling) IsTextNull(text []byte) bool { return among(text, s.textNulls) }

func (s Spelling) listed(text []byte) bool { return among(text, s.nulls) }

func among(text []byte, list []string) bool {
	return slices.ContainsFunc(list, func(item string) bool { return string(text) == item })
}

// Read reads a cell of any type but string.
func (s Spelling) Read(text []byte, t value.Type) (v value.Scalar, p Problem) {
	text, v.Null = s.present(text, t.Kind())
	switch {
	case v.Null:
	case t.Kind() == value.Bool:
		v.Int, p = s.boolean(text)
	case t.Kind() == value.Float64:
		v.Float, p = s.float(text)
	case t.Wide():
		v, p = s.wide(text, t)
	case t.Exact():
		v.Int, p = s.exact(text, t)
	case t.Kind() == value.Date:
		v.Int, p = s.date(text)
	default:
		v.Int, p = s.timestamp(text)
	}
	if p == syntax && t.Numeric() && s.untyped && s.currency == nil && s.isAmount(text) {
		p = hasCurrency
	}
	return v, p
}

// present returns text without the spaces around it, and whether it stands for NULL.
func (s Spelling) present(text []byte, kind value.Kind) (trimmed []byte, null bool) {
	if !s.strict {
		text = bytes.TrimSpace(text)
	}
	if len(text) == 0 || s.strict || s.nulls != nil {
		return text, len(text) == 0 || s.listed(text)
	}
	var buf [word]byte
	switch string(lower(&buf, text)) {
	case "na", "n/a", "#n/a", "<na>", "null", "none", "nil", `\n`, "nat":
		return text, true
	case "nan":
		return text, kind != value.Float64
	}
	return text, false
}

func (s Spelling) boolean(text []byte) (int64, Problem) {
	if n, err := value.ParseBool(text); err == nil || s.strict {
		return n, problemOf(err)
	}
	var buf [word]byte
	switch string(lower(&buf, text)) {
	case "t", "yes", "y", "on", "1":
		return 1, None
	case "f", "no", "n", "off", "0":
		return 0, None
	}
	return 0, syntax
}

// word is the length of the longest word that a cell is compared with.
const word = len("september")

// lower returns text with small ASCII letters, or nothing if it is longer than buf.
func lower(buf *[word]byte, text []byte) []byte {
	if len(text) > word {
		return nil
	}
	for i, c := range text {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		buf[i] = c
	}
	return buf[:len(text)]
}
