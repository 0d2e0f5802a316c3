package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	library "github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

func TestDamageIsRefusedInLittleMemory(t *testing.T) {
	const seven, huge = "\x07\x00\x00\x00", "\xfe\xff\xff\xff\x07"
	page := func(codec spec.CompressionCodec, h pageHeader, body string) []byte {
		return handmade(t, bare(spec.Int32), codec, 2, storedPage(t, h, body))
	}
	coded := func(physical spec.Type, entries int32, codes string) []byte {
		return handmade(t, bare(physical), 0, 2, storedPage(t, dictionaryHeader(entries), "\x00\x00\x00\x00"), storedPage(t, dataHeader(2, spec.RLEDictionary), codes))
	}
	bomb := func(compression string) []byte {
		codec := codecs[compression]
		body, err := codec.Encode(nil, make([]byte, 24<<20))
		must(t, err)
		return page(codec.CompressionCodec(), sized(dataHeader(2, spec.Plain), 8), string(body))
	}
	plain, checked := dataHeader(2, spec.Plain), dataHeader(2, spec.Plain)
	checked.CRC = 1
	type damage struct {
		data    []byte
		refusal string
	}
	cases := map[string]damage{
		"empty":               {nil, "not a Parquet file"},
		"text":                {[]byte("a,b\n1,2\n3,4\n5,6\n"), "not a Parquet file"},
		"encrypted":           {[]byte("PARE\x00\x00\x00\x00PARE"), "encrypted"},
		"long footer":         {[]byte("PAR1\xff\xff\xff\x7fPAR1"), "longer than the file"},
		"long list":           {append([]byte(magic), trailed([]byte("\x29\xfc"+huge))...), "footer cannot be decoded"},
		"deep footer":         {append([]byte(magic), trailed(bytes.Repeat([]byte{0x1c}, 1<<20))...), "footer cannot be decoded"},
		"large page":          {page(spec.Snappy, sized(plain, math.MaxInt32), "x"), "over the limit"},
		"checksum":            {page(0, checked, seven+seven), "checksum"},
		"too few values":      {page(0, plain, seven), "values cannot be decoded"},
		"too few rows":        {page(0, dataHeader(1, spec.Plain), seven), "fewer rows"},
		"too many rows":       {page(0, dataHeader(3, spec.Plain), seven+seven+seven), "more rows"},
		"many deltas":         {page(0, dataHeader(2, spec.DeltaBinaryPacked), "\x80\x01\x04"+huge+"\x00"), "values cannot be decoded"},
		"unknown encoding":    {page(0, dataHeader(2, spec.DeltaByteArray), seven), "not supported"},
		"unknown codec":       {page(spec.LZO, plain, seven+seven), "LZO"},
		"no dictionary":       {page(0, dataHeader(2, spec.RLEDictionary), "\x01\x04\x00"), "lacks its dictionary"},
		"large dictionary":    {coded(spec.ByteArray, 1<<24, "\x01\x04\x00"), "values cannot be decoded"},
		"code of no integer":  {coded(spec.Int32, 1, "\x01"+huge+"\x01"), "values cannot be decoded"},
		"code of no string":   {coded(spec.ByteArray, 1, "\x01\x04\x01"), "values cannot be decoded"},
		"code with a top bit": {coded(spec.ByteArray, 1, "\x20\x04\xff\xff\xff\xff"), "values cannot be decoded"},
		"level of 2":          {handmade(t, optional(bare(spec.Int32)), 0, 2, storedPage(t, plain, "\x02\x00\x00\x00\x04\x02"+seven+seven)), "NULLs"},
	}
	for _, compression := range compressions[1:] {
		cases["larger than it says: "+compression] = damage{bomb(compression), "cannot be decompressed"}
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			wantError(t, readAnything(c.data), c.refusal)
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > 16<<20 {
				t.Errorf("allocated %d bytes", used)
			}
		})
	}
}

// readAnything reads a file as it is inferred, and looks at the cells of its first batches. It also describes and scans it.
func readAnything(data []byte) error {
	inferred, err := Format{}.Infer(fileOf(data), nil)
	schema := inferred.Schema
	if err != nil || len(schema) == 0 {
		return err
	}
	req, batches := request(schema), 0
	req.Reject = func(*connect.RowError) error { return nil }
	look := func(b *vec.Batch) {
		batches++
		if batches < 10 {
			textRows(b)
		}
	}
	errRead := visitFile(fileOf(data), req, nil, look)
	_, errStatistics := Format{}.Statistics(fileOf(data), req)
	r, errScan := Format{}.Scan(fileOf(data), req, []connect.Filter{between{column: schema[0], least: unbounded, most: unbounded}})
	if errScan == nil {
		batches = 0
		errScan = visitReader(r, req, look)
	}
	return errors.Join(errRead, errStatistics, errScan)
}

// withoutChecksums zeroes each page's, in place, so that damage reaches the decoders.
func withoutChecksums(t fataler, data []byte) []byte {
	var meta footer
	must(t, decodeFooter(fileOf(data), &meta))
	chunk := meta.Groups[0].Chunks[0].Meta
	for rest := data[chunk.start():][:chunk.Bytes]; len(rest) > 0; {
		var h pageHeader
		length, _ := decodeThrift(rest, &h)
		crc := binary.AppendVarint(nil, int64(h.CRC))
		copy(rest[bytes.Index(rest, crc):], strings.Repeat("\x80", len(crc)-1)+"\x00")
		rest = rest[length+int(h.StoredSize):]
	}
	return data
}

func samples(t fataler) (files [][]byte) {
	for _, c := range physicalCases() {
		var values []any
		for n := range int64(12) {
			v, _ := c.make(n * n * 7)
			values = append(values, v, nil, v)
		}
		for _, e := range c.encodings {
			codec := codecs[[]string{"none", "none", "none", "snappy", "lz4"}[len(files)%5]]
			data := foreign(t, library.Optional(library.Encoded(c.node, e)), values, library.DataPageVersion(1+len(files)%2), library.Compression(codec))
			files = append(files, withoutChecksums(t, data))
		}
	}
	return files
}

// soundly fails if reading panics, even inside, or ends with an error that passes for the end of the rows.
func soundly(t *testing.T, data []byte) {
	if err := readAnything(data); err != nil && (errors.Is(err, io.EOF) || strings.Contains(err.Error(), ": it cannot be decoded")) {
		t.Fatalf("%v: %q", err, data)
	}
}

func TestEveryByteDamaged(t *testing.T) {
	for _, data := range samples(t) {
		must(t, readAnything(data))
		for i, was := range data {
			for _, data[i] = range [...]byte{was + 1, was ^ 0x80, 0xff} {
				soundly(t, data)
			}
			data[i] = was
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	f.Fuzz(soundly)
}

// failing gives an error from its n'th read.
type failing struct {
	io.ReaderAt
	n   int
	err error
}

func (f *failing) ReadAt(p []byte, offset int64) (int, error) {
	if f.n--; f.n < 0 {
		return 0, f.err
	}
	return f.ReaderAt.ReadAt(p, offset)
}

func TestFailedReadIsReported(t *testing.T) {
	values, _ := counting(20)
	data := foreign(t, library.Int(64), values, library.MaxRowsPerRowGroup(10))
	for cause, want := range map[error]string{io.EOF: "became shorter", io.ErrClosedPipe: "closed pipe"} {
		for n := range 4 { // the trailer, the footer and two chunks
			f := fileOf(data)
			f.Data = &failing{f.Data, n, cause}
			wantError(t, visitFile(f, request(schemaOf(t, "c int64")), nil, func(*vec.Batch) {}), want)
		}
	}
}
