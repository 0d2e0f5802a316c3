package parquet

import (
	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/brotli"
	"github.com/parquet-go/parquet-go/compress/gzip"
	"github.com/parquet-go/parquet-go/compress/lz4"
	"github.com/parquet-go/parquet-go/compress/snappy"
	"github.com/parquet-go/parquet-go/compress/uncompressed"
	"github.com/parquet-go/parquet-go/compress/zstd"
)

// codecs are by the value of the option "compression". All writers share them, and so the encoders that they keep.
var codecs = map[string]compress.Codec{
	"snappy": &fastSnappy{},
	"zstd":   &zstd.Codec{},
	"gzip":   &gzip.Codec{Level: gzip.DefaultCompression},
	"brotli": &brotli.Codec{Quality: 4},
	"lz4":    &lz4.Codec{Level: lz4.Fastest},
	"none":   &uncompressed.Codec{},
}

// fastSnappy looks less hard for matches than the library's codec, where most of
// a write's time would go.
type fastSnappy struct{ snappy.Codec }

func (*fastSnappy) Encode(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }
