package textfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

// maxWindow bounds the memory that a zstd frame may ask for. It is the zstd program's own default.
const maxWindow = 128 << 20

// readAhead is the most of a remote file that is fetched before it is needed.
const readAhead = 8 << 20

// decompress returns the text of a file, and what frees its buffers.
func decompress(f format.File) (text io.Reader, release func(), err error) {
	span := f.Span(0, f.Size, readAhead)
	text, free, err := inflate(io.NewSectionReader(span, 0, f.Size), f.Compression)
	if err != nil {
		span.Release()
		return nil, nil, err
	}
	return text, func() {
		free()
		span.Release()
	}, nil
}

// inflate goes by the file's first bytes, which no text starts with, and then by the compression that its name says.
func inflate(file *io.SectionReader, compression format.Compression) (text io.Reader, release func(), err error) {
	var first [8]byte
	n, err := file.ReadAt(first[:], 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	magic := string(first[:n])
	switch {
	case strings.HasPrefix(magic, "\x1f\x8b"):
		compression = format.Gzip
	case strings.HasPrefix(magic, "\x28\xb5\x2f\xfd"):
		compression = format.Zstd
	case compression == format.Gzip, compression == format.Zstd && n == 0:
		return nil, nil, fmt.Errorf("the name says %s, but the content is not: rename the file, or fetch it again", compression)
	case strings.HasPrefix(magic, "PK\x03\x04"), strings.HasPrefix(magic, "\xd0\xcf\x11\xe0"):
		return nil, nil, errors.New("this is a workbook or a zip archive, not text: save it as CSV, or unpack it")
	case strings.HasPrefix(magic, "PAR1\x15"):
		return nil, nil, errors.New(`this is a Parquet file, not text: set the option format to "parquet"`)
	}
	switch compression {
	case format.Gzip:
		r, err := gzip.NewReader(bufio.NewReaderSize(file, 64<<10))
		if err != nil {
			return nil, nil, damaged(compression, err)
		}
		return inflating{r, compression}, func() {}, nil
	case format.Zstd:
		r, err := zstd.NewReader(bufio.NewReaderSize(file, 64<<10), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, nil, damaged(compression, err)
		}
		return inflating{r, compression}, r.Close, nil
	}
	return file, func() {}, nil
}

// inflating says, of each error, that it arose in decompressing.
type inflating struct {
	r           io.Reader
	compression format.Compression
}

func (i inflating) Read(p []byte) (int, error) {
	n, err := i.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(i.compression, err)
	}
	return n, err
}

func damaged(c format.Compression, err error) error {
	return fmt.Errorf("the %s data cannot be read, and may be damaged or cut short: %w", c, err)
}
