package value

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Dates and timestamps lie in the years 1 to 9999, which RFC 3339 can write.
const (
	MicrosPerDay = 86_400_000_000
	MinDate      = -719_162
	MaxDate      = 2_932_896
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (MaxDate+1)*MicrosPerDay - 1
)

// FloorDiv divides a by a positive b, rounding toward minus infinity.
func FloorDiv(a, b int64) int64 {
	q := a / b
	if a%b < 0 {
		q--
	}
	return q
}

// Days returns the date of a day in the calendar, and whether there is such a day.
func Days(year, month, day int) (int64, bool) {
	if year < 1 || year > 9999 || month < 1 || month > 12 || day < 1 {
		return 0, false
	}
	before := [...]int{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365}
	first, next := before[month-1], before[month]
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		if month > 2 {
			first++
		}
		if month > 1 {
			next++
		}
	}
	y := year - 1
	return int64(y*365+y/4-y/100+y/400+first+day-1) + MinDate, first+day <= next
}

// twoDigits reads text[0:2], giving a negative number if they are not digits.
func twoDigits(text []byte) int {
	a, b := text[0]-'0', text[1]-'0'
	if a > 9 || b > 9 {
		return -1 << 20
	}
	return int(a)*10 + int(b)
}

// ParseDate reads 2006-01-02.
func ParseDate(text []byte) (int64, error) {
	if len(text) != 10 || text[4] != '-' || text[7] != '-' {
		return 0, ErrSyntax
	}
	days, ok := Days(twoDigits(text)*100+twoDigits(text[2:]), twoDigits(text[5:]), twoDigits(text[8:]))
	if !ok {
		return 0, ErrSyntax
	}
	return days, nil
}

// ParseTimestamp reads a date, then optionally a T or a space and a time of day
// whose seconds, fraction and offset may each be left out. With no offset the
// time is UTC. A fraction finer than a microsecond is cut off.
func ParseTimestamp(text []byte) (int64, error) {
	days, err := ParseDate(text[:min(len(text), 10)])
	if err != nil || len(text) == 10 {
		return days * MicrosPerDay, err
	}
	if len(text) < 16 || text[10] != 'T' && text[10] != ' ' && text[10] != 't' || text[13] != ':' {
		return 0, ErrSyntax
	}
	hour, minute, second, micros := twoDigits(text[11:]), twoDigits(text[14:]), 0, 0
	rest := text[16:]
	if len(rest) >= 3 && rest[0] == ':' {
		second, rest = twoDigits(rest[1:]), rest[3:]
		if len(rest) >= 2 && rest[0] == '.' && rest[1]-'0' <= 9 {
			rest = rest[1:]
			for unit := 100_000; len(rest) > 0 && rest[0]-'0' <= 9; unit /= 10 {
				micros, rest = micros+int(rest[0]-'0')*unit, rest[1:]
			}
		}
	}
	offset, ok := parseOffset(rest)
	if !ok || uint(hour) > 23 || uint(minute) > 59 || uint(second) > 59 {
		return 0, ErrSyntax
	}
	t := days*MicrosPerDay + int64(hour*3600+minute*60+second-offset)*1e6 + int64(micros)
	if t < MinTimestamp || t > MaxTimestamp {
		return 0, ErrRange
	}
	return t, nil
}

// parseOffset reads nothing, Z, +07, +0700 or +07:00 as seconds east of UTC.
func parseOffset(text []byte) (seconds int, ok bool) {
	if len(text) == 0 || len(text) == 1 && text[0]|0x20 == 'z' {
		return 0, true
	}
	if len(text) < 3 || text[0] != '+' && text[0] != '-' {
		return 0, false
	}
	hours, minutes := twoDigits(text[1:]), 0
	switch {
	case len(text) == 5, len(text) == 6 && text[3] == ':':
		minutes = twoDigits(text[len(text)-2:])
	case len(text) != 3:
		return 0, false
	}
	seconds = hours*3600 + minutes*60
	if text[0] == '-' {
		seconds = -seconds
	}
	return seconds, uint(hours) <= 23 && uint(minutes) <= 59
}

// AppendDate writes 2006-01-02.
func AppendDate(dst []byte, days int64) []byte {
	return time.Unix(days*86400, 0).UTC().AppendFormat(dst, time.DateOnly)
}

// AppendTimestamp writes RFC 3339 in UTC, with as much of a fraction as is needed.
func AppendTimestamp(dst []byte, micros int64) []byte {
	return time.UnixMicro(micros).UTC().AppendFormat(dst, time.RFC3339Nano)
}

// Day is the length of "1d".
const Day = 24 * time.Hour

// ParseDuration reads Go's durations, which may start with whole days: "1d12h".
func ParseDuration(text string) (time.Duration, error) {
	d, err := parseDuration(text)
	if err != nil {
		return 0, fmt.Errorf(`%q is not a duration: write it like "90s", "1m30s" or "1d"`, text)
	}
	return d, nil
}

func parseDuration(text string) (time.Duration, error) {
	count, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseInt(count, 10, 64)
	var more time.Duration
	if err == nil && rest != "" {
		more, err = time.ParseDuration(rest)
	}
	if err != nil || more < 0 || max(days, -days) > int64((math.MaxInt64-more)/Day) || days == math.MinInt64 {
		return 0, errors.Join(err, ErrRange)
	}
	if strings.HasPrefix(count, "-") {
		more = -more
	}
	return time.Duration(days)*Day + more, nil
}

// FormatDuration writes d without units that are zero: "1d", "1h30m".
func FormatDuration(d time.Duration) string {
	if d != 0 && d%Day == 0 {
		return strconv.FormatInt(int64(d/Day), 10) + "d"
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
