package cell

import (
	"bytes"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// clock is a time of day.
type clock struct {
	micros int64
	zoned  bool
	offset int // seconds east of UTC
}

// moment reads a date and the time of day that may follow it.
func (s Spelling) moment(text []byte) (days int64, c clock, p Problem) {
	fields, rest, ok := splitDate(text)
	if ok && len(rest) > 0 {
		c, ok = readClock(rest)
	}
	p = syntax
	if ok {
		days, p = s.day(fields)
	}
	if p == syntax {
		if isNumber, _ := splitNumber(text, nil).readsWith('.'); isNumber {
			p = bareNumber
		}
	}
	return days, c, p
}

// readClock reads all that follows a date. Digits finer than a microsecond are cut off.
func readClock(text []byte) (c clock, ok bool) {
	if text[0]|0x20 == 't' {
		text = text[1:]
	} else if text = bytes.TrimPrefix(text, []byte{','}); !bytes.HasPrefix(text, []byte{' '}) {
		return c, false
	}
	text = bytes.TrimSpace(text)
	digits := leadingDigits(text)
	if digits != 1 && digits != 2 {
		return c, false
	}
	hour := atoi(text[:digits])
	minute, text, ok := cutSixtieths(text[digits:])
	second, text, hasSeconds := cutSixtieths(text)
	if hasSeconds && len(text) > 1 && (text[0] == '.' || text[0] == ',') && isDigit(text[1]) {
		text = text[1:]
		for unit := int64(100_000); len(text) > 0 && isDigit(text[0]); unit /= 10 {
			c.micros, text = c.micros+int64(text[0]-'0')*unit, text[1:]
		}
	}
	var buf [word]byte
	name, rest := cutWord(bytes.TrimSpace(text))
	if half := lower(&buf, name); string(half) == "am" || string(half) == "pm" {
		ok = hour >= 1 && hour <= 12
		hour %= 12
		if half[0] == 'p' {
			hour += 12
		}
		name, rest = cutWord(bytes.TrimSpace(rest))
	}
	c.micros += int64(hour*3600+minute*60+second) * 1e6
	switch string(lower(&buf, name)) {
	case "z":
		c.zoned, ok = true, ok && len(rest) == 0
	case "utc", "gmt":
		c.zoned = true
	default:
		ok = ok && len(name) == 0
	}
	if len(rest) > 0 && ok {
		c.zoned = true
		c.offset, ok = readOffset(rest)
	}
	return c, ok && hour < 24
}

// cutSixtieths takes :00 to :59 from the start of text.
func cutSixtieths(text []byte) (n int, rest []byte, ok bool) {
	if len(text) < 3 || text[0] != ':' || leadingDigits(text[1:]) != 2 || text[1] > '5' {
		return 0, text, false
	}
	return atoi(text[1:3]), text[3:], true
}

// readOffset reads +7, +07, +0700 or +07:00.
func readOffset(text []byte) (seconds int, ok bool) {
	sign, text := text[0], text[1:]
	var hours, minutes int
	switch digits := leadingDigits(text); digits {
	case 1, 2:
		hours = atoi(text[:digits])
		minutes, text, _ = cutSixtieths(text[digits:])
	case 4:
		hours, minutes, text = atoi(text[:2]), atoi(text[2:4]), text[4:]
	default:
		return 0, false
	}
	seconds = hours*3600 + minutes*60
	if sign == '-' {
		seconds = -seconds
	}
	return seconds, (sign == '+' || sign == '-') && len(text) == 0 && hours < 24 && minutes < 60
}

func (s Spelling) timestamp(text []byte) (int64, Problem) {
	if s.epochScale >= 0 {
		if micros, err := value.ParseDecimal(text, value.DecimalOf(value.MaxPrecision, s.epochScale)); problemOf(err) != syntax {
			if err != nil {
				return 0, problemOf(err)
			}
			return inYears(micros)
		}
	}
	if s.strict && !s.orderGiven {
		if _, err := value.ParseTimestamp(text); err != nil {
			return 0, problemOf(err)
		}
	}
	days, c, p := s.moment(text)
	wall := days*value.MicrosPerDay + c.micros
	switch {
	case p != None:
		return 0, p
	case !c.zoned:
		return s.zone.Instant(wall)
	}
	return inYears(wall - int64(c.offset)*1e6)
}

func inYears(micros int64) (int64, Problem) {
	if micros < value.MinTimestamp || micros > value.MaxTimestamp {
		return 0, outOfRange
	}
	return micros, None
}
