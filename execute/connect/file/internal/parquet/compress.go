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

// newCodec takes a value of the option "compression". Writers may share the result.
func newCodec(compression string) compress.Codec {
	switch compression {
	case "snappy":
		return &fastSnappy{}
	case "zstd":
		return &zstd.Codec{}
	case "gzip":
		return &gzip.Codec{Level: gzip.DefaultCompression}
	case "brotli":
		return &brotli.Codec{Quality: 4}
	case "lz4":
		return &lz4.Codec{Level: lz4.Fastest}
	}
	return &uncompressed.Codec{}
}

// fastSnappy looks less hard for matches than the library's codec, where most of
// a write's time would go.
type fastSnappy struct{ snappy.Codec }

func (*fastSnappy) Encode(dst, src []byte) ([]byte, error) { return s2.EncodeSnappy(dst, src), nil }
