package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	spec "github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decompressor expands pages to the size that their headers give, and no further.
// It keeps its decoders from one page to the next.
type decompressor struct {
	zstd   *zstd.Decoder
	gzip   *gzip.Reader
	brotli *brotli.Reader
}

// expand fills dst, exactly, from src.
func (d *decompressor) expand(codec spec.CompressionCodec, dst, src []byte) error {
	ok := false
	switch codec {
	case spec.Snappy:
		if n, err := snappy.DecodedLen(src); err == nil && n == len(dst) {
			_, err = snappy.Decode(dst, src)
			ok = err == nil
		}
	case spec.Zstd:
		if d.zstd == nil {
			var err error
			if d.zstd, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)); err != nil {
				return err
			}
		}
		out, err := d.zstd.DecodeAll(src, dst[:0])
		if ok = err == nil && len(out) == len(dst); ok && &out[0] != &dst[0] {
			copy(dst, out)
		}
	case spec.Gzip:
		if d.gzip == nil {
			d.gzip = new(gzip.Reader)
		}
		ok = d.gzip.Reset(bytes.NewReader(src)) == nil && drain(dst, d.gzip)
	case spec.Brotli:
		if d.brotli == nil {
			d.brotli = new(brotli.Reader)
		}
		ok = d.brotli.Reset(bytes.NewReader(src)) == nil && drain(dst, d.brotli)
	case spec.Lz4Raw:
		ok = expandLZ4(dst, src)
	case spec.Lz4: // Writers disagreed on what this one means.
		ok = expandHadoopLZ4(dst, src) || expandLZ4(dst, src)
	default:
		return fmt.Errorf("it is compressed with %s, which is not supported: write it with snappy or zstd", codec)
	}
	if !ok {
		return damaged("a page cannot be decompressed")
	}
	return nil
}

// drain reports whether r filled dst and then ended, which is when it verifies its checksum.
func drain(dst []byte, r io.Reader) bool {
	if _, err := io.ReadFull(r, dst); err != nil {
		return false
	}
	_, err := io.ReadFull(r, make([]byte, 1))
	return err == io.EOF
}

func expandLZ4(dst, src []byte) bool {
	n, err := lz4.UncompressBlock(src, dst)
	return err == nil && n == len(dst)
}

// expandHadoopLZ4 reads blocks that each start with their two sizes.
func expandHadoopLZ4(dst, src []byte) bool {
	for len(src) >= 8 {
		full, packed := uint64(binary.BigEndian.Uint32(src)), uint64(binary.BigEndian.Uint32(src[4:]))
		src = src[8:]
		if full > uint64(len(dst)) || packed > uint64(len(src)) || !expandLZ4(dst[:full], src[:packed]) {
			return false
		}
		dst, src = dst[full:], src[packed:]
	}
	return len(dst) == 0 && len(src) == 0
}
