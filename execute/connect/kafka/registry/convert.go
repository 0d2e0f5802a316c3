package registry

import (
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// misfit is why a value does not fit a column. It quotes no data.
type misfit struct{ cause, fix string }

const asString = "declare the column as string"

// convert returns a datum, which is not null, as a batch's AppendRow takes it. It never rounds.
func convert(datum any, to graph.Type) (any, *misfit) {
	switch value.Type(to).Kind() {
	case value.String:
		return toString(datum)
	case value.Bool:
		if b, ok := datum.(bool); ok {
			return b, nil
		}
	case value.Date:
		if d, ok := datum.(date); ok {
			return inYears(d.time())
		}
	case value.Timestamp:
		if t, ok := datum.(timestamp); ok {
			return toTimestamp(t)
		}
	case value.Int64, value.Float64, value.Decimal:
		return toNumber(datum, to)
	}
	return nil, otherType(datum, to)
}

func otherType(datum any, to graph.Type) *misfit {
	const fix = "declare the column with the field's type, and cast it"
	return &misfit{cause: fmt.Sprintf("%s is not read as %s", describe(datum), to), fix: fix}
}

func describe(datum any) string {
	switch datum.(type) {
	case bool:
		return "a boolean"
	case int32, int64:
		return "an integer"
	case float32, float64:
		return "a float"
	case decimal:
		return "a decimal"
	case date:
		return "a date"
	case timestamp:
		return "a timestamp"
	case string:
		return "a string"
	case []byte:
		return "a run of bytes"
	case []any:
		return "an array"
	}
	return "a record or a map"
}

func toString(datum any) (any, *misfit) {
	text, exact := textOf(datum)
	if !exact {
		return nil, &misfit{cause: "it has text that is not valid UTF-8, or a time outside the years 1 to 9999"}
	}
	return text, nil
}

func inYears(t any, inRange bool) (any, *misfit) {
	if !inRange {
		return nil, &misfit{cause: "it is outside the years 1 to 9999"}
	}
	return t, nil
}

func toTimestamp(t timestamp) (any, *misfit) {
	instant, inRange := t.time()
	switch {
	case t.local:
		return nil, &misfit{cause: "a local timestamp has no zone, and so is no instant", fix: asString + ", and cast it"}
	case instant.Nanosecond()%1000 != 0:
		return nil, &misfit{cause: "it is finer than a microsecond", fix: asString + ", and cast it"}
	}
	return inYears(instant, inRange)
}

// toNumber takes a float with a fraction to be the shortest decimal number that identifies it, so that the float 19.99 is 19.99.
func toNumber(datum any, to graph.Type) (any, *misfit) {
	kind := value.Type(to).Kind()
	var digits string
	switch n := datum.(type) {
	case int32:
		return toNumber(int64(n), to)
	case int64:
		if kind == value.Int64 {
			return n, nil
		}
		digits = strconv.FormatInt(n, 10)
	case float32:
		return toNumber(widen(n), to)
	case float64:
		if kind == value.Float64 {
			return n, nil
		}
		digits = strconv.FormatFloat(n, 'f', -1, 64)
		if isWhole(n) { // The shortest digits of a large one end in zeros that it does not have.
			digits = strconv.FormatFloat(n, 'f', 0, 64)
		}
	case decimal:
		digits = string(n)
	default:
		return nil, otherType(datum, to)
	}
	if number, exact := parseExactly(digits, to); exact {
		return number, nil
	}
	return nil, &misfit{cause: fmt.Sprintf("%s cannot hold it exactly", to), fix: "declare a wider type, or string"}
}

func isWhole(f float64) bool { return f == math.Trunc(f) }

func widen(f float32) float64 {
	if isWhole(float64(f)) {
		return float64(f)
	}
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64) // It reads all that is written.
	return wide
}

func parseExactly(digits string, to graph.Type) (any, bool) {
	if value.Type(to).Kind() == value.Decimal {
		_, err := value.Parse([]byte(digits), value.Type(to))
		return digits, err == nil
	}
	n, ok := new(big.Rat).SetString(digits)
	if !ok { // NaN, or an infinity
		return nil, false
	} else if value.Type(to).Kind() == value.Int64 {
		return n.Num().Int64(), n.IsInt() && n.Num().IsInt64()
	}
	f, exact := n.Float64()
	if exact || n.IsInt() {
		return f, exact
	}
	shortest, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'f', -1, 64))
	return f, ok && shortest.Cmp(n) == 0
}
