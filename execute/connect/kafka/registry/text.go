package registry

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// textOf returns a datum as a string column holds it, and reports whether that loses nothing. A record, a map or an array is JSON.
func textOf(datum any) (text string, exact bool) {
	switch d := datum.(type) {
	case string:
		return d, utf8.ValidString(d)
	case []byte:
		return string(d), utf8.Valid(d)
	case bool:
		return strconv.FormatBool(d), true
	case int32:
		return strconv.Itoa(int(d)), true
	case int64:
		return strconv.FormatInt(d, 10), true
	case float32:
		return textOf(widen(d))
	case float64:
		return string(value.AppendFloat(nil, d)), true
	case decimal:
		return string(d), true
	case date:
		day, inRange := d.time()
		return day.Format(time.DateOnly), inRange
	case timestamp:
		return d.text()
	case []any, map[string]any:
		var w jsonWriter
		w.write(d)
		return w.String(), !w.lossy
	}
	return "", false
}

func (t timestamp) text() (string, bool) {
	instant, inRange := t.time()
	switch {
	case !inRange:
		return strconv.FormatInt(t.count, 10), false
	case t.local:
		return instant.Format("2006-01-02T15:04:05.999999999"), true
	}
	return instant.Format(time.RFC3339Nano), true
}

// jsonWriter writes fields in the order of their names.
type jsonWriter struct {
	bytes.Buffer
	lossy bool
}

func (w *jsonWriter) write(datum any) {
	switch d := datum.(type) {
	case nil:
		w.WriteString("null")
	case []any:
		w.WriteByte('[')
		for i, element := range d {
			w.separate(i)
			w.write(element)
		}
		w.WriteByte(']')
	case map[string]any:
		w.WriteByte('{')
		for i, name := range slices.Sorted(maps.Keys(d)) {
			w.separate(i)
			w.write(name)
			w.WriteByte(':')
			w.write(d[name])
		}
		w.WriteByte('}')
	default:
		w.writeScalar(d)
	}
}

func (w *jsonWriter) separate(element int) {
	if element > 0 {
		w.WriteByte(',')
	}
}

func (w *jsonWriter) writeScalar(datum any) {
	text, exact := textOf(datum)
	w.lossy = w.lossy || !exact
	if isBare(datum) {
		w.WriteString(text)
		return
	}
	quoter := json.NewEncoder(w)
	quoter.SetEscapeHTML(false)
	_ = quoter.Encode(text) // A string has JSON, and a buffer takes it.
	w.Truncate(w.Len() - len("\n"))
}

// isBare reports whether JSON writes a datum without quotes.
func isBare(datum any) bool {
	switch d := datum.(type) {
	case bool, int32, int64, decimal:
		return true
	case float32:
		return isBare(float64(d))
	case float64:
		return !math.IsNaN(d) && !math.IsInf(d, 0)
	}
	return false
}
