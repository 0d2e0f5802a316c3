package parquet

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	library "github.com/parquet-go/parquet-go"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

var unbounded = value.Scalar{Null: true}

// between is a filter that keeps the values of a column from least to most, and no NULL.
type between struct {
	column      graph.Column
	least, most value.Scalar
}

func (f between) Columns() graph.Schema { return graph.Schema{f.column} }

// overlaps reports whether it needs any value from row low of v up to row high.
func (f between) overlaps(v *vec.Vector, low, high int) bool {
	ends := vec.New(v.Type)
	ends.AppendScalar(f.least)
	ends.AppendScalar(f.most)
	below := !f.least.Null && vec.Compare(v, high, ends, 0) < 0
	above := !v.IsNull(low) && vec.Compare(v, low, ends, 1) > 0
	return !below && !above
}

func (f between) keeps(v *vec.Vector, i int) bool { return !v.IsNull(i) && f.overlaps(v, i, i) }

func (f between) Keep(rows []uint32, b *column.Batch) []uint32 {
	v := (*vec.Sealed)(b).Open().Cols[0]
	return slices.DeleteFunc(vec.Span(rows, 0, b.Len()), func(i uint32) bool { return !f.keeps(v, int(i)) })
}

func (f between) Excludes(bounds *column.Batch) bool {
	return !f.overlaps((*vec.Sealed)(bounds).Open().Cols[0], 0, 1)
}

// keptRows returns those of b that every filter keeps.
func keptRows(b *vec.Batch, schema graph.Schema, filters []between) []string {
	sel := vec.Span(nil, 0, b.N)
	for _, f := range filters {
		sel = slices.DeleteFunc(sel, func(i uint32) bool { return !f.keeps(b.Cols[schema.Index(f.column.Name)], int(i)) })
	}
	return textRows(b.Only(sel))
}

// splitCounter counts the splits of a reader.
type splitCounter struct {
	connect.Reader
	splits int
}

func (c *splitCounter) Next(ctx context.Context) (connect.Split, error) {
	s, err := c.Reader.Next(ctx)
	if err == nil {
		c.splits++
	}
	return s, err
}

// scanned is the rows of a scan that its filters keep, and how many rows and splits it gave in all.
type scanned struct {
	rows          []string
	given, splits int
}

func scanRows(data []byte, req connect.ReadRequest, filters ...between) (got scanned, err error) {
	var given []connect.Filter
	for _, f := range filters {
		given = append(given, f)
	}
	r, err := Format{}.Scan(fileOf(data), req, given)
	if err != nil {
		return got, err
	}
	counter := &splitCounter{Reader: r}
	err = visitReader(counter, req, func(b *vec.Batch) {
		got.rows = append(got.rows, keptRows(b, req.Columns, filters)...)
		got.given += b.N
	})
	got.splits = counter.splits
	return got, err
}

// scanAsRead fails unless a scan and a read give the same rows once they are filtered.
func scanAsRead(t *testing.T, data []byte, req connect.ReadRequest, filters ...between) scanned {
	t.Helper()
	var want []string
	must(t, visitFile(fileOf(data), req, nil, func(b *vec.Batch) { want = append(want, keptRows(b, req.Columns, filters)...) }))
	got, err := scanRows(data, req, filters...)
	must(t, err)
	if !slices.Equal(want, got.rows) {
		t.Fatalf("with %v in batches of %d: %s", filters, req.BatchRows, cmp.Diff(want, got.rows))
	}
	return got
}

// withKey returns a file with a column c, and a column k that is 0 to 9 for stretches of rows.
func withKey(t *testing.T, r *rand.Rand, c physicalCase, node library.Node, options ...library.WriterOption) []byte {
	var out bytes.Buffer
	w := library.NewGenericWriter[any](&out, append(options, library.NewSchema("", library.Group{"c": node, "k": library.Int(64)}))...)
	for range 60 {
		key, nulls := r.Int64N(10), r.IntN(3)
		for range 1 + r.IntN(1<<r.IntN(7)) {
			v, _ := c.make(r.Int64N(40) - 8)
			cell, ok := v.(library.Value)
			if !ok {
				cell = library.ValueOf(v)
			}
			if node.Optional() {
				cell = cell.Level(0, 1, 0)
				if r.IntN(2) < nulls {
					cell = library.NullValue()
				}
			}
			_, err := w.WriteRows([]library.Row{{cell, library.ValueOf(key).Level(0, 0, 1)}})
			must(t, err)
		}
	}
	must(t, w.Close())
	return out.Bytes()
}

func TestScanGivesWhatReadDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, c := range physicalCases() {
		schema := graph.Schema{{Name: "c", Type: c.as}, {Name: "k", Type: graph.Int64()}}
		_, middle := c.make(21)
		ofValue := between{column: schema[0], least: middle, most: unbounded}
		rare := between{column: schema[1], least: value.Scalar{Int: 3}, most: value.Scalar{Int: 4}}
		common := between{column: schema[1], least: value.Scalar{Int: 1}, most: unbounded}
		for _, e := range c.encodings {
			t.Run(fmt.Sprint(c.node.Type(), " ", e), func(t *testing.T) {
				for variant := range 8 {
					node := library.Encoded(c.node, e)
					if variant&1 == 1 {
						node = library.Optional(node)
					}
					data := withKey(t, r, c, node,
						library.DataPageVersion(1+variant>>1&1),
						library.PageBufferSize([]int{64, 4096}[variant>>2]),
						library.MaxRowsPerRowGroup([]int64{150, 1000}[r.IntN(2)]),
						library.DictionaryMaxBytes([]int64{0, 40}[r.IntN(2)]),
						library.Compression(codecs[[]string{"none", "snappy"}[r.IntN(2)]]))
					req := request(schema)
					for _, filters := range [][]between{{rare}, {ofValue, rare}, {common, ofValue}} {
						req.BatchRows = []int{1, 7, 61, 2048}[r.IntN(4)]
						scanAsRead(t, data, req, filters...)
					}
				}
			})
		}
	}
}

// Pages that are larger than what is read ahead are passed over in the file, and not in a buffer.
func TestScanPassesOverLargePages(t *testing.T) {
	type row struct {
		K int64   `parquet:"k"`
		N *int64  `parquet:"n"`
		S *string `parquet:"s,plain"`
	}
	r, rows := rand.New(rand.NewPCG(1, 2)), make([]row, 30_000)
	for i := range rows {
		rows[i].K = int64(i % 14_000)
		if i%5 > 0 {
			rows[i].N, rows[i].S = new(r.Int64()), new(fmt.Sprint(r.Int64()))
		}
	}
	req := request(schemaOf(t, "k int64; n int64; s string"))
	for _, compression := range []string{"none", "snappy"} {
		var out bytes.Buffer
		must(t, library.Write(&out, rows, library.PageBufferSize(64<<10), library.DataPageVersion(1), library.Compression(codecs[compression])))
		got := scanAsRead(t, out.Bytes(), req, between{column: req.Columns[0], least: value.Scalar{Int: 6990}, most: value.Scalar{Int: 6999}})
		if got.given != 20 {
			t.Errorf("%s: the scan gives %d rows, want only the 20 that are needed", compression, got.given)
		}
	}
}

// refooted returns a file with a changed footer.
func refooted(t *testing.T, data []byte, change func(*footer)) []byte {
	meta := new(footer)
	must(t, decodeFooter(fileOf(data), meta))
	change(meta)
	end, err := appendThrift(nil, meta)
	must(t, err)
	length := int(binary.LittleEndian.Uint32(data[len(data)-trailerBytes:]))
	return slices.Concat(data[:len(data)-trailerBytes-length], trailed(end))
}

