package docjson

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxFaults bounds the work and the message when a file is something else entirely.
const maxFaults = 100

// Decode reads data into the struct that v points to, and returns what was wrong.
// A null, an empty array and an empty map all leave the zero value.
func (c *Codec) Decode(data []byte, v any) []Fault {
	d := decoder{Codec: c, source: source{text: toUTF8(data)}}
	if d.Meter.Stopped() {
		return nil
	}
	if fault, found := d.syntaxFault(); found {
		return []Fault{fault}
	}
	d.value(reflect.ValueOf(v).Elem(), field{name: "the text", rule: "required"})
	return d.faults
}

type decoder struct {
	*Codec
	source
	owner  string
	path   []Segment // to the cursor
	faults []Fault
}

func (d *decoder) report(at int, fix, format string, args ...any) {
	if len(d.faults) < maxFaults {
		fault := d.fault(at, fmt.Sprintf(format, args...), fix)
		fault.To = fault.From.after(d.text[at:source{text: d.text, at: at}.tokenEnd()])
		fault.Owner, fault.Path = d.owner, slices.Clone(d.path)
		d.faults = append(d.faults, fault)
	}
}

// expect reports whether the next value starts with one of the given bytes, and skips it if not.
func (d *decoder) expect(f field, starts, what string) bool {
	if bytes.IndexByte([]byte(starts), d.peek()) >= 0 {
		return true
	}
	at := d.at
	d.report(at, "write "+what+" here", "%q cannot hold %.40s", f.name, string(d.skip()))
	return false
}

func (d *decoder) value(v reflect.Value, f field) {
	if d.Meter.Stopped() {
		d.skip()
		return
	}
	first, at, t := d.peek(), d.at, v.Type()
	switch unmarshaler, isText := v.Addr().Interface().(encoding.TextUnmarshaler); {
	case isRaw(t):
		var compact bytes.Buffer
		_ = json.Compact(&compact, d.skip()) // The text is valid.
		v.SetBytes(compact.Bytes())
	case first == 'n' && f.rule != "required":
		d.skip()
	case t.Kind() == reflect.Pointer:
		v.Set(reflect.New(t.Elem()))
		d.value(v.Elem(), f)
	case isDuration(t):
		if d.expect(f, `"`, `a duration such as "90s"`) {
			duration, err := value.ParseDuration(d.unquote())
			d.check(at, f, err)
			v.SetInt(int64(duration))
		}
	case isText:
		if d.expect(f, `"`, "a string") {
			d.check(at, f, unmarshaler.UnmarshalText([]byte(d.unquote())))
		}
	case t.Kind() == reflect.Struct:
		if d.expect(f, "{", "an object") {
			d.object(v)
		}
	case t.Kind() == reflect.Map:
		if d.expect(f, "{", "an object") {
			d.mapping(v, f)
		}
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		if d.expect(f, "[", "an array") {
			d.array(v, f)
		}
	default:
		d.scalar(v, f)
	}
}

func (d *decoder) check(at int, f field, err error) {
	if err != nil {
		d.report(at, "correct the value", "%q: %v", f.name, err)
	}
}

func (d *decoder) scalar(v reflect.Value, f field) {
	const digits = "-0123456789"
	first, at := d.peek(), d.at
	switch v.Kind() {
	case reflect.String:
		if f.rule == "scalars" && bytes.IndexByte([]byte(digits+"tf"), first) >= 0 {
			v.SetString(string(d.skip()))
		} else if d.expect(f, `"`, "a string") {
			v.SetString(d.unquote())
		}
	case reflect.Bool:
		if d.expect(f, "tf", "true or false") {
			v.SetBool(d.skip()[0] == 't')
		}
	case reflect.Float64:
		if d.expect(f, digits, "a number") {
			number, err := strconv.ParseFloat(string(d.skip()), 64)
			d.check(at, f, err)
			v.SetFloat(number)
		}
	default:
		if !d.expect(f, digits, "a whole number") {
			return
		}
		text := d.skip()
		number, err := value.ParseInt(text)
		if err != nil { // 1e6 and 4.0 are whole numbers too.
			number, err = value.ParseDecimal(text, value.DecimalOf(value.MaxPrecision, 0))
		}
		switch {
		case err != nil || v.OverflowInt(number):
			d.report(at, "write a whole number here", "%q cannot hold %.40s", f.name, string(text))
		case number <= 0 && f.rule == "positive":
			d.report(at, "write a number above zero, or leave the field out", "%q cannot hold %d", f.name, number)
		default:
			v.SetInt(number)
		}
	}
}

