package sqldb

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

var (
	errInexact   = errors.New("a whole number with more digits than this type keeps")
	errTimeOfDay = errors.New("a time that is not midnight in UTC, and so no value of this type")
)

// scalarOf converts a driver's value to t, or fails if that would change it.
// isDate says that a time.Time stands for the day that it shows in its own zone.
func scalarOf(x any, t value.Type, isDate bool) (s value.Scalar, err error) {
	kind := t.Kind()
	switch x := x.(type) {
	case nil:
		return value.Scalar{Null: true}, nil
	case int64:
		switch {
		case kind == value.Int64, kind == value.Bool && (x == 0 || x == 1):
			return value.Scalar{Int: x}, nil
		case kind == value.Float64 && (float64(x) >= 1<<63 || int64(float64(x)) != x):
			return s, errInexact
		}
	case float64:
		if kind == value.Float64 {
			return value.Scalar{Float: x}, nil
		} else if kind == value.Int64 && x == math.Trunc(x) { // Its shortest text may be another number.
			return value.Parse(strconv.AppendFloat(nil, x, 'f', 0, 64), t)
		}
	case time.Time:
		if t.Temporal() {
			return timeOf(x, t, isDate)
		}
	}
	text := textOf(x, isDate)
	switch {
	case kind == value.String:
		return value.Scalar{Text: text}, nil
	case kind == value.Int64:
		text = whole(text)
	case kind == value.Bool && (text == "0" || text == "1"):
		return value.Scalar{Int: int64(text[0] - '0')}, nil
	}
	return value.Parse([]byte(text), t)
}

// whole drops a fraction of zeros.
func whole(number string) string {
	if digits, fraction, ok := strings.Cut(number, "."); ok && strings.Trim(fraction, "0") == "" {
		return digits
	}
	return number
}

func timeOf(x time.Time, t value.Type, isDate bool) (value.Scalar, error) {
	if isDate {
		x = time.Date(x.Year(), x.Month(), x.Day(), 0, 0, 0, 0, time.UTC)
	}
	switch micros := x.UnixMicro(); {
	case x.UTC().Year() < 1 || x.UTC().Year() > 9999:
		return value.Scalar{}, value.ErrRange
	case t.Kind() == value.Timestamp:
		return value.Scalar{Int: micros}, nil
	case micros%value.MicrosPerDay != 0:
		return value.Scalar{}, errTimeOfDay
	default:
		return value.Scalar{Int: micros / value.MicrosPerDay}, nil
	}
}

func textOf(x any, isDate bool) string {
	switch x := x.(type) {
	case string:
		return x
	case []byte:
		return string(x)
	case float64:
		return string(value.AppendFloat(nil, x))
	case time.Time:
		if isDate {
			return x.Format(time.DateOnly)
		}
		return x.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(x)
}
