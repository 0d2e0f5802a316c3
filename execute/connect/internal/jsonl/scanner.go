package jsonl

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// columns is what scanning needs to know of the schema.
type columns struct {
	grammar
	schema graph.Schema
	index  map[string]int
	paired []int
}

func newColumns(schema graph.Schema, strict bool) *columns {
	c := &columns{grammar: grammar{strict}, schema: schema, index: map[string]int{}, paired: table.Paired(len(schema))}
	for i, column := range schema {
		c.index[column.Name] = i
	}
	return c
}

// scanner is a table.Scanner.
type scanner struct {
	*columns
	text []byte
	at   int

	keys  []key  // as they came in the last object, and will most likely come again
	name  []byte // a key, unescaped
	fault table.Fault

	// onKey, unless nil, is told of keys that are not declared: at least once of each.
	onKey func(name []byte)
}

// key is a key as it was written, from its opening quote to where its value starts.
type key struct {
	written []byte
	column  int // or -1
}

// longestKept bounds the memory that a scanner's keys take.
const longestKept = 256

// absent marks the bounds of a cell whose key has not been seen.
const absent = -2

func (s *scanner) Start(text []byte, _ bool) { s.text, s.at = text, 0 }

func (s *scanner) Scan(t *table.Table, most int) bool {
	text := s.text
	t.At, t.Stride = s.paired, 2*len(s.paired)
	t.Bounds = vec.Resize(t.Bounds, min(most, len(text)-s.at)*t.Stride)
	for len(t.Rows)+len(t.Faults) < most && s.at < len(text) {
		start := s.at
		at := skipSpace(text, start)
		if text[at] == '\n' || text[at] == '\r' {
			s.at = textfile.SkipLineEnd(text, at)
			continue
		}
		at = s.scanObject(t, at)
		if at >= 0 {
			at = skipSpace(text, at)
			if text[at] == '\n' || text[at] == '\r' {
				t.Rows = append(t.Rows, table.Span{Start: int32(start), End: int32(at)})
				s.at = textfile.SkipLineEnd(text, at)
				continue
			}
			s.fault = table.Fault{Cause: "text follows the object", Fix: oneALine}
		}
		t.Faults = append(t.Faults, s.skipBad(start, at))
	}
	return s.at < len(text)
}

// skipBad passes the line at start, and returns what is wrong with it.
func (s *scanner) skipBad(start, outcome int) table.Fault {
	f := s.fault
	s.fault = table.Fault{}
	if outcome == tooDeep {
		f.Cause = fmt.Sprintf("values are nested beyond the limit of %d levels", maxDepth)
	} else if f.Cause == "" {
		f.Cause, f.Fix = "not a valid JSON object", oneALine
	}
	var end int
	end, s.at = textfile.LineEnd(s.text, start)
	f.Span = (table.Span{Start: int32(start), End: int32(end)})
	if f.Column == "" {
		f.Value = string(s.text[start:end])
	}
	return f
}

// scanObject fills the bounds of t's next row. If it fails for a reason other than syntax, it sets s.fault.
func (s *scanner) scanObject(t *table.Table, at int) int {
	text, brace := s.text, int32(at)
	if text[at] != '{' {
		return invalid
	}
	bounds := t.Bounds[len(t.Rows)*t.Stride:][:t.Stride]
	for i := 0; i < len(bounds); i += 2 {
		bounds[i] = absent
	}
	found := 0
	at = skipSpace(text, at+1)
	for n := 0; n > 0 || text[at] != '}'; n++ {
		var column int
		column, at = s.scanKey(n, at)
		if at < 0 {
			return at
		}
		if column < 0 {
			at = s.skipValue(text, at, 1)
		} else {
			at = s.scanValue(t, column, bounds[2*column:][:2], at)
			found++
		}
		if at < 0 {
			return at
		}
		at = skipSpace(text, at)
		if text[at] == '}' {
			break
		}
		if text[at] != ',' {
			return invalid
		}
		at = skipSpace(text, at+1)
	}
	for i := 0; found < len(s.schema) && i < len(bounds); i += 2 {
		if bounds[i] == absent {
			bounds[i], bounds[i+1] = brace-1, brace
		}
	}
	return at + 1
}

// scanKey returns the column of an object's n'th key, and where its value starts.
func (s *scanner) scanKey(n, at int) (column, next int) {
	text := s.text
	if n < len(s.keys) {
		k := &s.keys[n]
		if end := at + len(k.written); end < len(text) && string(text[at:end]) == string(k.written) {
			return k.column, skipSpace(text, end)
		}
	}
	name, escaped, next := skipKey(text, at)
	if next < 0 {
		return -1, next
	}
	whole := true
	if escaped {
		s.name, whole = unescape(s.name[:0], name)
		name = s.name
	}
	column, declared := s.index[string(name)]
	if !declared || !whole {
		column = -1
		if s.onKey != nil && whole {
			s.onKey(name)
		}
	}
	if next-at > longestKept {
		return column, next
	}
	if n == len(s.keys) && n < textfile.MaxColumns {
		s.keys = append(s.keys, key{})
	}
	if n < len(s.keys) {
		s.keys[n] = key{append(s.keys[n].written[:0], text[at:next]...), column}
	}
	return column, next
}

// scanValue sets the bounds of a declared column's cell.
func (s *scanner) scanValue(t *table.Table, column int, bounds []int32, at int) int {
	text, first := s.text, s.text[at]
	var next int
	var escaped bool
	if first == '"' {
		next, escaped = skipString(text, at+1)
	} else {
		next = s.skipValue(text, at, 1)
	}
	switch {
	case next < 0:
		return next
	case bounds[0] != absent:
		return s.refuse(column, at, next, "the object has this key twice", "remove one")
	case s.strict && first != 'n' && !isKindFor(s.schema[column].Type.Kind(), text[at:next]):
		return s.refuse(column, at, next, fmt.Sprintf("not the kind of JSON value that holds the type %s", s.schema[column].Type), "mend it, or leave the option strict off")
	case escaped:
		longer, ok := unescape(t.Text, text[at+1:next-1])
		if !ok {
			return s.refuse(column, at, next, "an escape is half of a surrogate pair", "mend the text")
		}
		before, end := t.Spill(longer)
		bounds[0], bounds[1] = int32(before), int32(end)
	case first == '"':
		bounds[0], bounds[1] = int32(at), int32(next-1)
	case first == 'n':
		bounds[0], bounds[1] = int32(at-1), int32(at)
	default:
		bounds[0], bounds[1] = int32(at-1), int32(next)
	}
	return next
}

func (s *scanner) refuse(column, start, end int, cause, fix string) int {
	s.fault = table.Fault{Column: s.schema[column].Name, Cause: cause, Value: string(s.text[start:end]), Fix: fix}
	return invalid
}

// isKindFor reports whether a value that is not null is of the kind that a type is written as.
func isKindFor(kind graph.Kind, written []byte) bool {
	first := written[0]
	number := first == '-' || first-'0' <= 9
	switch kind {
	case graph.KindString:
		return first == '"'
	case graph.KindDate:
		return first == '"' && len(written) > 2
	case graph.KindTimestamp: // A number is read only with the option epoch_unit.
		return first == '"' && len(written) > 2 || number
	case graph.KindBool:
		return first == 't' || first == 'f'
	case graph.KindFloat64:
		return number || first == '"' && isNonFinite(written[1:len(written)-1])
	}
	return number
}
