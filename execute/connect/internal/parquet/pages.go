package parquet

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"

	spec "github.com/parquet-go/parquet-go/format"
)

const (
	readAhead      = 16 << 10
	maxHeaderBytes = 16 << 20 // Statistics in a header can hold two whole values.
)

// pageHeader is the library's less the statistics, which it always writes, and
// which would claim that a page has no NULLs.
type pageHeader struct {
	Type       spec.PageType              `thrift:"1,required"`
	Size       int32                      `thrift:"2,required"`
	StoredSize int32                      `thrift:"3,required"`
	CRC        int32                      `thrift:"4,optional"`
	Data       *dataPageHeader            `thrift:"5,optional"`
	Dictionary *spec.DictionaryPageHeader `thrift:"7,optional"`
	DataV2     *spec.DataPageHeaderV2     `thrift:"8,optional"`
}

type dataPageHeader struct {
	Rows        int32         `thrift:"1,required"`
	Encoding    spec.Encoding `thrift:"2,required"`
	Definitions spec.Encoding `thrift:"3,required"`
	Repetitions spec.Encoding `thrift:"4,required"`
}

// page is a decompressed page. Its bytes last until the next one is read, and are
// followed by the spare capacity that package bitpack needs.
type page struct {
	count    int // of entries, or of rows
	encoding spec.Encoding
	levels   hybrid // which rows are present, if the column is optional
	values   []byte
}

// pages walks the pages of a column chunk.
type pages struct {
	file      io.ReaderAt
	codec     spec.CompressionCodec
	levelBits uint   // of each row's definition level
	from, end int64  // the part of the file that is still to be read
	unused    []byte // read, and in buffer
	unopened  int    // the size of the body that follows the last header, until it is opened

	memory           *buffers
	buffer, expanded []byte
	passing          *[]byte // holds a page only until it is decompressed, and so serves all the columns of a cursor
	decompressor     decompressor
}

func (p *pages) reset(file io.ReaderAt, meta *chunkMeta, overrun int64, defined uint32) {
	p.file, p.codec, p.levelBits = file, meta.Codec, uint(bits.Len32(defined))
	p.from, p.end, p.unused, p.unopened = meta.start(), meta.start()+meta.Bytes+overrun, nil, 0
}

// want reads until n bytes are unused, or the chunk ends.
func (p *pages) want(n int) error {
	have := len(p.unused)
	if have >= n || p.from == p.end {
		return nil
	}
	more := int(min(int64(n-have+readAhead), p.end-p.from))
	if err := p.memory.pad(&p.buffer, have+more); err != nil {
		return err
	}
	copy(p.buffer, p.unused)
	err := readAt(p.file, p.buffer[have:], p.from)
	p.unused, p.from = p.buffer, p.from+int64(more)
	return err
}

func (p *pages) header() (*pageHeader, error) {
	for size := 256; ; size *= 16 {
		if err := p.want(size); err != nil {
			return nil, err
		}
		h := new(pageHeader)
		n, ok := decodeThrift(p.unused, h)
		switch {
		case ok:
			p.unused = p.unused[n:]
			return h, nil
		case len(p.unused) == 0:
			return nil, damaged("its pages hold fewer rows than its row group")
		case p.from == p.end || size >= maxHeaderBytes:
			return nil, damaged("a page's header cannot be decoded")
		}
	}
}

// body returns the bytes that follow a header, as they are stored.
func (p *pages) body(h *pageHeader) ([]byte, error) {
	size := int(h.StoredSize)
	if max(size, int(h.Size)) > maxPageBytes {
		return nil, fmt.Errorf("a page is over the limit of %d MiB: write the file with smaller pages", maxPageBytes>>20)
	}
	body, err := p.take(size, p.codec != spec.Uncompressed && h.Type != spec.DataPageV2)
	if err != nil {
		return nil, err
	}
	if h.CRC != 0 && uint32(h.CRC) != crc32.ChecksumIEEE(body) {
		return nil, damaged("a page does not match its checksum")
	}
	return body, nil
}

// take returns the next bytes of the chunk, which has that many. If they are wanted only briefly,
// they may last only until any column's next call.
func (p *pages) take(size int, briefly bool) ([]byte, error) {
	p.unopened = 0
	if briefly && size > len(p.unused) {
		if err := p.memory.pad(p.passing, size); err != nil {
			return nil, err
		}
		have := copy(*p.passing, p.unused)
		err := readAt(p.file, (*p.passing)[have:], p.from)
		p.unused, p.from = nil, p.from+int64(size-have)
		return *p.passing, err
	}
	if err := p.want(size); err != nil {
		return nil, err
	}
	body := p.unused[:size]
	p.unused = p.unused[size:]
	return body, nil
}

