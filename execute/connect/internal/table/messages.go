package table

import (
	"slices"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/connect/internal/textfile"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// Messages decodes records that come one to a message, and not in a file. Each is
// read by itself: none settles how another is spelt.
type Messages struct {
	decoder
	scanner Scanner
	text    []byte
	starts  []int32
}

// NewMessages returns a decoder of all of schema's columns. The scanner must take
// a tab for a space between values, and refuse it wherever it would a line end.
func NewMessages(schema graph.Schema, spelt cell.Spelling, s Scanner) *Messages {
	wanted := make([]int, len(schema))
	for i := range wanted {
		wanted[i] = i
	}
	spellings := slices.Repeat([]*spelling{newSpelling(spelt)}, len(schema))
	return &Messages{scanner: s, decoder: decoder{schema: schema, wanted: wanted, spellings: spellings}}
}

// Decode replaces the rows of b with one for each good message, and calls bad for
// the others, in order. No message may be blank, nor all together reach 1 GiB.
func (m *Messages) Decode(messages [][]byte, b *vec.Batch, bad func(message int, f Fault)) {
	text := m.text[:0]
	m.starts = m.starts[:0]
	for _, message := range messages {
		start := len(text)
		m.starts, text = append(m.starts, int32(start)), append(text, message...)
		for i, c := range message {
			if c == '\n' || c == '\r' {
				text[start+i] = '\t'
			}
		}
		text = append(text, '\n')
	}
	text = slices.Grow(text, textfile.Padding)
	m.scanner.Start(text, true)
	m.text, _ = m.scan(m.scanner, text, len(messages))
	b.Reset()
	m.decode(b, utf8.Valid(m.text), noTail)
	for _, f := range m.Faults {
		if f.Cause == textfile.EncodingCause {
			f.Cause, f.Fix = "not valid UTF-8", ""
		}
		i, _ := slices.BinarySearch(m.starts, f.Start)
		bad(i, f)
	}
}
