package parquet

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/rle"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// A page ends with the row that takes it to either size.
const (
	pageRows  = 32 << 10
	pageBytes = 1 << 20
)

// maxStringBytes leaves room for the rest of a page, even if compression makes it larger.
const maxStringBytes = maxPageBytes / 2

// encoder turns columns into chunks of version 1 pages, which every reader knows.
type encoder struct {
	codec compress.Codec
	out   []byte

	coder                  coder
	dense                  vec.Vector
	sel                    []uint32
	levels                 []uint8
	body, runs, compressed []byte
}

// chunk appends v to e.out, where the offsets that it returns point. If there is
// no dictionary, its offset is that of the data.
func (e *encoder) chunk(c graph.Column, v *vec.Vector) (meta spec.ColumnMetaData, isBinary bool, err error) {
	start := int64(len(e.out))
	meta = spec.ColumnMetaData{
		Type: physicalOf(c.Type), PathInSchema: []string{c.Name}, Codec: e.codec.CompressionCodec(),
		Encoding: []spec.Encoding{spec.Plain, spec.RLE}, NumValues: int64(v.Len()), DictionaryPageOffset: start,
	}
	dense := e.withoutNulls(v)
	distinct, codes := e.coder.code(dense)
	if codes != nil {
		meta.Encoding = append(meta.Encoding, spec.RLEDictionary)
		e.body = appendPlain(e.body[:0], meta.Type, distinct, 0, distinct.Len())
		header := spec.DictionaryPageHeader{NumValues: int32(distinct.Len()), Encoding: spec.Plain}
		if err := e.page(&meta, pageHeader{Type: spec.DictionaryPage, Dictionary: &header}); err != nil {
			return meta, false, err
		}
	}
	meta.DataPageOffset = int64(len(e.out))
	err = e.dataPages(&meta, dense, codes)
	meta.TotalCompressedSize = int64(len(e.out)) - start
	meta.Statistics = statistics(meta.Type, distinct)
	meta.Statistics.NullCount = int64(v.Len() - dense.Len())
	return meta, meta.Type == spec.ByteArray && !allUTF8(distinct), err
}

// withoutNulls also sets e.levels: 1 for a row that is present, and 0 for a NULL.
func (e *encoder) withoutNulls(v *vec.Vector) *vec.Vector {
	levels := vec.Resize(e.levels, v.Len())
	for i := range levels {
		levels[i] = 1
	}
	e.levels = levels
	if len(v.Nulls) == 0 {
		return v
	}
	e.sel = vec.Resize(e.sel, v.Len())[:0]
	for i, null := range v.Nulls {
		if null {
			levels[i] = 0
		} else {
			e.sel = append(e.sel, uint32(i))
		}
	}
	e.dense.Type = v.Type
	e.dense.Gather(v, e.sel)
	return &e.dense
}

func (e *encoder) dataPages(meta *spec.ColumnMetaData, dense *vec.Vector, codes []int32) (err error) {
	sized := meta.Type == spec.ByteArray && codes == nil
	for levels, lo := e.levels, 0; len(levels) > 0; {
		rows, hi := 0, lo
		for most := min(len(levels), pageRows); rows < most && (!sized || dense.Offsets[hi]-dense.Offsets[lo] < pageBytes); rows++ {
			hi += int(levels[rows])
		}
		if sized && hi > lo && len(dense.Text(hi-1)) > maxStringBytes { // A long string ends its page.
			return fmt.Errorf("a string is over the limit of %d MiB for Parquet", maxStringBytes>>20)
		}
		if e.runs, err = (&rle.Encoding{BitWidth: 1}).EncodeLevels(e.runs, levels[:rows]); err != nil {
			return err
		}
		e.body = append(binary.LittleEndian.AppendUint32(e.body[:0], uint32(len(e.runs))), e.runs...)
		header := dataPageHeader{Rows: int32(rows), Encoding: spec.Plain, Definitions: spec.RLE, Repetitions: spec.RLE}
		if codes == nil {
			e.body = appendPlain(e.body, meta.Type, dense, lo, hi)
		} else {
			if e.runs, err = new(rle.DictionaryEncoding).EncodeInt32(e.runs, codes[lo:hi]); err != nil {
				return err
			}
			header.Encoding, e.body = spec.RLEDictionary, append(e.body, e.runs...)
		}
		if err := e.page(meta, pageHeader{Type: spec.DataPage, Data: &header}); err != nil {
			return err
		}
		levels, lo = levels[rows:], hi
	}
	return nil
}

// page appends e.body, compressed, under a header that it completes.
func (e *encoder) page(meta *spec.ColumnMetaData, h pageHeader) (err error) {
	if e.compressed, err = e.codec.Encode(e.compressed[:cap(e.compressed)], e.body); err != nil {
		return err
	}
	h.Size, h.StoredSize, h.CRC = int32(len(e.body)), int32(len(e.compressed)), int32(crc32.ChecksumIEEE(e.compressed))
	start := len(e.out)
	if e.out, err = appendThrift(e.out, &h); err != nil {
		return err
	}
	meta.TotalUncompressedSize += int64(len(e.out) - start + len(e.body))
	e.out = append(e.out, e.compressed...)
	return nil
}