func (p *pages) expand(data []byte, size int) ([]byte, error) {
	switch {
	case p.codec == spec.Uncompressed:
		return data, nil
	case size < 0:
		return nil, errLevels()
	case size == 0:
		return nil, nil
	}
	if err := p.memory.pad(&p.expanded, size); err != nil {
		return nil, err
	}
	return p.expanded, p.decompressor.expand(p.codec, p.expanded, data)
}

// next returns the header of the next page that holds a dictionary or rows. It passes over a body that was not opened.
func (p *pages) next() (*pageHeader, error) {
	for {
		buffered := min(p.unopened, len(p.unused))
		p.unused, p.from = p.unused[buffered:], p.from+int64(p.unopened-buffered)
		h, err := p.header()
		if err != nil {
			return nil, err
		}
		p.unopened = int(h.StoredSize)
		switch {
		case h.StoredSize < 0 || h.Size < 0 || int64(p.unopened-len(p.unused)) > p.end-p.from:
			return nil, damaged("a page runs past the end of its column")
		case h.Type == spec.DictionaryPage && h.Dictionary != nil,
			h.Type == spec.DataPage && h.Data != nil,
			h.Type == spec.DataPageV2 && h.DataV2 != nil:
			return h, nil
		case h.Type != spec.IndexPage:
			return nil, damaged("a page is of no known kind")
		}
	}
}

// rows returns those of a page that has some.
func (h *pageHeader) rows() int {
	if h.Type == spec.DataPage {
		return int(h.Data.Rows)
	}
	return int(h.DataV2.NumValues)
}

// open reads and decompresses the page whose header was the last.
func (p *pages) open(h *pageHeader) (page, error) {
	body, err := p.body(h)
	switch size := int(h.Size); {
	case err != nil:
		return page{}, err
	case h.Type == spec.DataPage:
		return p.version1(h.Data, body, size)
	case h.Type == spec.DataPageV2:
		return p.version2(h.DataV2, body, size)
	default:
		values, err := p.expand(body, size)
		return page{count: int(h.Dictionary.NumValues), encoding: h.Dictionary.Encoding, values: values}, err
	}
}

func errLevels() error { return damaged("a page's record of its NULLs cannot be decoded") }

// version1 opens a page whose levels are compressed with its values.
func (p *pages) version1(h *dataPageHeader, body []byte, size int) (page, error) {
	data, err := p.expand(body, size)
	pg := page{count: int(h.Rows), encoding: h.Encoding, values: data}
	if err != nil || p.levelBits == 0 {
		return pg, err
	}
	switch n := (pg.count + 7) / 8; {
	case h.Definitions == spec.RLE:
		if levels, rest, ok := cutPrefixed(data); ok {
			pg.levels, pg.values = hybrid{data: levels, width: p.levelBits}, rest
			return pg, nil
		}
	case h.Definitions == spec.BitPacked && p.levelBits == 1 && n >= 0 && n <= len(data): // One run, highest bit first.
		for i, b := range data[:n] {
			data[i] = bits.Reverse8(b)
		}
		pg.levels, pg.values = packedBits(data[:n]), data[n:]
		return pg, nil
	}
	return pg, errLevels()
}

// version2 opens a page whose levels are not compressed.
func (p *pages) version2(h *spec.DataPageHeaderV2, body []byte, size int) (_ page, err error) {
	start := int(h.RepetitionLevelsByteLength)
	end := start + int(h.DefinitionLevelsByteLength)
	if start < 0 || end < start || end > len(body) {
		return page{}, errLevels()
	}
	pg := page{count: int(h.NumValues), encoding: h.Encoding, levels: hybrid{data: body[start:end], width: p.levelBits}, values: body[end:]}
	if !h.IsCompressed.Valid || h.IsCompressed.V {
		pg.values, err = p.expand(pg.values, size-end)
	}
	return pg, err
}

// cutPrefixed splits off bytes that follow their own length.
func cutPrefixed(data []byte) (part, rest []byte, ok bool) {
	if len(data) < 4 {
		return nil, nil, false
	}
	n, data := binary.LittleEndian.Uint32(data), data[4:]
	if uint64(n) > uint64(len(data)) {
		return nil, nil, false
	}
	return data[:n], data[n:], true
}
