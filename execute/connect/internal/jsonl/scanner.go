package jsonl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// scanner is a table.Scanner.
type scanner struct {
	*columns
	framing framing
	text    []byte
	at      int

	top    level
	unkept key    // one that its level has no room for
	name   []byte // a key, unescaped, after the path to its object
	depth  []int  // by column: how deep in the present row its value lay
	fault  table.Fault

	// found, unless nil, is given the path of every key, at any depth.
	found *keySet

	last bool   // only white space follows the chunk
	flat []byte // holds text, if that is a copy with tabs for line ends
}

// level is the objects that lie at one path in the rows.
type level struct {
	path  string // ends with a dot, unless it is that of the rows themselves
	depth int
	keys  []key             // as they came in the last object, and will most likely come again
	inner map[string]*level // by path
}

// key is a key as it was written, from its opening quote to where its value starts.
type key struct {
	written []byte
	column  int    // or -1
	inner   *level // of its value, if that is to be looked into
}

// longestKept bounds the memory that a scanner's keys take.
const longestKept = 256

// absent marks the bounds of a cell whose key has not been seen.
const absent = -2

func newScanner(c *columns, f framing) *scanner {
	return &scanner{columns: c, framing: f, top: level{depth: 1}, depth: make([]int, len(c.schema))}
}

func (s *scanner) Start(text []byte, last bool) {
	s.text, s.at, s.last = text, 0, last
	if s.framing.freeForm() {
		s.flatten()
	}
}

func (s *scanner) Scan(t *table.Table, most int) bool {
	t.At, t.Stride = s.paired, 2*len(s.paired)
	t.Bounds = vec.Resize(t.Bounds, min(most, len(s.text)-s.at)*t.Stride)
	for len(t.Rows)+len(t.Faults) < most && s.at < len(s.text) {
		if s.framing.freeForm() {
			s.scanFree(t)
		} else {
			s.scanLine(t)
		}
	}
	return s.at < len(s.text)
}

// scanLine takes the next object of a line, or the rest of the line if that is blank or bad.
func (s *scanner) scanLine(t *table.Table) {
	text, start := s.text, s.at
	at := skipSpace(text, start)
	if text[at] == '\n' || text[at] == '\r' {
		s.at = textfile.SkipLineEnd(text, at)
		return
	}
	at = s.scanRow(t, at)
	if at < 0 {
		t.Faults = append(t.Faults, s.skipBad(start, at))
		return
	}
	at = skipSpace(text, at)
	switch {
	case text[at] == '\n' || text[at] == '\r':
		s.at = textfile.SkipLineEnd(text, at)
	case text[at] == '{' && s.framing == inLines:
		s.at = at
	default:
		s.fault = table.Fault{Cause: "text follows the object", Fix: oneALine}
		t.Faults = append(t.Faults, s.skipBad(start, at))
		return
	}
	t.Rows = append(t.Rows, table.Span{Start: int32(start), End: int32(at)})
}

// skipBad passes the rest of the line at start, and returns what is wrong with it.
func (s *scanner) skipBad(start, outcome int) table.Fault {
	var end int
	end, s.at = textfile.LineEnd(s.text, start)
	return s.takeFault(start, end, outcome, oneALine)
}

// takeFault returns why a record was not scanned. The fix is for one whose syntax is wrong.
func (s *scanner) takeFault(start, end, outcome int, fix string) table.Fault {
	f := s.fault
	s.fault = table.Fault{}
	if outcome == tooDeep {
		f.Cause = fmt.Sprintf("values are nested beyond the limit of %d levels", maxDepth)
	} else if f.Cause == "" {
		f.Cause, f.Fix = "not a valid JSON object", fix
	}
	f.Span = table.Span{Start: int32(start), End: int32(end)}
	if f.Column == "" {
		f.Value = string(s.text[start:end])
	}
	return f
}

// scanRow fills the bounds of t's next row. If it fails for a reason other than syntax, it sets s.fault.
func (s *scanner) scanRow(t *table.Table, at int) int {
	if s.text[at] != '{' {
		return invalid
	}
	bounds := t.Bounds[len(t.Rows)*t.Stride:][:t.Stride]
	for i := 0; i < len(bounds); i += 2 {
		bounds[i] = absent
	}
	next := s.scanObject(t, &s.top, bounds, at)
	for i := 0; i < len(bounds); i += 2 {
		if bounds[i] == absent {
			bounds[i], bounds[i+1] = int32(at-1), int32(at)
		}
	}
	return next
}

