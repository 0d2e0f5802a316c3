package docjson

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Outline finds values in a text by their names. It reads an object or an array when that is first asked about.
type Outline struct {
	text    []byte
	members map[int]members // by the offset of an object or an array
}

// members are those of an object, or of an array, which are named by their numbers.
type members struct {
	byName  map[string]Value
	lengths map[int]bool // of the names, which spare a long path the hashing of each of its prefixes
}

// Value is one in an [Outline]. The zero Value is the whole text.
type Value struct {
	key, at int // the offsets of its name, or else of itself, and of itself
}

// NewOutline reports false if data is not JSON.
func NewOutline(data []byte) (*Outline, bool) {
	o := &Outline{text: toUTF8(data), members: map[int]members{}}
	return o, json.Valid(o.text)
}

func (o *Outline) cursor(v Value) *source { return &source{text: o.text, at: v.at} }

// Member returns that of an object. Of two with one name, it is the first.
func (o *Outline) Member(v Value, name string) (Value, bool) {
	all, read := o.members[v.at]
	if !read {
		all = o.read(v)
		o.members[v.at] = all
	}
	if !all.lengths[len(name)] {
		return Value{}, false
	}
	member, found := all.byName[name]
	return member, found
}

// Element returns the i'th of an array.
func (o *Outline) Element(v Value, i int) (Value, bool) {
	if o.cursor(v).peek() != '[' {
		return Value{}, false
	}
	return o.Member(v, strconv.Itoa(i))
}

func (o *Outline) read(v Value) members {
	s := o.cursor(v)
	opening := s.peek()
	if opening != '{' && opening != '[' {
		return members{}
	}
	all := members{byName: map[string]Value{}, lengths: map[int]bool{}}
	s.elements(func() {
		key, name := s.at, strconv.Itoa(len(all.byName))
		if opening == '{' {
			name = s.unquote()
			s.peek()
		}
		if _, twice := all.byName[name]; !twice {
			all.byName[name] = Value{key: key, at: s.at}
			all.lengths[len(name)] = true
		}
		s.skip()
	})
	return all
}

// Follow goes down a path of names with dots between, as far as it can, and reports whether that was to its end. A name may hold dots.
func (o *Outline) Follow(v Value, path string) (_ Value, whole bool) {
	for end := len(path); end > 0; {
		member, found := o.Member(v, path[:end])
		switch {
		case !found:
			end = strings.LastIndexByte(path[:end], '.')
		case end == len(path):
			return member, true
		default:
			v, path = member, path[end+1:]
			end = len(path)
		}
	}
	return v, false
}

// Text returns a value's, if it is a string.
func (o *Outline) Text(v Value) (string, bool) {
	s := o.cursor(v)
	if s.peek() != '"' {
		return "", false
	}
	return s.unquote(), true
}

// Extent returns the offsets of a value's name and of its end, or of the end of its opening bracket.
func (o *Outline) Extent(v Value) (from, to int) { return v.key, o.cursor(v).tokenEnd() }

// Within returns the offsets at which some bytes of a string are written, escapes and all. The value is a string.
func (o *Outline) Within(v Value, start, end int) (from, to int) {
	return o.offsetOf(v, start), o.offsetOf(v, end)
}

func (o *Outline) offsetOf(v Value, n int) int {
	const escape = len(`\u0000`)
	at := v.at + 1
	for n > 0 && o.text[at] != '"' {
		written, meant := 1, 1
		if r, isCode := codeAt(o.text[at:]); isCode {
			written = escape
			low, _ := codeAt(o.text[at+escape:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, written = pair, 2*escape
			}
			meant = len(string(r))
		} else if o.text[at] == '\\' {
			written = 2
		}
		at += written
		n -= meant
	}
	return at
}

// codeAt reads \uXXXX, if a part of a valid string starts with that.
func codeAt(text []byte) (rune, bool) {
	if text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(text[2:6]), 16, 16)
	return rune(code), err == nil
}

// Positions returns that of each of some offsets, in one pass over the text.
func (o *Outline) Positions(offsets []int) map[int]Position {
	positions := make(map[int]Position, len(offsets))
	at, p := 0, Position{Line: 1, Column: 1}
	for _, offset := range slices.Sorted(slices.Values(offsets)) {
		p = p.after(o.text[at:offset])
		at = offset
		positions[offset] = p
	}
	return positions
}
