package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

// container is a file made of blocks that are compressed apart, and so in parallel.
//
// With zstd, each block is a frame. A gzip file is one member, since some readers stop after the
// first: each block is flushed to a byte boundary and refers to no other, so blocks join in any order.
type container struct {
	compression format.Compression
	size        int64  // of the text so far
	checksum    uint32 // of the same, for gzip
}

// compressor returns the block for text, which lasts until the next call. It is for one goroutine.
type compressor func(text []byte) ([]byte, error)

// idleCompressors serve all files, since one is far larger than a block, and a job may write hundreds.
var idleCompressors = map[format.Compression]*sync.Pool{format.Plain: {}, format.Gzip: {}, format.Zstd: {}}

func takeCompressor(c format.Compression) (*compressor, error) {
	if idle := idleCompressors[c]; idle != nil {
		if compress, ok := idle.Get().(*compressor); ok {
			return compress, nil
		}
	}
	compress, err := newCompressor(c)
	return &compress, err
}

func newCompressor(c format.Compression) (compressor, error) {
	switch c {
	case format.Plain:
		return func(text []byte) ([]byte, error) { return text, nil }, nil
	case format.Gzip:
		var block bytes.Buffer
		w, err := flate.NewWriter(nil, flate.DefaultCompression)
		return func(text []byte) ([]byte, error) {
			block.Reset()
			w.Reset(&block)
			if _, err := w.Write(text); err != nil {
				return nil, err
			}
			err := w.Flush()
			return block.Bytes(), err
		}, err
	case format.Zstd:
		var block []byte
		w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*blockSize))
		return func(text []byte) ([]byte, error) {
			block = w.EncodeAll(text, block[:0])
			return block, nil
		}, err
	}
	return nil, fmt.Errorf("%q is not a compression: use gzip or zstd", c)
}

func (c *container) start() []byte {
	if c.compression == format.Gzip {
		return []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff}
	}
	return nil
}

// add is told of each block's text, in the file's order.
func (c *container) add(text []byte) {
	c.size += int64(len(text))
	if c.compression == format.Gzip {
		c.checksum = crc32.Update(c.checksum, crc32.IEEETable, text)
	}
}

func (c *container) finish() []byte {
	switch {
	case c.compression == format.Gzip:
		end := []byte{1, 0, 0, 0xff, 0xff} // a block that is final, stored and empty
		end = binary.LittleEndian.AppendUint32(end, c.checksum)
		return binary.LittleEndian.AppendUint32(end, uint32(c.size))
	case c.compression == format.Zstd && c.size == 0:
		return []byte{0x28, 0xb5, 0x2f, 0xfd, 0x20, 0, 1, 0, 0} // a frame of no bytes
	}
	return nil
}
