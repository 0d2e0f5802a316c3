package calendar

import (
	"bytes"
	"strconv"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Format is that of strftime or strptime.
type Format []expr.TimePart

// Append writes a time as clocks in a zone show it.
func (f Format) Append(dst []byte, t int64, z *Zone) []byte {
	clock := z.Clock(t)
	for _, part := range f {
		switch part.Directive {
		case 0:
			dst = append(dst, part.Text...)
		case 'a', 'A', 'b', 'B', 'p':
			dst = clock.AppendFormat(dst, map[byte]string{'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'p': "PM"}[part.Directive])
		case 'z':
			dst = appendOffset(dst, int(z.Offset(t)/60e6))
		default:
			digits := part.Digits()
			if part.Unpadded {
				digits = 1
			}
			dst = appendPadded(dst, fieldOf(clock, part.Directive), digits)
		}
	}
	return dst
}

func appendPadded(dst []byte, n, digits int) []byte {
	for least := value.Pow10(digits - 1); least > 1 && int64(n) < least; least /= 10 {
		dst = append(dst, '0')
	}
	return strconv.AppendInt(dst, int64(n), 10)
}

// appendOffset writes +02, or +05:30.
func appendOffset(dst []byte, minutes int) []byte {
	sign := byte('+')
	if minutes < 0 {
		sign, minutes = '-', -minutes
	}
	dst = appendPadded(append(dst, sign), minutes/60, 2)
	if minutes%60 != 0 {
		dst = appendPadded(append(dst, ':'), minutes%60, 2)
	}
	return dst
}

// Weekday returns the day of the week, from 1 on Monday.
func Weekday(clock time.Time) int { return (int(clock.Weekday())+6)%7 + 1 }

// Week returns the week of the year, by ISO 8601.
func Week(clock time.Time) int {
	_, week := clock.ISOWeek()
	return week
}

func fieldOf(clock time.Time, directive byte) int {
	switch directive {
	case 'Y':
		return clock.Year()
	case 'y':
		return clock.Year() % 100
	case 'G':
		year, _ := clock.ISOWeek()
		return year
	case 'm':
		return int(clock.Month())
	case 'V':
		return Week(clock)
	case 'd':
		return clock.Day()
	case 'j':
		return clock.YearDay()
	case 'u':
		return Weekday(clock)
	case 'w':
		return int(clock.Weekday())
	case 'H':
		return clock.Hour()
	case 'I':
		return (clock.Hour()+11)%12 + 1
	case 'M':
		return clock.Minute()
	case 'S':
		return clock.Second()
	case 'g':
		return clock.Nanosecond() / 1e6
	}
	return clock.Nanosecond() / 1e3
}

// reading is a time that is being parsed.
type reading struct {
	rest []byte
	ok   bool

	year, month, day, dayOfYear  int
	hour, minute, second, micros int
	half                         int // 1 for AM and 2 for PM, if either is given
	offset                       int // in minutes
}

const whiteSpace = " \t\n\v\f\r"

// Parse reads a time, which is in UTC unless it has an offset. What the format lacks is as on 1900-01-01 at midnight.
func (f Format) Parse(text []byte) (t int64, ok bool) {
	r := reading{rest: bytes.TrimLeft(text, whiteSpace), ok: true, year: 1900, month: 1, day: 1}
	for i := 0; r.ok && i < len(f); i++ {
		r.part(f[i])
	}
	day, exists := value.Days(r.year, r.month, r.day)
	if r.dayOfYear > 0 {
		last, _ := value.Days(r.year, 12, 31)
		day += int64(r.dayOfYear - 1)
		exists = exists && day <= last
	}
	if r.half > 0 {
		r.hour = r.hour%12 + 12*(r.half-1)
	}
	t = day*value.MicrosPerDay + int64((r.hour*60+r.minute-r.offset)*60+r.second)*1e6 + int64(r.micros)
	return t, r.ok && exists && len(bytes.TrimLeft(r.rest, whiteSpace)) == 0 && value.MinTimestamp <= t && t <= value.MaxTimestamp
}

func (r *reading) part(p expr.TimePart) {
	switch p.Directive {
	case 0:
		r.literal(p.Text)
	case 'Y':
		r.year = r.number(p.Digits(), 1, 9999)
	case 'y':
		r.year = 1969 + (r.number(p.Digits(), 0, 99)+31)%100
	case 'm':
		r.month = r.number(p.Digits(), 1, 12)
	case 'd':
		r.day = r.number(p.Digits(), 1, 31)
	case 'j':
		r.dayOfYear = r.number(p.Digits(), 1, 366)
	case 'H':
		r.hour = r.number(p.Digits(), 0, 23)
	case 'I':
		r.hour = r.number(p.Digits(), 1, 12)
	case 'M':
		r.minute = r.number(p.Digits(), 0, 59)
	case 'S':
		r.second = r.number(p.Digits(), 0, 59)
	case 'f', 'g':
		before := len(r.rest)
		fraction := r.number(p.Digits(), 0, 999_999)
		r.micros = fraction * int(value.Pow10(6-(before-len(r.rest))))
	case 'b', 'B':
		r.month = r.word(12, p.Directive == 'b', func(i int) string { return time.Month(i + 1).String() })
	case 'a', 'A':
		r.word(7, p.Directive == 'a', func(i int) string { return time.Weekday(i).String() })
	case 'p':
		r.half = r.word(2, false, func(i int) string { return [...]string{"AM", "PM"}[i] })
	case 'z':
		r.zone()
	}
}

// literal takes any run of white space for any other.
func (r *reading) literal(text string) {
	isSpace := func(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }
	for i := 0; r.ok && i < len(text); i++ {
		switch {
		case i > 0 && isSpace(text[i]) && isSpace(text[i-1]):
		case isSpace(text[i]):
			r.ok = len(r.rest) > 0 && isSpace(r.rest[0])
			r.rest = bytes.TrimLeft(r.rest, whiteSpace)
		default:
			r.ok = r.accept(text[i])
		}
	}
}

func (r *reading) accept(c byte) bool {
	seen := len(r.rest) > 0 && r.rest[0] == c
	if seen {
		r.rest = r.rest[1:]
	}
	return seen
}

func (r *reading) seesDigit() bool { return len(r.rest) > 0 && r.rest[0]-'0' <= 9 }

// number takes as many digits as it can, and at least one.
func (r *reading) number(digits, least, most int) (n int) {
	r.ok = r.ok && r.seesDigit()
	for ; digits > 0 && r.seesDigit(); digits-- {
		n, r.rest = n*10+int(r.rest[0]-'0'), r.rest[1:]
	}
	r.ok = r.ok && least <= n && n <= most
	return n
}

// word takes one of some names, or its first three letters, in any case. It counts them from 1.
func (r *reading) word(count int, short bool, nameOf func(int) string) int {
	for i := range count {
		name := nameOf(i)
		if short {
			name = name[:3]
		}
		if len(r.rest) >= len(name) && bytes.EqualFold(r.rest[:len(name)], []byte(name)) {
			r.rest = r.rest[len(name):]
			return i + 1
		}
	}
	r.ok = false
	return 1
}

// zone takes Z, +07, +0700 or +07:00.
func (r *reading) zone() {
	if r.accept('Z') {
		return
	}
	west := r.accept('-')
	r.ok = west || r.accept('+')
	twoDigits := func(most int) int {
		before := len(r.rest)
		n := r.number(2, 0, most)
		r.ok = r.ok && before-len(r.rest) == 2
		return n
	}
	r.offset = 60 * twoDigits(23)
	if r.accept(':') || r.seesDigit() {
		r.offset += twoDigits(59)
	}
	if west {
		r.offset = -r.offset
	}
}
