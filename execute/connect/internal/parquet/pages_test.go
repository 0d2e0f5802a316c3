package parquet

import (
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"
)

// handmade returns a file of one column c and one row group, from pages as they are stored.
func handmade(t fataler, e spec.SchemaElement, codec spec.CompressionCodec, rows int64, pages ...[]byte) []byte {
	e.Name = "c"
	chunk := slices.Concat(pages...)
	meta := &chunkMeta{Type: e.Type.V, Codec: codec, Values: rows, Bytes: int64(len(chunk)), Data: int64(len(magic))}
	end, err := appendThrift(nil, &footer{
		Schema: []spec.SchemaElement{{Name: "root", NumChildren: thrift.New(int32(1))}, e},
		Groups: []rowGroup{{Rows: rows, Chunks: []columnChunk{{Meta: meta}}}},
	})
	must(t, err)
	return slices.Concat([]byte(magic), chunk, trailed(end))
}

func trailed(footer []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...)
}

func bare(physical spec.Type) spec.SchemaElement {
	return spec.SchemaElement{Type: thrift.New(physical)}
}

func converted(physical spec.Type, width int32, c deprecated.ConvertedType) spec.SchemaElement {
	e := bare(physical)
	e.TypeLength, e.ConvertedType = thrift.New(width), thrift.New(c)
	return e
}

func optional(e spec.SchemaElement) spec.SchemaElement {
	e.RepetitionType = thrift.New(spec.Optional)
	return e
}

func storedPage(t fataler, h pageHeader, body string) []byte {
	if h.StoredSize = int32(len(body)); h.Size == 0 {
		h.Size = h.StoredSize
	}
	data, err := appendThrift(nil, &h)
	must(t, err)
	return append(data, body...)
}

func dataHeader(rows int32, e spec.Encoding) pageHeader {
	return pageHeader{Data: &dataPageHeader{Rows: rows, Encoding: e, Definitions: spec.RLE}}
}

func dictionaryHeader(entries int32) pageHeader {
	return pageHeader{Type: spec.DictionaryPage, Dictionary: &spec.DictionaryPageHeader{NumValues: entries}}
}

func sized(h pageHeader, size int32) pageHeader {
	h.Size = size
	return h
}

func TestFormsThatTheLibraryDoesNotWrite(t *testing.T) {
	one := func(e spec.SchemaElement, body string) []byte {
		return handmade(t, e, 0, 1, storedPage(t, dataHeader(1, spec.Plain), body))
	}
	oldLevels := dataHeader(3, spec.Plain)
	oldLevels.Data.Definitions = spec.BitPacked
	half, void := bare(spec.FixedLenByteArray), optional(bare(spec.Int32))
	half.TypeLength, half.LogicalType.Value, void.LogicalType.Value = thrift.New(int32(2)), &spec.Float16Type{}, &spec.NullType{}
	const seven = "\x07\x00\x00\x00"
	for name, c := range map[string]struct {
		data     []byte
		as, want string
	}{
		"converted unsigned": {one(converted(spec.Int32, 0, deprecated.Uint32), "\xff\xff\xff\xff"), "int64", "4294967295"},
		"converted signed":   {one(converted(spec.Int32, 0, deprecated.Int8), "\xff\xff\xff\xff"), "int64", "-1"},
		"converted date":     {one(converted(spec.Int32, 0, deprecated.Date), seven), "date", "1970-01-08"},
		"converted millis":   {one(converted(spec.Int64, 0, deprecated.TimestampMillis), seven+"\x00\x00\x00\x00"), "timestamp", "1970-01-01T00:00:00.007Z"},
		"float16": {handmade(t, half, 0, 4, storedPage(t, dataHeader(4, spec.Plain), "\x00\xc1\xff\x7b\x00\x02\x00\x7c")),
			"float64", "-2.5, 65504.0, 0.000030517578125, Infinity"},
		"the null type": {handmade(t, void, 0, 2, storedPage(t, dataHeader(2, spec.Plain), "\x02\x00\x00\x00\x04\x00")), "string", "NULL, NULL"},
		"bit-packed levels": {handmade(t, optional(bare(spec.Int32)), 0, 3, storedPage(t, oldLevels, "\x40"+seven)),
			"int64", "NULL, 7, NULL"},
		"Hadoop's LZ4": {handmade(t, bare(spec.Int32), spec.Lz4, 1, storedPage(t, sized(dataHeader(1, spec.Plain), 4), "\x00\x00\x00\x04\x00\x00\x00\x05\x40"+seven)),
			"int64", "7"},
		"unframed LZ4": {handmade(t, bare(spec.Int32), spec.Lz4, 1, storedPage(t, sized(dataHeader(1, spec.Plain), 4), "\x40"+seven)), "int64", "7"},
		"an empty page, and a last run cut short": {handmade(t, bare(spec.Int32), 0, 2, storedPage(t, dictionaryHeader(2), seven+"\x08\x00\x00\x00"),
			storedPage(t, dataHeader(0, spec.Plain), ""), storedPage(t, dataHeader(2, oldDictionary), "\x04\x03\x01")), "int64", "8, 7"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := outcome(t, c.data, request(schemaOf(t, "c "+c.as))); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}
