package flink

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"math"

	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// A file that passes between the host and the entry point is a run of frames. A watermark
// is its tag and a word of 64 bits, high byte first. A row is its tag and, for each
// column, a 0 for NULL or else a 1 and a word: the value, or the length of the text that follows.
// A wide decimal is text: its held bytes, in hexadecimal.
const (
	rowFrame       = 'r'
	watermarkFrame = 'w'
)

func appendWord(dst []byte, tag byte, word int64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, tag), uint64(word))
}

func appendRow(dst []byte, b *vec.Batch, row int) []byte {
	dst = append(dst, rowFrame)
	if len(b.Cols) == 0 {
		return append(dst, 0) // for the column that stands in
	}
	for _, c := range b.Cols {
		if c.IsNull(row) {
			dst = append(dst, 0)
			continue
		}
		switch c.Type.Layout() {
		case value.Texts:
			text := c.Text(row)
			if c.Type.Wide() {
				text = hex.AppendEncode(nil, text)
			}
			dst = append(appendWord(dst, 1, int64(len(text))), text...)
		case value.Floats:
			dst = appendWord(dst, 1, int64(math.Float64bits(c.Floats[row])))
		case value.Ints:
			dst = appendWord(dst, 1, c.Ints[row])
		}
	}
	return dst
}

var errTorn = errors.New("a file of Flink's rows is damaged")

// readRows passes on the rows of a file, a batch at a time.
func readRows(file io.Reader, schema graph.Schema, emit func(*vec.Batch) error) error {
	r, b := bufio.NewReader(file), vec.NewBatch(schema)
	for {
		tag, err := r.ReadByte()
		if errors.Is(err, io.EOF) {
			return emit(b)
		} else if err != nil || tag != rowFrame {
			return errors.Join(errTorn, err)
		}
		for _, c := range b.Cols {
			v, err := readValue(r, c.Type)
			if err != nil {
				return errors.Join(errTorn, err)
			}
			c.AppendScalar(v)
		}
		b.N++
		if b.N == enginehost.BatchRows {
			if err := emit(b); err != nil {
				return err
			}
			b.Reset()
		}
	}
}

func readValue(r *bufio.Reader, t value.Type) (v value.Scalar, err error) {
	if present, err := r.ReadByte(); err != nil || present == 0 {
		return value.Scalar{Null: true}, err
	}
	var bytes [8]byte
	if _, err := io.ReadFull(r, bytes[:]); err != nil {
		return value.Scalar{}, err
	}
	switch word := binary.BigEndian.Uint64(bytes[:]); t.Layout() {
	case value.Ints:
		v.Int = int64(word)
	case value.Floats:
		v.Float = math.Float64frombits(word)
	case value.Texts:
		if word > math.MaxInt32 {
			return v, errTorn
		}
		text := make([]byte, word)
		_, err = io.ReadFull(r, text)
		if err == nil && t.Wide() {
			text, err = hex.AppendDecode(nil, text)
		}
		v.Text = string(text)
	}
	return v, err
}
