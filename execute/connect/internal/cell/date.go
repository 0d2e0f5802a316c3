package cell

import (
	"bytes"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

type fieldOrder string

const (
	dayFirst   fieldOrder = "dmy"
	monthFirst fieldOrder = "mdy"
	yearFirst  fieldOrder = "ymd"
)

// order is what is known of a file's dates. Unless it is sure, a date that can
// be read in both orders is not read.
type order struct {
	first fieldOrder // or "": then each date must speak for itself
	sure  bool
}

// field is a number in a date, or with no digits, the name of month n.
type field struct{ n, digits int }

// splitDate takes a date's three fields from the start of text.
func splitDate(text []byte) (f [3]field, rest []byte, ok bool) {
	if leadingDigits(text) == 8 {
		return [3]field{{atoi(text[:4]), 4}, {atoi(text[4:6]), 2}, {atoi(text[6:8]), 2}}, text[8:], true
	}
	if name, after := cutWord(text); isWeekday(name) {
		text = bytes.TrimLeft(after, "., ")
	}
	var gaps [2][]byte
	for i := range f {
		if i > 0 {
			after := bytes.TrimLeft(text, "-/., ")
			gaps[i-1], text = text[:len(text)-len(after)], after
		}
		if digits := leadingDigits(text); digits == 1 || digits == 2 || digits == 4 {
			f[i], text = field{atoi(text[:digits]), digits}, text[digits:]
			if suffix, after := cutWord(text); isOrdinal(suffix) {
				text = after
			}
			continue
		}
		var name []byte
		name, text = cutWord(text)
		f[i].n = monthOf(name)
		if f[i].n == 0 || i == 2 {
			return f, nil, false
		}
	}
	if f[0].digits == 0 || f[1].digits == 0 {
		return f, text, f[0].digits+f[1].digits > 0
	}
	return f, text, bytes.Equal(gaps[0], gaps[1]) && len(bytes.TrimRight(gaps[0], " ")) == 1 && gaps[0][0] != ','
}

func atoi(digits []byte) (n int) {
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}

func cutWord(text []byte) (letters, rest []byte) {
	i := 0
	for i < len(text) && (text[i]|0x20)-'a' < 26 {
		i++
	}
	return text[:i], text[i:]
}

// abbreviates reports whether text is three or more of the first letters of name.
func abbreviates(text []byte, name string) bool {
	return len(text) >= 3 && len(text) <= len(name) && strings.EqualFold(string(text), name[:len(text)])
}

func monthOf(name []byte) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(name, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isWeekday(name []byte) bool {
	for d := time.Sunday; d <= time.Saturday && len(name) > 0; d++ {
		if abbreviates(name, d.String()) {
			return true
		}
	}
	return false
}

func isOrdinal(suffix []byte) bool {
	switch string(suffix) {
	case "st", "nd", "rd", "th":
		return true
	}
	return false
}

// eitherWay reports whether f is two numbers and then a full year, and what day it is in each order.
func eitherWay(f [3]field) (dmy, mdy int64, isDMY, isMDY bool) {
	if f[2].digits != 4 || f[0].digits == 0 || f[0].digits == 4 || f[1].digits == 0 || f[1].digits == 4 {
		return 0, 0, false, false
	}
	dmy, isDMY = value.Days(f[2].n, f[1].n, f[0].n)
	mdy, isMDY = value.Days(f[2].n, f[0].n, f[1].n)
	return dmy, mdy, isDMY, isMDY
}

// day returns the date that f stands for.
func (s Spelling) day(f [3]field) (int64, Problem) {
	if dmy, mdy, isDMY, isMDY := eitherWay(f); isDMY || isMDY {
		switch first := s.order.first; {
		case isDMY && isMDY && dmy != mdy && (!s.order.sure || first == yearFirst):
			return 0, eitherOrder
		case isDMY && (first == dayFirst || first == ""):
			return dmy, None
		case isMDY && (first == monthFirst || first == ""):
			return mdy, None
		}
		return 0, otherOrder
	}
	first := dayFirst
	switch numeric := f[0].digits > 0 && f[1].digits > 0; {
	case f[0].digits == 4:
		first = yearFirst
	case f[0].digits == 0:
		first = monthFirst
	case f[2].digits == 4:
	case numeric && f[2].digits == 2 && (!s.orderGiven || s.centuryStart == 0):
		return 0, shortDate
	case numeric, s.orderGiven && s.order.first == yearFirst:
		first = s.order.first
	}
	y, m, d := f[2], f[1], f[0]
	switch first {
	case yearFirst:
		y, d = d, y
	case monthFirst:
		m, d = d, m
	}
	switch {
	case y.digits < 2 || m.digits == 4 || d.digits == 4:
		return 0, syntax
	case y.digits == 2 && s.centuryStart == 0:
		return 0, shortYear
	case y.digits == 2:
		y.n = s.centuryStart + (y.n+100-s.centuryStart%100)%100
	}
	days, ok := value.Days(y.n, m.n, d.n)
	if !ok {
		return 0, syntax
	}
	return days, None
}

func (s Spelling) date(text []byte) (int64, Problem) {
	if days, err := value.ParseDate(text); err == nil || s.strict && !s.orderGiven {
		return days, problemOf(err)
	}
	days, c, p := s.moment(text)
	if p == None && c.micros != 0 {
		return 0, timeOfDay
	}
	return days, p
}
