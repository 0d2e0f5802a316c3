package parquet

import (
	"math"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Statistics implements [format.Scanner].
func (Format) Statistics(f format.File, req connect.ReadRequest) (all format.Statistics, err error) {
	r, err := openReader(f, req)
	if err != nil {
		return all, err
	}
	for i := range r.groups {
		g := &r.groups[i]
		part := format.Statistics{Rows: g.Rows, Columns: map[string]format.Values{}}
		for _, b := range r.columns {
			least, most := r.meta.bounds(g, b)
			part.Columns[b.Name] = format.Values{Min: least, Max: most, Distinct: max(g.Chunks[b.field.leaf].Meta.Statistics.Distinct, 0)}
		}
		all.Add(part, req.Columns)
	}
	return all, nil
}

// Summarize describes a file that we have written with some columns.
func Summarize(f format.File, columns graph.Schema) (all format.Summary, err error) {
	r, err := openReader(f, connect.ReadRequest{Schema: columns, Columns: columns, Stored: true})
	if err != nil {
		return all, err
	}
	for _, g := range r.groups {
		all.Rows += g.Rows
	}
	for _, b := range r.columns {
		all.Columns = append(all.Columns, r.extent(b))
	}
	return all, nil
}

func (r *reader) extent(b binding) format.Extent {
	unknown := value.Scalar{Null: true}
	e, bounded := format.Extent{Min: unknown, Max: unknown}, true
	for i := range r.groups {
		g := &r.groups[i]
		nulls := g.Chunks[b.field.leaf].Meta.Statistics.Nulls
		e.Nulls += nulls
		if nulls == g.Rows {
			continue
		}
		least, most := r.meta.bounds(g, b)
		bounded = bounded && !least.Null && !most.Null
		if e.Min.Null || format.Less(least, e.Min) {
			e.Min = least
		}
		if e.Max.Null || format.Less(e.Max, most) {
			e.Max = most
		}
	}
	if !bounded {
		e.Min, e.Max = unknown, unknown
	}
	return e
}

// excluded reports whether some filter needs no row within the bounds of a row group.
func (r *reader) excluded(g *rowGroup) bool {
	for _, f := range r.filters {
		bounds := vec.NewBatch(f.Columns())
		for i, c := range f.at {
			least, most := r.meta.bounds(g, r.columns[c])
			bounds.Cols[i].AppendScalar(least)
			bounds.Cols[i].AppendScalar(most)
		}
		bounds.N = 2
		if f.Excludes((*column.Batch)(vec.Seal(bounds))) {
			return true
		}
	}
	return false
}

// bounds returns those of a column in a row group, in its declared type. Each is NULL unless it can be trusted.
func (m *footer) bounds(g *rowGroup, b binding) (least, most value.Scalar) {
	unknown := value.Scalar{Null: true}
	f, stored := b.field, &g.Chunks[b.field.leaf].Meta.Statistics
	low, high := stored.Min, stored.Max
	if f.leaf >= len(m.Orders) || m.Orders[f.leaf].ByType == nil || low == nil && high == nil {
		low, high = nil, nil
		if (f.physical == spec.Int32 || f.physical == spec.Int64) && !f.unsigned {
			low, high = stored.OldMin, stored.OldMax
		}
	}
	if !b.keepsOrder() {
		return unknown, unknown
	}
	least, most = b.bound(low), b.bound(high)
	if math.IsNaN(least.Float) || math.IsNaN(most.Float) || !least.Null && !most.Null && format.Less(most, least) {
		return unknown, unknown
	}
	// Writers leave NaN out of the bounds, and to us it is the greatest. Our own gives none for a chunk that has one.
	if noNaN := stored.NaNs != nil && *stored.NaNs == 0 || m.Writer == writerName; f.meaning == floating && !noNaN {
		most = unknown
	}
	return least, most
}

// keepsOrder reports whether the declared type orders values as the file's bounds do.
func (b binding) keepsOrder() bool {
	switch f := b.field; f.meaning {
	case text:
		return !f.unordered
	case integer, decimal, date, floating:
		return value.Type(b.Type).Kind() != value.String
	case instant:
		return f.physical != spec.Int96
	}
	return false
}

// bound reads a stored bound as a value of the column would be read.
func (b binding) bound(stored []byte) value.Scalar {
	raw, converted := vec.New(b.field.rawType()), vec.New(value.Type(b.Type))
	switch {
	case len(stored) == 0: // As a decimal it would read as zero.
		return value.Scalar{Null: true}
	case b.field.physical == spec.ByteArray:
		raw.AppendText(stored)
	case len(stored) == b.field.width:
		readPlain(raw, b.field, stored, 1, nil)
	default:
		return value.Scalar{Null: true}
	}
	if faults := b.convert.apply(converted, raw, nil); len(faults) > 0 {
		return value.Scalar{Null: true}
	}
	return converted.Scalar(0)
}
