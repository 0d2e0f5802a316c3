package delta

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// stats is what the log says of one file's rows. The maps are by column, and nested as the columns are.
type stats struct {
	Rows  int64                      `json:"numRecords"`
	Min   map[string]json.RawMessage `json:"minValues"`
	Max   map[string]json.RawMessage `json:"maxValues"`
	Nulls map[string]json.RawMessage `json:"nullCount"`
}

const (
	// mostIndexed is how many of a table's first columns have statistics, as with other writers.
	mostIndexed = 32
	// exactDigits is the most in a decimal that is safe from the programs which pass statistics through a float.
	exactDigits    = 15
	microsPerMilli = 1000
)

// encodeStats returns those of one of our files.
func encodeStats(summary format.Summary, columns graph.Schema) (string, error) {
	s := stats{Rows: summary.Rows, Min: map[string]json.RawMessage{}, Max: map[string]json.RawMessage{}, Nulls: map[string]json.RawMessage{}}
	for i, c := range columns[:min(len(columns), mostIndexed)] {
		values := summary.Columns[i]
		s.Nulls[c.Name] = strconv.AppendInt(nil, values.Nulls, 10)
		if c.Type == graph.Timestamp() { // Readers cut the bounds to milliseconds, and not all allow for that.
			values.Max.Int += microsPerMilli - 1
		}
		least, most := encodeBound(values.Min, c.Type), encodeBound(values.Max, c.Type)
		if least != nil && most != nil {
			s.Min[c.Name], s.Max[c.Name] = least, most
		}
	}
	text, err := json.Marshal(s)
	return string(text), err
}

// encodeBound returns nil for one that is not known, or that other programs might take wrongly.
func encodeBound(v value.Scalar, t graph.Type) json.RawMessage {
	text := value.Format(v, value.Type(t))
	switch {
	case v.Null || t == graph.Bool() || t.Precision() > exactDigits || math.IsInf(v.Float, 0):
		return nil
	case value.Type(t).Numeric():
		return []byte(text)
	case t == graph.Timestamp() && v.Int > value.MaxTimestamp:
		return nil
	case t == graph.Timestamp():
		text = time.UnixMicro(v.Int).UTC().Format("2006-01-02T15:04:05.000Z")
	}
	quoted, _ := json.Marshal(text) // cannot fail
	return quoted
}

// bounds returns those of a column, as a [connect.Filter] takes them. They are trusted only as far as every writer keeps to them.
func (s stats) bounds(f field, t graph.Type) (least, most value.Scalar) {
	unknown := value.Scalar{Null: true}
	natural, ok := f.natural()
	if !ok || natural != t || t.Precision() > exactDigits || slices.Contains([]string{"float", "binary", "boolean"}, f.typeName()) {
		return unknown, unknown
	}
	least, most = decodeBound(s.Min[f.Name], t), decodeBound(s.Max[f.Name], t)
	switch t {
	case graph.Float64(): // NaN may have been left out, or be given as the least.
		most, least.Null = unknown, least.Null || math.IsNaN(least.Float)
	case graph.String(): // It may have been cut short, and no UTF-8 has this byte.
		most.Text += "\xff"
	case graph.Timestamp(): // They have been cut to milliseconds, in one direction or the other.
		least.Int, most.Int = max(least.Int-microsPerMilli, value.MinTimestamp), min(most.Int+microsPerMilli, value.MaxTimestamp)
	}
	return least, most
}

func decodeBound(raw json.RawMessage, t graph.Type) value.Scalar {
	var text *string
	if value.Type(t).Numeric() {
		text = new(string(raw))
	} else if json.Unmarshal(raw, &text) != nil || text == nil {
		return value.Scalar{Null: true}
	}
	v, err := value.Parse([]byte(*text), value.Type(t))
	v.Null = err != nil
	return v
}

// excluded reports whether the log alone shows that some filter drops all of a file's rows.
func (v *view) excluded(file *added, filters []connect.Filter) bool {
	var known stats
	if json.Unmarshal([]byte(file.Stats), &known) != nil {
		known = stats{}
	}
	return slices.ContainsFunc(filters, func(filter connect.Filter) bool {
		bounds := vec.NewBatch(filter.Columns())
		bounds.N = 2
		exact := true
		for i, c := range bounds.Schema {
			least, most, isExact := v.bounds(file, known, c)
			bounds.Cols[i].AppendScalar(least)
			bounds.Cols[i].AppendScalar(most)
			exact = exact && isExact
		}
		if exact { // Each of its rows is then as these are.
			return len(filter.Keep(nil, (*column.Batch)(vec.Seal(bounds)))) == 0
		}
		return filter.Excludes((*column.Batch)(vec.Seal(bounds)))
	})
}

// bounds returns those of a column in a file, and whether every row has just that value.
func (v *view) bounds(file *added, known stats, c graph.Column) (least, most value.Scalar, exact bool) {
	unknown := value.Scalar{Null: true}
	f, inTable := find(v.fields, c.Name)
	switch {
	case !inTable || c.Name == v.in.Paths.FileColumn:
		return unknown, unknown, false
	case v.partitions(c.Name):
		only, err := partitionValue(file, c)
		only.Null = only.Null || err != nil // Reading the file will say why.
		return only, only, err == nil
	}
	least, most = known.bounds(f, c.Type)
	return least, most, false
}
