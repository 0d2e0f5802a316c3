package textfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
)

// Padding is how many bytes may be read beyond the length of a chunk's text, so
// that loops over words need no special last step. Their values are arbitrary.
const Padding = 64

// Position is the start of a record: its offset in a Source's text, and its line.
type Position struct {
	Offset int64 `json:"offset"`
	Line   int64 `json:"line"`
}

// Encode returns the form of p that is stored.
func (p Position) Encode() []byte {
	return fmt.Appendf(nil, `{"offset":%d,"line":%d}`, p.Offset, p.Line)
}

// Resume returns the stored position, or p, the first record's, if none is stored.
func (p Position) Resume(stored []byte) (Position, error) {
	if stored == nil {
		return p, nil
	}
	var at Position
	if json.Unmarshal(stored, &at) != nil || at.Offset < p.Offset || at.Line < p.Line {
		return p, errors.New("the saved position is not one in this file")
	}
	return at, nil
}

// Chunk is some whole records.
type Chunk struct {
	// Text ends with a line end, even if the file or the last record does not.
	Text []byte
	Line int64    // of the first record
	End  Position // of the record after the last
}

// Cut returns the length of the whole records that text starts with. More text
// may follow, so a final CR does not end one.
type Cut func(text []byte) int

// TakeChunkSize takes the option chunk_bytes.
func TakeChunkSize(in *option.Parser) int { return in.Int("chunk_bytes", 1<<18, 1, MaxRecord) }

// Chunker cuts a Source into chunks.
type Chunker struct {
	name  string
	text  io.Reader
	cut   Cut
	size  int
	at    Position
	carry []byte // read, and not yet in a chunk
	ended bool
}

// Chunks returns chunks of about size bytes from a position on. It may be called once.
func (s *Source) Chunks(at Position, size int, cut Cut) (*Chunker, error) {
	text, err := s.from(at.Offset)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", s.Name, err)
	}
	if s.Whole {
		size = min(size, len(s.Head)+1)
	}
	s.Head = nil
	return &Chunker{name: s.Name, text: text, cut: cut, size: size, at: at}, nil
}

// Sample returns the whole records in the head from a position on.
func (s *Source) Sample(at Position, cut Cut) Chunk {
	text := s.Head[at.Offset:]
	text = append(make([]byte, 0, len(text)+1+Padding), text...)
	if !s.Whole {
		text = text[:cut(text)]
	}
	return Chunk{Text: endLine(text), Line: at.Line}
}

func endLine(text []byte) []byte {
	if n := len(text); n > 0 && text[n-1] != '\n' && text[n-1] != '\r' {
		return append(text, '\n')
	}
	return text
}

// Next returns the next chunk, in buf if that is large enough, or io.EOF.
// It counts in memory the chunk, and as much again for what is decoded from it.
func (c *Chunker) Next(buf []byte, memory *budget.Account) (Chunk, error) {
	const most = MaxRecord + len("\r\n")
	buf = append(buf[:0], c.carry...)
	whole := 0
	for want := max(c.size, 2*len(buf)); whole == 0; want *= 2 {
		if len(buf) >= most {
			return Chunk{}, &connect.RowError{
				Place: Place(c.name, c.at.Line),
				Cause: longRow(),
				Fix:   "look for a quote that is never closed, or for missing line ends",
			}
		}
		err := memory.Hold(2 * max(min(want, most), cap(buf)))
		if err != nil {
			return Chunk{}, fmt.Errorf("%s: %w", Place(c.name, c.at.Line), err)
		}
		if buf, err = c.fill(buf, min(want, most)); err != nil {
			return Chunk{}, fmt.Errorf("%s: %w", c.name, err)
		}
		if c.ended && len(buf) == 0 {
			return Chunk{}, io.EOF
		}
		whole = len(buf)
		if !c.ended {
			whole = c.cut(buf)
		}
	}
	c.carry = append(c.carry[:0], buf[whole:]...)
	chunk := Chunk{Text: endLine(buf[:whole]), Line: c.at.Line}
	c.at = Position{c.at.Offset + int64(whole), c.at.Line + CountLines(chunk.Text[:whole])}
	chunk.End = c.at
	return chunk, nil
}

// Peek returns what has been read of the next chunk, which may be nothing.
func (c *Chunker) Peek() []byte { return c.carry }

// fill reads until buf has want bytes. Whether it finds the end of the text
// depends on the text's length alone, not on how the reader reports it.
func (c *Chunker) fill(buf []byte, want int) ([]byte, error) {
	if c.ended {
		return buf, nil
	}
	buf = slices.Grow(buf, want-len(buf)+1+Padding)
	for len(buf) < want {
		n, err := c.text.Read(buf[len(buf):want])
		buf = buf[:len(buf)+n]
		if errors.Is(err, io.EOF) {
			c.ended = len(buf) < want
			break
		} else if err != nil {
			return nil, err
		}
	}
	return buf, nil
}