func (d *decoder) array(v reflect.Value, f field) {
	at, n := d.at, 0
	d.elements(func() {
		if v.Kind() == reflect.Slice && len(d.faults) < maxFaults && !d.Meter.Stopped() {
			v.Grow(1)
			v.SetLen(n + 1)
		}
		if n < v.Len() {
			d.path = append(d.path, Segment{Index: n})
			d.value(v.Index(n), field{name: f.name, rule: "required"})
			d.path = d.path[:len(d.path)-1]
		} else {
			d.skip()
		}
		n++
	})
	if n != v.Len() {
		d.report(at, fmt.Sprintf("give exactly %d", v.Len()), "%q holds an array of %d values", f.name, n)
	}
}

// members calls each with the cursor at each member's value, and refuses repeated keys.
func (d *decoder) members(each func(key string, at int)) (seen map[string]bool) {
	seen = map[string]bool{}
	d.elements(func() {
		at := d.at
		if d.Meter.Stopped() {
			d.skip()
			d.skip()
			return
		}
		key := d.unquote()
		d.path = append(d.path, Segment{Name: key})
		if seen[key] {
			d.report(at, "keep only one", "%q is given twice", key)
			d.skip()
		} else {
			seen[key] = true
			each(key, at)
		}
		d.path = d.path[:len(d.path)-1]
	})
	return seen
}

func (d *decoder) mapping(v reflect.Value, f field) {
	d.members(func(key string, _ int) {
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		element := reflect.New(v.Type().Elem()).Elem()
		if d.peek() == 'n' && !isRaw(element.Type()) {
			d.expect(field{name: key}, "", "a value, or leave the entry out,")
			return
		}
		d.value(element, field{name: key, rule: f.rule})
		v.SetMapIndex(reflect.ValueOf(key), element)
	})
}

// slot is a field of the struct being read, or of its variant.
type slot struct {
	field
	value reflect.Value
}

func (d *decoder) slotsOf(v reflect.Value) []slot {
	var slots []slot
	for _, f := range d.fieldsOf(v.Type()) {
		slots = append(slots, slot{f, v.Field(f.index)})
	}
	return slots
}

func (d *decoder) object(v reflect.Value) {
	start, slots := d.at, d.slotsOf(v)
	if i := slices.IndexFunc(slots, func(s slot) bool { return s.rule == "variant" }); i >= 0 {
		defer func(outer string) { d.owner = outer }(d.owner)
		d.owner, _ = d.lookAhead("id")
		variant, ok := d.variant(slots[i].name)
		if !ok {
			d.common(slots)
			return
		}
		defer slots[i].value.Set(variant)
		slots = append(slots, d.slotsOf(variant)...)
	}
	seen := d.members(func(key string, at int) {
		switch i := slices.IndexFunc(slots, func(s slot) bool { return s.name == key }); {
		case i < 0:
			var known []string
			for _, s := range slots {
				known = append(known, s.name)
			}
			d.report(at, suggest.Fix(key, "fields", known), "unknown field %.60q", key)
			d.skip()
		case slots[i].rule == "variant":
			d.skip()
		default:
			d.value(slots[i].value, slots[i].field)
		}
	})
	for _, s := range slots {
		if s.rule == "required" && !seen[s.name] {
			d.report(start, "add it", "the field %q is missing", s.name)
		}
	}
}

// common reads only the fields that every variant has, of an object that names none.
func (d *decoder) common(slots []slot) {
	d.members(func(key string, _ int) {
		i := slices.IndexFunc(slots, func(s slot) bool { return s.name == key && s.rule != "variant" })
		if i < 0 {
			d.skip()
			return
		}
		d.value(slots[i].value, slots[i].field)
	})
}

// variant returns a new value of the type that the object at the cursor names.
func (d *decoder) variant(key string) (reflect.Value, bool) {
	name, at := d.lookAhead(key)
	if t := d.variants[name]; t != nil {
		return reflect.New(t).Elem(), true
	}
	d.path = append(d.path, Segment{Name: key})
	defer func() { d.path = d.path[:len(d.path)-1] }()
	fix := suggest.Fix(name, "choices", slices.Sorted(maps.Keys(d.variants)))
	if at < 0 {
		d.report(d.at, "add it as a string; "+fix, "the field %q is missing", key)
	} else {
		d.report(at, fix, "unknown %s %.60q", key, name)
	}
	return reflect.Value{}, false
}
