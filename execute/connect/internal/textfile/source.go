// Package textfile is what the text formats share below the level of a cell:
// compression, encodings, chunks of whole records, and parallel writing.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/transform"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

// The limits of a text file. Sizes are in bytes of UTF-8.
const (
	MaxCell    = 16 << 20
	MaxRecord  = 32 << 20
	MaxColumns = 1 << 15
	// HeadSize is how much of a file its guesses are made from.
	HeadSize = 1 << 20
)

// Source is a file's text, decompressed and in UTF-8, without a byte-order mark.
// What could not be decoded is left as bytes that are not valid UTF-8.
type Source struct {
	Name string
	// Head is the first HeadSize bytes, and Whole says that there are no more.
	Head  []byte
	Whole bool
	// Guesses tell what has been assumed of the file, with no option or mark to go by. Its format adds its own.
	Guesses []string

	rest    io.Reader // what follows Head
	release func()
}

// Open reads the head of a file.
func Open(f format.File, enc Encoding) (*Source, error) {
	raw, release, err := decompress(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	s := &Source{Name: f.Name, rest: raw, release: release}
	if err := s.readHead(enc, int(min(f.Size, HeadSize))); err != nil {
		release()
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return s, nil
}

func (s *Source) readHead(enc Encoding, expected int) error {
	if err := s.fillHead(expected); err != nil {
		return err
	}
	name, mark, err := enc.choose(s.Head, s.Whole)
	if err != nil {
		return err
	}
	decoder, err := enc.decoder(name)
	if err != nil {
		return err
	}
	if decoder != nil && enc.guess && mark == 0 {
		s.Guesses = append(s.Guesses, guessedEncoding(name))
	}
	s.Head = s.Head[mark:]
	if decoder != nil {
		s.rest = transform.NewReader(io.MultiReader(bytes.NewReader(s.Head), s.rest), decoder)
		s.Head = nil
	}
	return s.fillHead(expected)
}

func (s *Source) fillHead(expected int) error {
	head := bytes.NewBuffer(s.Head)
	head.Grow(max(expected-len(s.Head), 0) + bytes.MinRead)
	_, err := head.ReadFrom(io.LimitReader(s.rest, int64(HeadSize-len(s.Head))))
	s.Head, s.Whole = head.Bytes(), head.Len() < HeadSize
	return err
}

// Close frees the decompressor.
func (s *Source) Close() { s.release() }

var errShort = errors.New("the file is shorter than when its position was saved")

// from returns the text from an offset on. It may be called once.
func (s *Source) from(offset int64) (io.Reader, error) {
	skip := offset - int64(len(s.Head))
	if skip <= 0 {
		return io.MultiReader(bytes.NewReader(s.Head[offset:]), s.rest), nil
	}
	if file, ok := s.rest.(*io.SectionReader); ok {
		at, err := file.Seek(skip, io.SeekCurrent)
		if err == nil && at > file.Size() {
			err = errShort
		}
		return file, err
	}
	_, err := io.CopyN(io.Discard, s.rest, skip)
	if errors.Is(err, io.EOF) {
		err = errShort
	}
	return s.rest, err
}

// Place names a line of a file in a message.
func Place(name string, line int64) string { return fmt.Sprintf("%s, line %d", name, line) }
