package jsonl

import (
	"bytes"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/table"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
)

// framing is how one object is told from the next.
type framing uint8

const (
	inLines    framing = iota // each line has whole objects, nearly always one
	inMessages                // each line has just one
	inSequence                // line ends mean nothing
	inArray                   // nor here, where the file is one array
)

// freeForm reports whether objects are found by their braces. A bad one may then have swallowed others, so it cannot be set aside.
func (f framing) freeForm() bool { return f >= inSequence }

const (
	whiteSpace = " \t\r\n"
	oneALine   = "write one whole object on each line, with nothing else"
)

func isBlank(text []byte) bool { return len(bytes.TrimLeft(text, whiteSpace)) == 0 }

// framingOf goes by a file's first object. Lines serve unless that is spread over several, or the first is very long.
func framingOf(src *textfile.Source) framing {
	text := bytes.TrimLeft(src.Head, whiteSpace)
	if bytes.HasPrefix(text, []byte{'['}) {
		return inArray
	}
	end := bytes.IndexAny(text, "\r\n")
	switch {
	case end < 0 && !src.Whole:
		if nextObject(text, 0) < len(text) {
			return inSequence
		}
	case end < 0:
	case string(bytes.TrimSpace(text[:end])) == "{":
		return inSequence
	case text[0] == '{':
		first := flattened(nil, text[:nextObject(text, 0)])
		if (grammar{}).skipValue(first, 0, 0) > end {
			return inSequence
		}
	}
	return inLines
}

// nextObject returns where the first object after the one at an offset starts, or the end of text. It counts braces, and checks nothing.
func nextObject(text []byte, start int) int {
	depth, quoted := 0, false
	for at := start; at < len(text); at++ {
		switch c := text[at]; {
		case quoted && c == '\\':
			at++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' && depth == 0 && at > start:
			return at
		case c == '{':
			depth++
		case c == '}':
			depth = max(depth-1, 0)
		}
	}
	return len(text)
}

// cutObjects is a textfile.Cut. A chunk ends where an object starts, so each has the comma that follows its last.
func cutObjects(text []byte) int {
	for start := 0; ; {
		next := nextObject(text, start)
		if next == len(text) {
			return start
		}
		start = next
	}
}

// flattened returns, in the memory of dst, text with tabs for its line ends. One line end and padding follow it.
func flattened(dst, text []byte) []byte {
	dst = append(slices.Grow(dst[:0], len(text)+1+textfile.Padding), text...)
	for i, c := range dst {
		if c == '\n' || c == '\r' {
			dst[i] = '\t'
		}
	}
	return append(dst, '\n')
}

// flatten makes the chunk one line, in which all has the same offset. The rows' cells are still taken from the chunk itself.
func (s *scanner) flatten() {
	if len(s.text) == 0 {
		return
	}
	s.flat = flattened(s.flat, s.text[:len(s.text)-1])
	s.text = s.flat
}

// scanFree takes the next object, with the commas and brackets around it.
func (s *scanner) scanFree(t *table.Table) {
	text, end := s.text, len(s.text)-1
	at := skipSpace(text, s.at)
	if s.framing == inArray && s.at == 0 && text[at] == '[' { // Other chunks than the first start with an object.
		at = skipSpace(text, at+1)
	}
	switch {
	case at == end && s.framing == inArray && s.last:
		s.stop(t, at, "the array is not closed, so the file may be cut short", "fetch it again")
	case at == end:
		s.at = len(text)
	case text[at] == ']' && s.framing == inArray:
		s.at = len(text)
		if !s.last || skipSpace(text, at+1) < end {
			s.stop(t, at, "text follows the array", "put each array in a file of its own")
		}
	default:
		s.scanElement(t, at)
	}
}

func (s *scanner) scanElement(t *table.Table, start int) {
	text := s.text
	end := s.scanRow(t, start)
	if end >= 0 {
		t.Rows = append(t.Rows, table.Span{Start: int32(start), End: int32(end)})
	} else {
		outcome := end
		end = s.skipValue(text, start, 0)
		if end < 0 || text[start] != '{' {
			s.fault = table.Fault{}
			last := start + len(bytes.TrimRight(text[start:nextObject(text, start)], whiteSpace))
			f := s.takeFault(start, last, outcome, "each row must be an object")
			f.Fatal, s.at = true, len(text)
			t.Faults = append(t.Faults, f)
			return
		}
		t.Faults = append(t.Faults, s.takeFault(start, end, outcome, ""))
	}
	s.at = skipSpace(text, end)
	if text[s.at] == ',' {
		s.at++
	}
}

// stop ends the chunk with a fault that is not a row's.
func (s *scanner) stop(t *table.Table, at int, cause, fix string) {
	span := table.Span{Start: int32(at), End: int32(at)}
	t.Faults = append(t.Faults, table.Fault{Span: span, Cause: cause, Fix: fix, Fatal: true})
	s.at = len(s.text)
}
