package textfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// blockSize is the most text that a writer gathers before it compresses it and takes the file's lock.
const blockSize = 512 << 10

// Encode appends a row of b and its line end. It is called from many goroutines.
type Encode func(dst []byte, b *vec.Batch, row int) []byte

// writer is a format.Writer. It refuses what could not be read back.
type writer struct {
	encode  Encode
	buffers []writerBuffer

	mu  sync.Mutex
	out io.Writer
	box container
	err error // the first failure to write, or errClosed
}

// writerBuffer is one writer's own memory.
type writerBuffer struct {
	text   []byte
	memory *budget.Account
}

var errClosed = errors.New("the file is already finished")

// NewWriter starts a file with header.
func NewWriter(out io.Writer, c format.Compression, header []byte, writers int, encode Encode) (format.Writer, error) {
	w := &writer{encode: encode, buffers: make([]writerBuffer, max(writers, 1)), out: out, box: container{compression: c}}
	w.put(w.box.start())
	w.buffers[0].text = header
	if err := w.flush(&w.buffers[0]); err != nil {
		return nil, err
	}
	return w, nil
}

// CheckSchema refuses columns that a text file cannot hold.
func CheckSchema(schema graph.Schema) error {
	if len(schema) > MaxColumns {
		return fmt.Errorf("%d columns are more than a text file's limit of %d", len(schema), MaxColumns)
	}
	for _, c := range schema {
		if !utf8.ValidString(c.Name) {
			return fmt.Errorf("the column name %q is not valid UTF-8: rename the column", c.Name)
		}
	}
	return nil
}

func (w *writer) Write(ctx context.Context, writer int, b *vec.Batch) error {
	if writer < 0 || writer >= len(w.buffers) {
		return fmt.Errorf("no writer %d among the file's %d", writer, len(w.buffers))
	}
	l := &w.buffers[writer]
	if l.memory == nil {
		l.memory = budget.From(ctx)
	}
	enough := l.memory.Gathering(blockSize)
	text := l.text // Buffers share cache lines, so the loop does not write to its own.
	defer func() { l.text = text }()
	for i := range b.Rows() {
		row := b.Row(i)
		start := len(text)
		text = w.encode(text, b, row)
		if record := text[start:]; len(record) > MaxCell || !utf8.Valid(record) {
			if err := checkRow(b, row, len(record)-1); err != nil {
				text = text[:start]
				return err
			}
		}
		if len(text) >= enough {
			l.text = text
			err := w.flush(l)
			text = l.text
			if err != nil {
				return err
			}
		}
	}
	return l.memory.Hold(cap(text))
}

func checkRow(b *vec.Batch, row, size int) error {
	const place, fix = "writing text", "write this output as Parquet"
	for i, c := range b.Cols {
		if c.Type.Kind() != value.String || c.IsNull(row) {
			continue
		}
		if text := c.Text(row); len(text) > MaxCell {
			return &connect.RowError{Place: place, Column: b.Schema[i].Name, Cause: LongCell(), Fix: fix}
		} else if !utf8.Valid(text) {
			return &connect.RowError{Place: place, Column: b.Schema[i].Name, Cause: "not valid UTF-8", Value: string(text), Fix: fix}
		}
	}
	if size > MaxRecord {
		return &connect.RowError{Place: place, Cause: longRow(), Fix: fix}
	}
	return nil
}

// LongCell is the cause of a cell's refusal for its size.
func LongCell() string {
	return fmt.Sprintf("the cell is longer than the limit of %d MiB", MaxCell>>20)
}

func longRow() string {
	return fmt.Sprintf("the row is longer than the limit of %d MiB", MaxRecord>>20)
}

// flush compresses a writerBuffer's text, and only then waits for the file.
func (w *writer) flush(l *writerBuffer) (err error) {
	text := l.text
	l.text = text[:0]
	if cap(text) > 4*l.memory.Gathering(blockSize) { // It has had a long row.
		l.text = nil
	}
	block := text
	if len(text) > 0 {
		var compress *compressor
		if compress, err = takeCompressor(w.box.compression); err == nil {
			defer idleCompressors[w.box.compression].Put(compress)
			block, err = (*compress)(text)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = err
	}
	w.box.add(text)
	w.put(block)
	return w.err
}

func (w *writer) put(data []byte) {
	if w.err == nil && len(data) > 0 {
		_, w.err = w.out.Write(data)
	}
}

func (w *writer) Flush(writer int) error {
	l := &w.buffers[writer]
	err := w.flush(l)
	l.text = nil
	l.memory.Release()
	return err
}

func (w *writer) Close() error {
	defer func() {
		for _, l := range w.buffers {
			l.memory.Release()
		}
	}()
	for i := range w.buffers {
		if err := w.flush(&w.buffers[i]); err != nil {
			return err
		}
	}
	w.put(w.box.finish())
	err := w.err
	w.err = errClosed
	return err
}