func TestBoundsSkipRowGroups(t *testing.T) {
	statistics := func(change func(*chunkStatistics)) func(*footer) {
		return func(m *footer) {
			for _, g := range m.Groups {
				change(&g.Chunks[0].Meta.Statistics)
			}
		}
	}
	noOrders := func(m *footer) { m.Orders = nil }
	onlyOld := statistics(func(s *chunkStatistics) { *s = chunkStatistics{OldMin: s.Min, OldMax: s.Max} })
	// The old bounds of 1 and 1<<32 - 1, as a writer that took them for signed gave them.
	signedOld := statistics(func(s *chunkStatistics) {
		*s = chunkStatistics{OldMin: []byte("\xff\xff\xff\xff"), OldMax: []byte("\x01\x00\x00\x00")}
	})
	double, nan := library.Leaf(library.DoubleType), math.NaN()
	numbers, texts := []any{-5, 1, 2, 9}, []any{"a", "b", "c", "é"}
	for name, c := range map[string]struct {
		node       library.Node
		stored     []any // two for each row group
		change     func(*footer)
		as, sought string
		splits     int
	}{
		"integers":           {node: library.Int(64), stored: numbers, as: "int64", sought: "1", splits: 1},
		"integers as floats": {node: library.Int(64), stored: numbers, as: "float64", sought: "2", splits: 1},
		"NULLs":              {node: library.Optional(library.Int(64)), stored: []any{nil, 1, 2, nil, nil, nil}, as: "int64", sought: "2", splits: 2},
		"text":               {node: library.String(), stored: texts, as: "string", sought: "é", splits: 1},
		"unsigned":           {node: library.Uint(32), stored: []any{int32(1), int32(-1), int32(2), int32(3)}, as: "int64", sought: "4294967295", splits: 1},
		"unsigned as floats": {node: library.Uint(64), stored: []any{1, math.MinInt64, 2, 3}, as: "float64", sought: "9223372036854775808", splits: 1},
		"unsigned as text":   {node: library.Uint(64), stored: []any{9, 10, 1, 2}, as: "string", sought: "10", splits: 2},
		"decimals":           {node: library.Decimal(1, 12, library.Int64Type), stored: numbers, as: "decimal(9,3)", sought: "0.9", splits: 1},
		"decimals as text":   {node: library.Decimal(0, 12, library.Int64Type), stored: []any{-2, -1, 9, 100}, as: "string", sought: "-1", splits: 2},
		"decimals in bytes": {node: library.Decimal(1, 10, library.FixedLenByteArrayType(5)),
			stored: []any{fixed(5, "-300"), fixed(5, "1"), fixed(5, "2"), fixed(5, "300")}, as: "decimal(9,2)", sought: "-30", splits: 1},
		"wide decimals": {node: wideNode(1), stored: []any{fixed(16, "-"+twoTo64), fixed(16, "1"), fixed(16, "2"), fixed(16, twoTo64)},
			as: "decimal(25,2)", sought: "0.1", splits: 1},
		"integers, wide": {node: library.Int(64), stored: numbers, as: "decimal(38,2)", sought: "-5", splits: 1},
		"dates as times": {node: library.Date(), stored: []any{int32(-1), int32(0), int32(1), int32(2)}, as: "timestamp", sought: "1970-01-02", splits: 1},
		"milliseconds":   {node: library.Timestamp(library.Millisecond), stored: numbers, as: "timestamp", sought: "1970-01-01T00:00:00.009Z", splits: 1},
		"nanoseconds": {node: library.Timestamp(library.Nanosecond), stored: []any{-1, 1001, 1999, 2000, 2001, 3000},
			as: "timestamp", sought: "1970-01-01T00:00:00.000001Z", splits: 2},
		"INT96": {node: library.Leaf(library.Int96Type), stored: []any{int96(2_440_588, 9000), int96(2_440_589, 0), int96(2_440_590, 0)},
			as: "timestamp", sought: "1970-01-02", splits: 2},

		"a float's minimum":  {node: double, stored: []any{1.0, 2.0, 3.0, 4.0}, as: "float64", sought: "1", splits: 1},
		"zero of other sign": {node: double, stored: []any{0.0, 2.0, 3.0, 4.0}, as: "float64", sought: "-0.0", splits: 1},
		"NaN":                {node: double, stored: []any{1.0, nan, nan, 4.0, 5.0, 6.0}, as: "float64", sought: "NaN", splits: 3},
		"NaN as a bound": {node: double, stored: []any{nan, 1.0}, as: "float64", sought: "1", splits: 1,
			change: statistics(func(s *chunkStatistics) { s.Min = binary.LittleEndian.AppendUint64(nil, math.Float64bits(nan)) })},
		"no NaN": {node: double, stored: []any{1.0, 2.0, 3.0, 4.0}, as: "float64", sought: "4", splits: 1,
			change: statistics(func(s *chunkStatistics) { s.NaNs = new(int64(0)) })},

		"no column orders":   {node: library.String(), stored: texts, change: noOrders, as: "string", sought: "a", splits: 2},
		"old bounds":         {node: library.Int(64), stored: numbers, change: onlyOld, as: "int64", sought: "1", splits: 1},
		"old bounds of text": {node: library.String(), stored: texts, change: onlyOld, as: "string", sought: "a", splits: 2},
		"old bounds, unsigned": {node: library.Uint(32), stored: []any{int32(1), int32(-1)}, change: signedOld,
			as: "int64", sought: "1", splits: 1},
		"bounds of the wrong length": {node: library.Int(64), stored: numbers, as: "int64", sought: "-5", splits: 2,
			change: statistics(func(s *chunkStatistics) { s.Min, s.Max = s.Min[:4], append(s.Max, 0) })},
		"bounds of no length": {node: library.Decimal(0, 9, library.ByteArrayType), stored: []any{[]byte{5}, []byte{6}},
			as: "int64", sought: "5", splits: 1, change: statistics(func(s *chunkStatistics) { s.Min, s.Max = []byte{}, []byte{} })},
		"bounds in the wrong order": {node: library.Int(64), stored: numbers, as: "int64", sought: "1", splits: 2,
			change: statistics(func(s *chunkStatistics) { s.Min, s.Max = s.Max, s.Min })},
	} {
		t.Run(name, func(t *testing.T) {
			data, req := foreign(t, c.node, c.stored, library.MaxRowsPerRowGroup(2)), request(schemaOf(t, "c "+c.as))
			if c.change != nil {
				data = refooted(t, data, c.change)
			}
			sought, err := value.Parse([]byte(c.sought), value.Type(req.Columns[0].Type))
			must(t, err)
			got := scanAsRead(t, data, req, between{column: req.Columns[0], least: sought, most: sought})
			if len(got.rows) == 0 || got.splits != c.splits {
				t.Errorf("got the rows %q in %d splits, want some in %d", got.rows, got.splits, c.splits)
			}
		})
	}
}

