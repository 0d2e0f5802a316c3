package agg

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// longestListing is the limit of the language on one text.
const longestListing = 64 << 20

// listing is the state of string_agg: each value after its length.
type listing struct {
	separator string
	values    []byte
}

func (l *listing) Update(args []*vec.Vector, row int) (int, error) {
	if args[0].IsNull(row) {
		return 0, nil
	}
	before, text := cap(l.values), args[0].Text(row)
	l.values = append(binary.AppendUvarint(l.values, uint64(len(text))), text...)
	return cap(l.values) - before, nil
}

func (l *listing) Export(dst []byte) ([]byte, error) { return append(dst, l.values...), nil }

func (l *listing) Merge(state []byte) error {
	l.values = append(l.values, state...)
	return nil
}

func (l *listing) Finish(out *vec.Vector) error {
	var texts [][]byte
	length := -len(l.separator)
	for rest := l.values; len(rest) > 0; {
		size, n := binary.Uvarint(rest)
		if n <= 0 || size > uint64(len(rest)-n) {
			return vec.ErrDamaged
		}
		texts, rest = append(texts, rest[n:][:size]), rest[n:][size:]
		length += int(size) + len(l.separator)
	}
	switch {
	case texts == nil:
		out.AppendNull()
		return nil
	case length > longestListing:
		return &connect.RowError{Cause: "string_agg would give over 64 MiB of text in one value", Fix: "list smaller groups"}
	}
	slices.SortFunc(texts, bytes.Compare)
	out.AppendText(bytes.Join(texts, []byte(l.separator)))
	return nil
}
