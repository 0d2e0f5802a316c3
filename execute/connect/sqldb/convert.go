package sqldb

import (
	"errors"
	"fmt"
	"math"
	"math/big"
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
func scalarOf(given any, t value.Type, e encoding) (s value.Scalar, err error) {
	kind := t.Kind()
	decoded, err := e.decode(given, kind)
	if err != nil {
		return s, err
	}
	switch x := decoded.(type) {
	case nil:
		return value.Scalar{Null: true}, nil
	case int64:
		switch {
		case kind == value.Int64, kind == value.Bool && (x == 0 || x == 1):
			return value.Scalar{Int: x}, nil
		case kind == value.Float64 && !fitsFloat(x):
			return s, errInexact
		}
	case *big.Int:
		if _, accuracy := x.Float64(); kind == value.Float64 && accuracy != big.Exact {
			return s, errInexact
		}
	case float32:
		if kind == value.Int64 {
			return wholeFloat(float64(x), t)
		}
	case float64:
		if kind == value.Float64 {
			return value.Scalar{Float: x}, nil
		}
		if kind == value.Int64 {
			return wholeFloat(x, t)
		}
	case day:
		if t.Temporal() {
			return timeOf(time.Time(x), t)
		}
	case time.Time:
		if t.Temporal() {
			return timeOf(x, t)
		}
	}
	return parse(format(decoded), t)
}

func fitsFloat(n int64) bool { return float64(n) < 1<<63 && int64(float64(n)) == n }

// wholeFloat converts a float to an int64 by its value, since its shortest text may be another number.
func wholeFloat(x float64, t value.Type) (value.Scalar, error) {
	if x != math.Trunc(x) {
		return value.Scalar{}, value.ErrSyntax
	}
	return value.Parse(strconv.AppendFloat(nil, x, 'f', 0, 64), t)
}

func parse(text string, t value.Type) (value.Scalar, error) {
	switch kind := t.Kind(); {
	case kind == value.String:
		return value.Scalar{Text: text}, nil
	case kind == value.Int64:
		text = whole(text)
	case kind == value.Bool && (text == "0" || text == "1"):
		return value.Scalar{Int: int64(text[0] - '0')}, nil
	case kind == value.Date:
		micros, err := value.ParseTimestamp([]byte(text))
		if err != nil {
			return value.Scalar{}, err
		}
		return timeOf(time.UnixMicro(micros), t)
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

func timeOf(x time.Time, t value.Type) (value.Scalar, error) {
	switch micros := x.UnixMicro(); {
	case x.UTC().Year() < 1 || x.UTC().Year() > 9999:
		return value.Scalar{}, value.ErrRange
	case t.Kind() == value.Timestamp:
		return value.Scalar{Int: micros}, nil
	case !isMidnight(x):
		return value.Scalar{}, errTimeOfDay
	default:
		return value.Scalar{Int: micros / value.MicrosPerDay}, nil
	}
}

// textOf returns a driver's value as a string column would have it.
func textOf(given any, e encoding) string {
	decoded, _ := e.decode(given, value.String) // What it refuses, it returns as text.
	return format(decoded)
}

// format returns the text of a decoded value.
func format(x any) string {
	switch x := x.(type) {
	case string:
		return x
	case float32: // It stands for its shortest text, which is how its database shows it.
		shortest, _ := strconv.ParseFloat(strconv.FormatFloat(float64(x), 'g', -1, 32), 64)
		return format(shortest)
	case float64:
		return string(value.AppendFloat(nil, x))
	case day:
		return time.Time(x).Format(time.DateOnly)
	case time.Time:
		return x.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(x)
}