func (s *scanner) scanObject(t *table.Table, l *level, bounds []int32, at int) int {
	text := s.text
	at = skipSpace(text, at+1)
	for n := 0; n > 0 || text[at] != '}'; n++ {
		var k *key
		var start int
		if n < len(l.keys) && l.keys[n].isAt(text, at) {
			k, start = &l.keys[n], skipSpace(text, at+len(l.keys[n].written))
		} else {
			k, start = s.scanKey(l, n, at)
		}
		if start < 0 {
			return start
		}
		switch {
		case k.inner != nil:
			at = s.scanInner(t, *k, bounds, start)
		case k.column < 0:
			at = s.skipValue(text, start, l.depth)
		default:
			at = s.scanValue(t, k.column, l.depth, bounds[2*k.column:][:2], start)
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
	return at + 1
}

// scanInner takes a value that is to be looked into, and that may be a column itself.
func (s *scanner) scanInner(t *table.Table, k key, bounds []int32, at int) int {
	l, text := k.inner, s.text
	if k.column >= 0 {
		next := s.scanValue(t, k.column, l.depth-1, bounds[2*k.column:][:2], at)
		if next < 0 {
			return next
		}
	}
	switch {
	case l.depth > maxDepth:
	case text[at] == '{':
		return s.scanObject(t, l, bounds, at)
	case text[at] == '[' && s.found != nil:
		first := skipSpace(text, at+1)
		if text[first] == '{' { // It stands for all the elements.
			s.scanObject(t, l.below(strings.TrimSuffix(l.path, ".")+element), bounds, first)
		}
	}
	return s.skipValue(text, at, l.depth-1)
}

func (k *key) isAt(text []byte, at int) bool {
	end := at + len(k.written)
	return end < len(text) && string(text[at:end]) == string(k.written)
}

// below returns the level of the objects that lie at a path, one deeper than l.
func (l *level) below(path string) *level {
	if l.inner == nil {
		l.inner = map[string]*level{}
	}
	if l.inner[path] == nil {
		l.inner[path] = &level{path: path, depth: l.depth + 1}
	}
	return l.inner[path]
}

// scanKey looks up an object's n'th key, and returns where its value starts.
func (s *scanner) scanKey(l *level, n, at int) (_ *key, next int) {
	name, escaped, next := skipKey(s.text, at)
	if next < 0 {
		return nil, next
	}
	whole := true
	s.name = append(s.name[:0], l.path...)
	if escaped {
		s.name, whole = unescape(s.name, name)
	} else {
		s.name = append(s.name, name...)
	}
	if i := slices.Index(s.supplied, string(s.name)); i >= 0 {
		s.fault = table.Fault{
			Column: s.supplied[i], Cause: "this row has the key, but the first rows lacked it, so the folder's value was taken for all",
			Fix: "write the key in every row of the file, or in none", Fatal: true,
		}
		return nil, invalid
	}
	k := &s.unkept
	if next-at <= longestKept && n <= len(l.keys) && n < textfile.MaxColumns {
		l.keys = vec.Extend(l.keys, n+1)
		k = &l.keys[n]
		k.written = append(k.written[:0], s.text[at:next]...)
	}
	k.column, k.inner = -1, nil
	if !whole {
		return k, next
	}
	if column, declared := s.index[string(s.name)]; declared {
		k.column = column
		s.see(column)
	}
	if s.parents[string(s.name)] || s.found != nil && s.found.add(s.name) {
		k.inner = l.below(string(s.name) + ".")
	}
	return k, next
}

// scanValue sets the bounds of a declared column's cell. Of the values that a dotted name can mean, the least deep prevails.
func (s *scanner) scanValue(t *table.Table, column, depth int, bounds []int32, at int) int {
	text, first := s.text, s.text[at]
	var next int
	var escaped bool
	if first == '"' {
		next, escaped = skipString(text, at+1)
	} else {
		next = s.skipValue(text, at, depth)
	}
	again := bounds[0] != absent
	switch {
	case next < 0 || again && s.depth[column] < depth:
		return next
	case again && s.depth[column] == depth:
		return s.refuse(column, at, next, "the object has this key twice", "remove one")
	case s.strict && first != 'n' && !isKindFor(s.schema[column].Type.Kind(), text[at:next]):
		cause := fmt.Sprintf("not the kind of JSON value that holds the type %s", s.schema[column].Type)
		return s.refuse(column, at, next, cause, "mend it, or leave the option strict off")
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
	s.depth[column] = depth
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
