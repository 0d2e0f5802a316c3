package docjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Append writes v compactly, with the keys of maps in order. It fails on what
// would not read back the same, such as text that is not UTF-8.
func (c *Codec) Append(dst []byte, v any) ([]byte, error) {
	e := encoder{Codec: c, out: dst}
	e.value(reflect.ValueOf(v))
	return e.out, e.err
}

type encoder struct {
	*Codec
	out []byte
	err error
}

func (e *encoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *encoder) value(v reflect.Value) {
	t := v.Type()
	switch {
	case t.Kind() == reflect.Pointer && v.IsNil():
		e.out = append(e.out, "null"...)
	case t.Kind() == reflect.Pointer:
		e.value(v.Elem())
	case isDuration(t):
		e.text(value.FormatDuration(time.Duration(v.Int())))
	case isRaw(t):
		buf := bytes.NewBuffer(e.out)
		e.fail(json.Compact(buf, v.Bytes()))
		e.out = buf.Bytes()
	case t.NumMethod() > 0 && t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		text, err := v.Interface().(encoding.TextMarshaler).MarshalText()
		e.fail(err)
		e.text(string(text))
	default:
		e.plain(v)
	}
}

func (e *encoder) plain(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		e.text(v.String())
	case reflect.Bool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case reflect.Int, reflect.Int64:
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case reflect.Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			e.fail(errors.New("a number is not finite"))
		}
		e.out = strconv.AppendFloat(e.out, v.Float(), 'g', -1, 64)
	case reflect.Slice, reflect.Array:
		e.out = append(e.out, '[')
		for i := range v.Len() {
			e.comma()
			e.value(v.Index(i))
		}
		e.out = append(e.out, ']')
	case reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		e.out = append(e.out, '{')
		for _, k := range keys {
			e.key(k.String())
			e.value(v.MapIndex(k))
		}
		e.out = append(e.out, '}')
	case reflect.Struct:
		e.out = append(e.out, '{')
		e.members(v)
		e.out = append(e.out, '}')
	default:
		e.fail(fmt.Errorf("a %s has no JSON form", v.Type()))
	}
}

func (e *encoder) members(v reflect.Value) {
	var variant reflect.Value
	for _, f := range e.fieldsOf(v.Type()) {
		member := v.Field(f.index)
		switch {
		case f.rule == "variant":
			variant = member.Elem()
			if !variant.IsValid() || e.names[variant.Type()] == "" {
				e.fail(fmt.Errorf("%q is missing", f.name))
				return
			}
			e.key(f.name)
			e.text(e.names[variant.Type()])
		case !f.omit || !e.empty(member):
			e.key(f.name)
			e.value(member)
		}
	}
	if variant.IsValid() {
		e.members(variant)
	}
}

func (e *encoder) empty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Slice, reflect.Map:
		return v.Len() == 0
	case reflect.Struct:
		if fields := e.fieldsOf(v.Type()); len(fields) > 0 {
			return !slices.ContainsFunc(fields, func(f field) bool { return !e.empty(v.Field(f.index)) })
		}
	}
	return v.IsZero()
}

func (e *encoder) comma() {
	if last := e.out[len(e.out)-1]; last != '[' && last != '{' {
		e.out = append(e.out, ',')
	}
}

func (e *encoder) key(name string) {
	e.comma()
	e.text(name)
	e.out = append(e.out, ':')
}

// text escapes control characters and those that reorder or break lines, so that
// the JSON is safe to print. Fingerprints hash its output: the set is fixed.
func (e *encoder) text(s string) {
	if !utf8.ValidString(s) {
		e.fail(fmt.Errorf("%q is not UTF-8", s))
	}
	e.out = append(e.out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			e.out = append(e.out, '\\', byte(r))
		case r == '\n':
			e.out = append(e.out, `\n`...)
		case r == '\t':
			e.out = append(e.out, `\t`...)
		case unicode.IsControl(r) || 0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069:
			e.out = fmt.Appendf(e.out, `\u%04x`, r)
		default:
			e.out = utf8.AppendRune(e.out, r)
		}
	}
	e.out = append(e.out, '"')
}
