package parquet

import (
	"bytes"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

const (
	maxThriftDepth = 16
	maxThriftList  = 1 << 20
)

// decodeThrift fills v from the struct that data starts with, and returns the
// struct's length. Text in v may share data's memory.
func decodeThrift(data []byte, v any) (length int, ok bool) {
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	if !walkThrift(r, thrift.STRUCT, 0) {
		return 0, false
	}
	length = r.BytesRead()
	r.ResetBytes(data[:length])
	return length, thrift.NewDecoder(r).Decode(v) == nil
}

// walkThrift passes over a value and reports whether all of it is there. It goes
// before the decoder, which allocates a list before it looks for the items, and
// recurses as deep as the data says.
func walkThrift(r thrift.Reader, t thrift.Type, depth int) bool {
	if depth > maxThriftDepth {
		return false
	}
	var err error
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST, thrift.SET:
		list, err := r.ReadList()
		ok := err == nil && list.Size <= maxThriftList
		for i := int32(0); ok && i < list.Size; i++ {
			ok = walkThrift(r, list.Type, depth+1)
		}
		return ok
	case thrift.STRUCT:
		for {
			f, err := r.ReadField()
			if err != nil || f.Type == thrift.STOP {
				return err == nil
			}
			inTag := f.Type == thrift.TRUE || f.Type == thrift.FALSE
			if !inTag && !walkThrift(r, f.Type, depth+1) {
				return false
			}
		}
	default: // Parquet's metadata has no other type.
		return false
	}
	return err == nil
}

func appendThrift(dst []byte, v any) ([]byte, error) {
	buf := bytes.NewBuffer(dst)
	err := thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(buf)).Encode(v)
	return buf.Bytes(), err
}
