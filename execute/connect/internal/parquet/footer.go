package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, and the magic
)

// footer is the part of a file's metadata that reading needs, which takes a
// fraction of the memory of the whole.
type footer struct {
	Schema []spec.SchemaElement `thrift:"2,required"`
	Groups []rowGroup           `thrift:"4,required"`
	Writer string               `thrift:"6,optional"`
	Orders []columnOrder        `thrift:"7,optional"`
}

// columnOrder says how a column's bounds were chosen. Any way but by its type is unknown to us.
type columnOrder struct {
	ByType *struct{} `thrift:"1,optional"`
}

type rowGroup struct {
	Chunks []columnChunk `thrift:"1,required"`
	Rows   int64         `thrift:"3,required"`
}

type columnChunk struct {
	OtherFile string                    `thrift:"1,optional"`
	Meta      *chunkMeta                `thrift:"3,optional"`
	Crypto    spec.ColumnCryptoMetaData `thrift:"8,optional"`
}

type chunkMeta struct {
	Type       spec.Type             `thrift:"1,required"`
	Codec      spec.CompressionCodec `thrift:"4,required"`
	Values     int64                 `thrift:"5,required"`
	Bytes      int64                 `thrift:"7,required"`
	Data       int64                 `thrift:"9,required"`
	Dictionary int64                 `thrift:"11,optional"`
	Statistics chunkStatistics       `thrift:"12,optional"`
}

type chunkStatistics struct {
	// The old bounds were chosen by comparing signed numbers, whatever the type.
	OldMax   []byte `thrift:"1,optional"`
	OldMin   []byte `thrift:"2,optional"`
	Nulls    int64  `thrift:"3,optional"`
	Distinct int64  `thrift:"4,optional"`
	Max      []byte `thrift:"5,optional"`
	Min      []byte `thrift:"6,optional"`
	NaNs     *int64 `thrift:"9,optional"`
}

// start returns where the chunk's first page is.
func (m *chunkMeta) start() int64 {
	if m.Dictionary >= int64(len(magic)) && m.Dictionary < m.Data {
		return m.Dictionary
	}
	return m.Data
}

// decodeFooter fills a struct that has some of a footer's fields.
func decodeFooter(f format.File, meta any) (err error) {
	defer survive(&err)
	if f.Compression != format.Plain {
		return errWrapped
	}
	var trailer [trailerBytes]byte
	room := f.Size - trailerBytes - int64(len(magic))
	if room >= 0 {
		if err := readAt(f.Data, trailer[:], f.Size-trailerBytes); err != nil {
			return err
		}
	}
	length := int64(binary.LittleEndian.Uint32(trailer[:]))
	switch {
	case string(trailer[4:]) == encryptedMagic:
		return errors.New("the file is encrypted, which is not supported")
	case string(trailer[4:]) != magic:
		return errors.New("not a Parquet file, or one that was cut short: it does not end in " + magic)
	case length > room:
		return damaged("its footer is longer than the file")
	case length > maxFooterBytes:
		return fmt.Errorf("its footer is over the limit of %d MiB: write it as several files", maxFooterBytes>>20)
	}
	data := make([]byte, length)
	if err := readAt(f.Data, data, f.Size-trailerBytes-length); err != nil {
		return err
	}
	if _, ok := decodeThrift(data, meta); !ok {
		return damaged("its footer cannot be decoded")
	}
	return nil
}

// check refuses a row group in which a field cannot be read.
func (g *rowGroup) check(f *field, fileSize int64) error {
	if f.leaf >= len(g.Chunks) {
		return damaged("a row group lacks the column")
	}
	switch c := g.Chunks[f.leaf]; {
	case c.Crypto.Value != nil:
		return errors.New("it is encrypted, which is not supported")
	case c.OtherFile != "":
		return errors.New("it is kept in another file, which is not supported")
	case c.Meta == nil || c.Meta.Type != f.physical || c.Meta.Values != g.Rows:
		return damaged("a row group disagrees with the schema or with its own count of rows")
	case g.Rows > 0 && (c.Meta.start() < int64(len(magic)) || c.Meta.Bytes < 0 || c.Meta.Bytes > fileSize-c.Meta.start()):
		return damaged("the column lies outside the file")
	}
	return nil
}

// readAt fills p. It never returns io.EOF, which would be taken for the end of the rows.
func readAt(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return errors.New("the file became shorter while it was read")
	}
	return err
}
