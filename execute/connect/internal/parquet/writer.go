package parquet

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// writer puts together the row groups that its parts encode, each on its own.
type writer struct {
	parts []*groupWriter
	codec compress.Codec

	mu      sync.Mutex
	out     io.Writer
	offset  int64
	meta    spec.FileMetaData
	groups  [][]byte // of meta, encoded, which takes a fraction of the memory
	failure error    // The file is spoilt after one, so it is final.
}

// Write implements [format.Format].
func (Format) Write(out io.Writer, c format.Compression, schema graph.Schema, options map[string]string, writers int) (format.Writer, error) {
	compression, err := compressionOf(options)
	switch {
	case err != nil:
		return nil, err
	case c != format.Plain:
		return nil, errWrapped
	case len(schema) == 0:
		return nil, errors.New("a Parquet file needs at least one column")
	}
	w := &writer{out: out, codec: codecs[compression], meta: spec.FileMetaData{Version: 1, CreatedBy: writerName}}
	w.meta.Schema = append(w.meta.Schema, spec.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(schema)))})
	for _, column := range schema {
		w.meta.Schema = append(w.meta.Schema, elementOf(column))
		w.meta.ColumnOrders = append(w.meta.ColumnOrders, spec.ColumnOrder{Value: &spec.TypeDefinedOrder{}})
	}
	for range max(writers, 1) {
		w.parts = append(w.parts, &groupWriter{file: w, rows: vec.NewBatch(schema)})
	}
	return w, w.put([]byte(magic))
}

// elementOf annotates a column in the old way as well as the new, for old readers.
func elementOf(c graph.Column) spec.SchemaElement {
	e := spec.SchemaElement{Name: c.Name, RepetitionType: thrift.New(spec.Optional), Type: thrift.New(physicalOf(c.Type))}
	annotate := func(logical spec.LogicalTypeValue, converted deprecated.ConvertedType) {
		e.LogicalType.Value, e.ConvertedType = logical, thrift.New(converted)
	}
	switch c.Type.Kind() {
	case graph.KindString:
		annotate(&spec.StringType{}, deprecated.UTF8)
	case graph.KindDate:
		annotate(&spec.DateType{}, deprecated.Date)
	case graph.KindTimestamp:
		annotate(&spec.TimestampType{IsAdjustedToUTC: true, Unit: spec.TimeUnit{Value: &spec.MicroSeconds{}}}, deprecated.TimestampMicros)
	case graph.KindDecimal:
		e.Precision, e.Scale = thrift.New(int32(c.Type.Precision())), thrift.New(int32(c.Type.Scale()))
		annotate(&spec.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, deprecated.Decimal)
		if e.Type.V == spec.FixedLenByteArray {
			e.TypeLength = thrift.New(int32(value.WideBytes))
		}
	}
	return e
}

func physicalOf(t graph.Type) spec.Type {
	switch k := t.Kind(); {
	case k == graph.KindBool:
		return spec.Boolean
	case k == graph.KindFloat64:
		return spec.Double
	case k == graph.KindString:
		return spec.ByteArray
	case k == graph.KindDate, k == graph.KindDecimal && t.Precision() <= 9:
		return spec.Int32
	case value.Type(t).Wide():
		return spec.FixedLenByteArray
	}
	return spec.Int64
}

func (w *writer) Write(ctx context.Context, part int, b *vec.Batch) error {
	g := w.parts[part]
	if g.memory == nil {
		g.memory = budget.From(ctx)
	}
	return w.fail(g.add(b))
}

func (w *writer) Flush(part int) error {
	g := w.parts[part]
	if err := w.fail(g.flush()); err != nil {
		return err
	}
	g.rows = vec.NewBatch(g.rows.Schema)
	return g.memory.Hold(g.footer)
}

// fail records err, unless it is nil, and returns the first failure.
func (w *writer) fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure == nil {
		w.failure = err
	}
	return w.failure
}

func (w *writer) put(data []byte) error {
	if w.failure == nil {
		_, w.failure = w.out.Write(data)
		w.offset += int64(len(data))
	}
	return w.failure
}

// commit appends a row group, whose offsets count from the start of data. The
// columns that binary lists held bytes that are not UTF-8, so cannot be called text.
// It returns the bytes that the group takes in the footer.
func (w *writer) commit(g spec.RowGroup, data []byte, binary []int) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	g.FileOffset, g.Ordinal = w.offset, int16(min(len(w.groups), math.MaxInt16))
	for i := range g.Columns {
		m := &g.Columns[i].MetaData
		if m.DataPageOffset > m.DictionaryPageOffset {
			m.DictionaryPageOffset += w.offset
		} else {
			m.DictionaryPageOffset = 0
		}
		m.DataPageOffset += w.offset
	}
	for _, i := range binary {
		e := &w.meta.Schema[1+i]
		e.LogicalType, e.ConvertedType = spec.LogicalType{}, thrift.Null[deprecated.ConvertedType]{}
	}
	described, err := appendThrift(nil, &g)
	if err != nil {
		return 0, err
	}
	w.groups, w.meta.NumRows = append(w.groups, described), w.meta.NumRows+g.NumRows
	return cap(described), w.put(data)
}

func (w *writer) Close() error {
	for _, part := range w.parts {
		defer part.memory.Release()
	}
	for _, part := range w.parts {
		if err := w.fail(part.flush()); err != nil {
			return err
		}
	}
	meta := w.meta
	meta.RowGroups = make([]spec.RowGroup, len(w.groups))
	for i, described := range w.groups {
		if err := thrift.Unmarshal(new(thrift.CompactProtocol), described, &meta.RowGroups[i]); err != nil {
			return err
		}
	}
	footer, err := appendThrift(nil, &meta)
	if err != nil {
		return err
	}
	if len(footer) > maxFooterBytes || len(w.groups) > maxThriftList {
		return fmt.Errorf("the Parquet footer is over the limit of %d MiB: write a folder of files", maxFooterBytes>>20)
	}
	return w.put(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
}
