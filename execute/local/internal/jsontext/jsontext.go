// Package jsontext finds values in JSON that a column holds as text.
package jsontext

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Value is valid JSON with no space at its ends. A nil one is missing.
type Value []byte

const spaces = " \t\r\n"

// Parse reports false unless text is JSON.
func Parse(text []byte) (Value, bool) { return bytes.Trim(text, spaces), json.Valid(text) }

// IsNull reports whether v is null, or missing.
func (v Value) IsNull() bool { return len(v) == 0 || v[0] == 'n' }

// IsArray reports whether v is one.
func (v Value) IsArray() bool { return len(v) > 0 && v[0] == '[' }

// tokenLength returns that of the string, number, word or sign that valid JSON goes on with.
func tokenLength(text []byte) int {
	if text[0] == '"' {
		n := 1
		for ; text[n] != '"'; n++ {
			if text[n] == '\\' {
				n++
			}
		}
		return n + 1
	}
	end := bytes.IndexAny(text, spaces+",:[]{}")
	if end < 0 {
		return len(text)
	}
	return max(end, 1)
}

// valueLength returns that of the value that valid JSON goes on with.
func valueLength(text []byte) (n int) {
	for depth := 0; n == 0 || depth > 0; n += tokenLength(text[n:]) {
		switch text[n] {
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
	}
	return n
}

// Members gives the elements of an array, or each key and then its value of an object.
func (v Value) Members() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for rest := v[1 : len(v)-1]; ; {
			rest = bytes.TrimLeft(rest, spaces+",:")
			if len(rest) == 0 {
				return
			}
			n := valueLength(rest)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// At returns the value at a path. Of keys that repeat, the first counts.
func (v Value) At(path []expr.PathStep) Value {
	for _, step := range path {
		switch {
		case step.InArray && v.IsArray():
			v = v.element(step.Index)
		case !step.InArray && len(v) > 0 && v[0] == '{':
			v = v.field(step.Key)
		default:
			return nil
		}
	}
	return v
}

func (v Value) element(index int) Value {
	for element := range v.Members() {
		if index == 0 {
			return element
		}
		index--
	}
	return nil
}

func (v Value) field(key string) Value {
	isKey, found := true, false
	for member := range v.Members() {
		if found {
			return member
		}
		found, isKey = isKey && string(member.unquoted()) == key, !isKey
	}
	return nil
}

// unquoted returns the text of a string.
func (v Value) unquoted() []byte {
	if bytes.IndexByte(v, '\\') < 0 {
		return v[1 : len(v)-1]
	}
	var text string
	_ = json.Unmarshal(v, &text) // It is valid.
	return []byte(text)
}

// AppendText appends a string without its quotes, and anything else as JSON with no spaces and no needless escapes.
func (v Value) AppendText(dst []byte) []byte {
	if v[0] == '"' {
		return append(dst, v.unquoted()...)
	}
	for rest := v; len(rest) > 0; {
		token := rest[:tokenLength(rest)]
		switch c := token[0]; {
		case c == '"' && bytes.IndexByte(token, '\\') >= 0:
			dst = appendQuoted(dst, token.unquoted())
		case c == '-', '0' <= c && c <= '9':
			dst = appendNumber(dst, token)
		case c > ' ':
			dst = append(dst, token...)
		}
		rest = rest[len(token):]
	}
	return dst
}

// appendQuoted escapes only what it must, as DuckDB does.
func appendQuoted(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		short := strings.IndexByte("\"\\\b\f\n\r\t", c)
		switch {
		case short >= 0:
			dst = append(dst, '\\', `"\bfnrt`[short])
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04X`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// appendNumber writes one that has a point or an exponent as a float is written, unless that might lose digits.
func appendNumber(dst, number []byte) []byte {
	const floatDigits = 15
	mantissa, _, _ := bytes.Cut(bytes.ToLower(number), []byte("e"))
	digits := bytes.Trim(bytes.ReplaceAll(mantissa, []byte("."), nil), "-0")
	f, err := strconv.ParseFloat(string(number), 64)
	plain := len(digits) == 0 || 1e-6 <= max(f, -f) && max(f, -f) < 1e21
	if err != nil || !plain || len(digits) > floatDigits || !bytes.ContainsAny(number, ".eE") {
		return append(dst, number...)
	}
	return value.AppendFloat(dst, f)
}
