package docjson

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// Fault is something wrong at a place in the text.
type Fault struct {
	From, To Position
	// Path leads from the top to the value at fault.
	Path         []Segment
	Owner        string // the "id" of the innermost object that has one
	Message, Fix string
}

// Segment is a member of an object, or, if it has no name, an element of an array.
type Segment struct {
	Name  string
	Index int
}

// Position is a place in a text. Both count from 1, and the column in characters.
type Position struct{ Line, Column int }

// after returns the position that follows some text at p.
func (p Position) after(text []byte) Position {
	breaks := bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	if breaks > 0 {
		p = Position{Line: p.Line + breaks, Column: 1}
	}
	p.Column += utf8.RuneCount(text[bytes.LastIndexAny(text, "\r\n")+1:])
	return p
}

// source is a cursor in JSON text that is known to be valid.
type source struct {
	text []byte
	at   int
}

// toUTF8 drops a byte-order mark, and converts the UTF-16 that some editors save.
func toUTF8(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(data) < 2 || len(data)%2 != 0:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	if order != nil {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		data = []byte(string(utf16.Decode(units)))
	}
	return bytes.TrimPrefix(data, []byte("\ufeff"))
}

// syntaxFault returns the first fault in the text's encoding or syntax.
func (s *source) syntaxFault() (Fault, bool) {
	if !utf8.Valid(s.text) {
		at := 0
		for r, n := utf8.DecodeRune(s.text); r != utf8.RuneError || n > 1; r, n = utf8.DecodeRune(s.text[at:]) {
			at += n
		}
		return s.fault(at, "the text is not UTF-8", "save it as UTF-8"), true
	}
	if json.Valid(s.text) {
		return Fault{}, false
	}
	var syntax *json.SyntaxError
	if err := json.Unmarshal(s.text, new(struct{})); !errors.As(err, &syntax) {
		return s.fault(0, "the text is not JSON", "correct it"), true
	}
	at := max(int(syntax.Offset)-1, 0)
	before, after := bytes.TrimSpace(s.text[:at]), s.text[at:]
	fix := "correct the JSON here"
	switch {
	case len(bytes.TrimSpace(s.text)) == 0:
		return s.fault(0, "the text is empty", "write a JSON object"), true
	case bytes.HasSuffix(before, []byte(",")) && bytes.IndexAny(after, "]}") == 0:
		fix = "remove the comma before it"
	case bytes.IndexAny(after, "/#") == 0:
		fix = "JSON has no comments; remove it"
	case bytes.HasPrefix(after, []byte("```")):
		fix = "remove the Markdown fence around it"
	case bytes.IndexAny(after, "'“”‘’") == 0:
		fix = `JSON takes only straight double quotes (")`
	}
	return s.fault(at, syntax.Error(), fix), true
}

func (s *source) fault(at int, message, fix string) Fault {
	return Fault{From: Position{Line: 1, Column: 1}.after(s.text[:at]), Message: message, Fix: fix}
}

// tokenEnd returns the offset that follows the next value, or its opening bracket.
func (s source) tokenEnd() int {
	if first := s.peek(); first == '{' || first == '[' {
		return s.at + 1
	}
	s.skip()
	return s.at
}

// peek moves to the next value or closing bracket, and returns its first byte.
func (s *source) peek() byte {
	for {
		switch c := s.text[s.at]; c {
		case ' ', '\t', '\r', '\n', ',', ':':
			s.at++
		default:
			return c
		}
	}
}

// skip moves past the next value, and returns its text.
func (s *source) skip() []byte {
	s.peek()
	start := s.at
	for depth := 0; ; {
		switch s.peek() {
		case '{', '[':
			depth++
			s.at++
		case '}', ']':
			depth--
			s.at++
		case '"':
			for s.at++; s.text[s.at] != '"'; s.at++ {
				if s.text[s.at] == '\\' {
					s.at++
				}
			}
			s.at++
		default:
			for s.at < len(s.text) && bytes.IndexByte([]byte(" \t\r\n,]}"), s.text[s.at]) < 0 {
				s.at++
			}
		}
		if depth == 0 {
			return s.text[start:s.at]
		}
	}
}

// unquote reads the next value, which is a string.
func (s *source) unquote() string {
	raw := s.skip()
	text := string(raw[1 : len(raw)-1])
	if bytes.IndexByte(raw, '\\') >= 0 {
		_ = json.Unmarshal(raw, &text) // The text is valid.
	}
	return text
}

// elements calls each with the cursor at each element of an array, or each key of an object.
func (s *source) elements(each func()) {
	for s.at++; s.peek() != ']' && s.peek() != '}'; {
		each()
	}
	s.at++
}

// lookAhead finds a string member of the object at the cursor, without moving it.
func (s source) lookAhead(key string) (text string, at int) {
	for s.at++; s.peek() != '}'; s.skip() {
		if s.unquote() == key && s.peek() == '"' {
			at = s.at
			return s.unquote(), at
		}
	}
	return "", -1
}

// Version returns the number in the "version" member of the object in data, if there is one.
func Version(data []byte) (version int, ok bool) {
	var head struct{ Version *float64 } // 2.0 is a whole number too.
	if json.Unmarshal(toUTF8(data), &head) != nil || head.Version == nil || *head.Version != math.Trunc(*head.Version) {
		return 0, false
	}
	return int(min(max(*head.Version, math.MinInt32), math.MaxInt32)), true
}
