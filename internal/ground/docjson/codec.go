// Package docjson reads and writes the JSON of documents and plans.
//
// Unlike encoding/json it refuses unknown and repeated fields, reports every
// fault with its line and column, writes durations as text, and flattens an
// interface field's concrete struct into the object that holds it.
//
// Fields are named by their json tags, with omitempty as usual. A doc tag adds:
//
//	required  the field must be present, and is always written
//	positive  a number that is present must be above zero
//	scalars   a string, or a map's strings, may be given as a number or a bool
//	variant   an interface field, whose value in JSON names its concrete type
package docjson

import (
	"encoding/json"
	"reflect"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// Codec reads and writes values. It caches what it learns of types, so it is not
// safe for concurrent use.
type Codec struct {
	// Meter, unless nil, stops Decode, which then leaves v in part unread.
	Meter *meter.Meter

	variants map[string]reflect.Type
	names    map[reflect.Type]string
	fields   map[reflect.Type][]field
}

// New returns a Codec for which each name stands for the struct type of its value.
func New[V any](variants map[string]V) *Codec {
	c := &Codec{variants: map[string]reflect.Type{}, names: map[reflect.Type]string{}, fields: map[reflect.Type][]field{}}
	for name, v := range variants {
		t := reflect.TypeOf(v)
		c.variants[name], c.names[t] = t, name
	}
	return c
}

type field struct {
	name  string
	index int
	omit  bool
	rule  string // the doc tag
}

func (c *Codec) fieldsOf(t reflect.Type) []field {
	fields, ok := c.fields[t]
	if ok {
		return fields
	}
	for i := range t.NumField() {
		tag := t.Field(i).Tag
		if name, rest, _ := strings.Cut(tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, field{name, i, strings.HasPrefix(rest, "omit"), tag.Get("doc")})
		}
	}
	c.fields[t] = fields
	return fields
}

func isDuration(t reflect.Type) bool { return t == reflect.TypeFor[time.Duration]() }
func isRaw(t reflect.Type) bool      { return t == reflect.TypeFor[json.RawMessage]() }
