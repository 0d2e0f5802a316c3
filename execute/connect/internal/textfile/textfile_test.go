package textfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/texttest"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

const (
	writers   = 3
	rowsEach  = 30_000
	rowFormat = "%d %030d"
)

func encodeText(dst []byte, b *vec.Batch, row int) []byte {
	return append(append(dst, b.Cols[0].Text(row)...), '\n')
}

// writeNumbered has each writer write several blocks of numbered lines, all at once.
func writeNumbered(t *testing.T, c format.Compression) string {
	var out bytes.Buffer
	w, err := NewWriter(&out, c, []byte("header\n"), writers, encodeText)
	if err != nil {
		t.Fatal(err)
	}
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			b := vec.NewBatch(texttest.Schema("k"))
			b.Cols[0].AppendText([]byte("not selected"))
			for b.N = 1; b.N <= rowsEach; b.N++ {
				b.Cols[0].AppendText(fmt.Appendf(nil, rowFormat, writer, b.N-1))
				b.Sel = append(b.Sel, uint32(b.N))
			}
			if err := w.Write(t.Context(), writer, b); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// readResuming opens the file again for each chunk.
func readResuming(f format.File) (text []byte, end Position, err error) {
	for end.Line = 1; ; {
		s, err := Open(f, Encoding{})
		if err != nil {
			return nil, end, err
		}
		var chunk Chunk
		chunks, err := s.Chunks(end, 700_000, LastLine)
		if err == nil {
			chunk, err = chunks.Next(nil, nil)
		}
		if s.Close(); errors.Is(err, io.EOF) {
			return text, end, nil
		} else if err != nil {
			return nil, end, err
		}
		text, end = append(text, chunk.Text...), chunk.End
	}
}

func TestWritersKeepTheirOrder(t *testing.T) {
	for _, c := range []format.Compression{format.Plain, format.Gzip, format.Zstd} {
		text, end, err := readResuming(texttest.File(writeNumbered(t, c)))
		body, ok := strings.CutPrefix(string(text), "header\n")
		if err != nil || !ok || end.Line != 2+writers*rowsEach {
			t.Fatalf("%q: ended at %+v with %v; header first: %t", c, end, err, ok)
		}
		var next [writers]int
		for line := range strings.Lines(body) {
			writer := int(line[0] - '0')
			if want := fmt.Sprintf(rowFormat+"\n", writer, next[writer]); line != want {
				t.Fatalf("%q: got %q, want %q", c, line, want)
			}
			next[writer]++
		}
	}
}

func TestGzipIsOneMember(t *testing.T) {
	r, err := gzip.NewReader(strings.NewReader(writeNumbered(t, format.Gzip)))
	if err != nil {
		t.Fatal(err)
	}
	r.Multistream(false)
	if text, err := io.ReadAll(r); err != nil || CountLines(text) != 1+writers*rowsEach {
		t.Errorf("got %d lines and %v", CountLines(text), err)
	}
}

func TestDamagedFilesAreRefused(t *testing.T) {
	for _, c := range []format.Compression{format.Gzip, format.Zstd} {
		whole := writeNumbered(t, c)
		for _, data := range []string{"", "plain text\n", whole[:5], whole[:len(whole)/2], whole[:len(whole)-1]} {
			f := texttest.File(data)
			f.Compression = c
			if _, _, err := readResuming(f); err == nil || !strings.Contains(err.Error(), string(c)) {
				t.Errorf("%d of %d bytes of %s: got %v", len(data), len(whole), c, err)
			}
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, io.ErrShortWrite }

func TestWriteFailures(t *testing.T) {
	for _, c := range []struct {
		out        io.Writer
		text, want string
	}{
		{fullDisk{}, "a", io.ErrShortWrite.Error()},
		{io.Discard, strings.Repeat("a", MaxCell+1), LongCell()},
	} {
		b, err := texttest.Batch(texttest.Schema("k"), []string{c.text})
		if err != nil {
			t.Fatal(err)
		}
		w, err := NewWriter(c.out, format.Plain, nil, 1, encodeText)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(w.Write(t.Context(), 0, b), w.Close()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}
