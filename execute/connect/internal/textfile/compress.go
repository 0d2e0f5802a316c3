package textfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
)

// container is a file made of blocks that are compressed apart, and so in parallel.
type container interface {
	start() []byte
	// packer returns a packer for one goroutine.
	packer() (packer, error)
	// add is told of each block's text, in the file's order.
	add(text []byte)
	finish() []byte
}

// packer returns the block for text. It may keep it in buf.
type packer func(buf *[]byte, text []byte) ([]byte, error)

func newContainer(c format.Compression) (container, error) {
	switch c {
	case format.Plain:
		return plainFile{}, nil
	case format.Gzip:
		return &gzipFile{}, nil
	case format.Zstd:
		return &zstdFile{}, nil
	}
	return nil, fmt.Errorf("%q is not a compression: use gzip or zstd", c)
}

type plainFile struct{}

func (plainFile) start() []byte  { return nil }
func (plainFile) add([]byte)     {}
func (plainFile) finish() []byte { return nil }

func (plainFile) packer() (packer, error) {
	return func(_ *[]byte, text []byte) ([]byte, error) { return text, nil }, nil
}

// gzipFile is one member, since some readers stop after the first. Each block is
// flushed to a byte boundary and refers to no other, so blocks join in any order.
type gzipFile struct{ sum, size uint32 }

func (*gzipFile) start() []byte { return []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff} }

func (*gzipFile) packer() (packer, error) {
	w, err := flate.NewWriter(nil, flate.DefaultCompression)
	return func(buf *[]byte, text []byte) ([]byte, error) {
		block := bytes.NewBuffer((*buf)[:0])
		w.Reset(block)
		if _, err := w.Write(text); err != nil {
			return nil, err
		}
		err := w.Flush()
		*buf = block.Bytes()
		return *buf, err
	}, err
}

func (g *gzipFile) add(text []byte) {
	g.sum = crc32.Update(g.sum, crc32.IEEETable, text)
	g.size += uint32(len(text))
}

func (g *gzipFile) finish() []byte {
	lastBlock := []byte{1, 0, 0, 0xff, 0xff} // final, stored and empty
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(lastBlock, g.sum), g.size)
}

// zstdFile is a frame for each block.
type zstdFile struct{ filled bool }

func (*zstdFile) start() []byte     { return nil }
func (z *zstdFile) add(text []byte) { z.filled = z.filled || len(text) > 0 }

func (*zstdFile) packer() (packer, error) {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2*blockSize))
	return func(buf *[]byte, text []byte) ([]byte, error) {
		*buf = w.EncodeAll(text, (*buf)[:0])
		return *buf, nil
	}, err
}

func (z *zstdFile) finish() []byte {
	if z.filled {
		return nil
	}
	return []byte{0x28, 0xb5, 0x2f, 0xfd, 0x20, 0, 1, 0, 0} // a frame of no bytes
}