func TestOurOwnFloatsAreSkippedByTheirMaximum(t *testing.T) {
	schema := schemaOf(t, "c float64")
	var groups []*vec.Batch
	for _, floats := range [][]float64{{1, 2}, {1, math.NaN()}, {1, 9}} {
		b := vec.NewBatch(schema)
		b.Cols[0].Floats, b.N = floats, len(floats)
		groups = append(groups, b)
	}
	got := scanAsRead(t, written(t, "none", schema, groups...), request(schema), between{column: schema[0], least: value.Scalar{Float: 5}, most: unbounded})
	if len(got.rows) != 2 || got.splits != 2 {
		t.Errorf("got the rows %q in %d splits, want two in two", got.rows, got.splits)
	}
}

func TestScanReportsMisfitsAtTheirRows(t *testing.T) {
	type row struct {
		K int64  `parquet:"k"`
		A *int64 `parquet:"a,dict"`
		B int64  `parquet:"b"`
	}
	rows := make([]row, 200)
	for i := range rows {
		rows[i] = row{K: int64(i % 4), B: 1}
		if i%3 > 0 {
			rows[i].A = new(int64(1))
		}
	}
	rows[77].A, rows[141].B = new(int64(10)), 11
	var out bytes.Buffer
	must(t, library.Write(&out, rows, library.MaxRowsPerRowGroup(50), library.PageBufferSize(40)))
	req := request(schemaOf(t, "k int64; a decimal(1,0); b decimal(1,0)"))
	is := func(c int, n int64) between {
		return between{column: req.Columns[c], least: value.Scalar{Int: n}, most: value.Scalar{Int: n}}
	}
	for _, req.BatchRows = range []int{1, 7, 100} {
		for _, filters := range [][]between{{is(1, 1)}, {is(1, 2)}, {is(0, 1), is(1, 1)}, {is(0, 1)}} {
			_, err := scanRows(out.Bytes(), req, filters...)
			wantError(t, err, "row 78")
		}
		lenient := req
		var rejected []string
		lenient.Reject = func(e *connect.RowError) error {
			rejected = append(rejected, e.Place+" "+e.Column)
			return nil
		}
		got, err := scanRows(out.Bytes(), lenient, is(0, 1))
		must(t, err)
		if text := strings.Join(rejected, "; "); text != "x.parquet, row 78 a; x.parquet, row 142 b" || len(got.rows) != 48 {
			t.Errorf("in batches of %d, %d rows are given and these rejected: %s", req.BatchRows, len(got.rows), text)
		}
	}
}

// A NULL row holds a code too, which kernels look up.
func TestScanRefusesCodesOfAnEmptyDictionary(t *testing.T) {
	const valueAndNull = "\x02\x00\x00\x00\x03\x01" + "\x01\x02\x00"
	data := handmade(t, optional(bare(spec.ByteArray)), 0, 2,
		storedPage(t, dictionaryHeader(0), ""), storedPage(t, dataHeader(2, spec.RLEDictionary), valueAndNull))
	r, err := openReader(fileOf(data), request(schemaOf(t, "c string")))
	must(t, err)
	onlyTheNull := []uint32{1}
	wantError(t, r.borrow(t.Context(), &r.groups[0]).chunks[0].read(vec.New(value.Of(value.String)), 2, onlyTheNull), "values cannot be decoded")
}
