package cell

import (
	"bytes"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// marks is what is known of a file's decimal mark. Only numbers such as 1.234
// and 1,234 can be read with either, and the flags say when they are read at all.
type marks struct {
	decimal   byte // or 0: then each number must speak for itself
	fractions bool // with the decimal mark, outside int64 columns, they are fractions
	sure      bool // they are read with either mark, in any column
}

func settledMarks(decimal byte) marks { return marks{decimal, true, true} }

// number is a cell taken apart.
type number struct {
	negative       bool
	body, exponent []byte // the digits with their marks, and all from the e on
}

// splitNumber drops a currency's sign, unless that is empty. It may stand outside the number's own sign, or inside.
func splitNumber(text, currency []byte) (n number) {
	text, outside := cutCurrency(text, currency)
	last := len(text) - 1
	switch {
	case last < 1:
	case text[0] == '+':
		text = text[1:]
	case text[0] == '-':
		text, n.negative = text[1:], true
	case text[0] == '(' && text[last] == ')':
		text, n.negative = text[1:last], true
	case text[last] == '-':
		text, n.negative = text[:last], true
	default:
		text, n.negative = bytes.CutPrefix(text, []byte("−"))
	}
	if !outside {
		text, _ = cutCurrency(text, currency)
	}
	for i, c := range text {
		if c|0x20 == 'e' {
			n.body, n.exponent = text[:i], text[i:]
			return n
		}
	}
	n.body = text
	return n
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func leadingDigits(text []byte) int {
	for i, c := range text {
		if !isDigit(c) {
			return i
		}
	}
	return len(text)
}

// readsWith reports whether n is a number if mark is the decimal mark, and whether its digits are then grouped.
func (n number) readsWith(mark byte) (ok, grouped bool) {
	first := leadingDigits(n.body)
	rest := n.body[first:]
	grouped = len(rest) > 0 && rest[0] != mark
	if grouped {
		if first == 0 || first > 3 || n.body[0] == '0' || n.exponent != nil {
			return false, false
		}
		if rest, ok = skipGroups(rest, first); !ok {
			return false, false
		}
	}
	if len(rest) == 0 {
		return first > 0, grouped
	}
	fraction := rest[1:]
	return rest[0] == mark && leadingDigits(fraction) == len(fraction) && first+len(fraction) > 0, grouped
}

// skipGroups skips the groups after the first: threes, or as in India, twos and then a three.
func skipGroups(text []byte, first int) (rest []byte, ok bool) {
	r, size := utf8.DecodeRune(text)
	switch r {
	case ',', '.', ' ', '\u00a0', '\u2009', '\u202f', '\'', '’':
	default:
		return nil, false
	}
	between, twos, threes := text[:size], 0, 0
	for bytes.HasPrefix(text, between) {
		digits := leadingDigits(text[size:])
		switch {
		case digits == 3:
			threes++
		case digits == 2 && threes == 0 && first <= 2 && r == ',':
			twos++
		default:
			return nil, false
		}
		text = text[size+digits:]
	}
	return text, twos == 0 || threes == 1
}

// markOf returns the decimal mark to read n with.
func (s Spelling) markOf(n number, integer bool) (byte, Problem) {
	point, grouped := n.readsWith('.')
	if !s.grouping {
		if !point || grouped {
			return 0, syntax
		}
		return '.', None
	}
	comma, _ := n.readsWith(',')
	only := byte('.')
	switch {
	case point && comma:
		written := n.soleMark()
		if written == 0 || s.marks.sure || s.marks.fractions && written == s.marks.decimal && !integer {
			return s.marks.decimal, None
		}
		return 0, eitherMark
	case comma:
		only = ','
	case !point:
		return 0, syntax
	}
	if s.marks.decimal != 0 && s.marks.decimal != only {
		return 0, otherMark
	}
	return only, None
}

// soleMark returns the point or comma of a number that reads with either mark, or 0.
func (n number) soleMark() byte {
	if i := len(n.body) - 4; i > 0 && (n.body[i] == '.' || n.body[i] == ',') {
		return n.body[i]
	}
	return 0
}

// plain appends n as package value spells it.
func (n number) plain(dst []byte, mark byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	for _, c := range n.body {
		if isDigit(c) {
			dst = append(dst, c)
		} else if c == mark {
			dst = append(dst, '.')
		}
	}
	return append(dst, n.exponent...)
}

// loose reports whether numbers may have other forms than the plain ones.
func (s Spelling) loose() bool { return !s.strict || s.grouping || s.currency != nil }

func (s Spelling) float(text []byte) (float64, Problem) {
	var buf [64]byte
	last := text[len(text)-1] | 0x20
	isWord := 'a' <= last && last <= 'z' && !bytes.ContainsAny(text, "0123456789")
	if s.loose() && !isWord {
		n := splitNumber(text, s.currency)
		mark, p := s.markOf(n, false)
		if p != None {
			return 0, p
		}
		text = n.plain(buf[:0], mark)
	}
	f, err := value.ParseFloat(text)
	return f, problemOf(err)
}

// wide reads a wide decimal.
func (s Spelling) wide(text []byte, t value.Type) (value.Scalar, Problem) {
	var buf [64]byte
	if s.loose() {
		n := splitNumber(text, s.currency)
		mark, p := s.markOf(n, false)
		if p != None {
			return value.Scalar{}, p
		}
		text = n.plain(buf[:0], mark)
	}
	n, err := value.ParseWide(text, t)
	return n.Scalar(t), exactProblem(err, text, t)
}

// exact reads an int64 or a narrow decimal.
func (s Spelling) exact(text []byte, t value.Type) (int64, Problem) {
	var buf [64]byte
	integer := t.Kind() == value.Int64
	var n number
	if s.loose() {
		n = splitNumber(text, s.currency)
		mark, p := s.markOf(n, integer)
		if p != None {
			return 0, p
		}
		text = n.plain(buf[:0], mark)
	}
	var v int64
	var err error
	switch {
	case !integer:
		v, err = value.ParseDecimal(text, t)
	case s.strict:
		v, err = value.ParseInt(text)
	case n.exponent != nil:
		// Spreadsheets show numbers of twelve digits and more with an exponent, and save only what they show.
		if v, err = value.ParseDecimal(text, value.DecimalOf(11, 0)); problemOf(err) == outOfRange {
			return 0, rounded
		}
	default:
		whole, fraction, _ := bytes.Cut(text, []byte{'.'})
		if v, err = value.ParseInt(whole); err == nil && len(bytes.TrimRight(fraction, "0")) > 0 {
			err = value.ErrDigits
		}
	}
	return v, exactProblem(err, text, t)
}
