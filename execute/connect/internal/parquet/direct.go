package parquet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// footerDetails is the part of a footer that only other programs' readers go by.
type footerDetails struct {
	Groups []struct {
		Chunks []struct {
			Meta struct {
				Encodings []spec.Encoding `thrift:"2,optional"`
			} `thrift:"3,optional"`
		} `thrift:"1,required"`
	} `thrift:"4,required"`
	Pairs []struct {
		Key   string `thrift:"1,optional"`
		Value string `thrift:"2,optional"`
	} `thrift:"5,optional"`
}

// Encoding implements [format.Format].
func (Format) Encoding(options map[string]string) (direct.Encoding, error) {
	compression, err := compressionOf(options)
	return direct.Encoding{Format: direct.Parquet, Compression: compression}, err
}

// Describe implements [format.Scanner].
func (Format) Describe(f format.File, req connect.ReadRequest) (_ direct.File, err error) {
	defer survive(&err)
	r, err := openReader(f, req)
	if err != nil {
		return direct.File{}, err
	}
	var details footerDetails
	if err := decodeFooter(f, &details); err != nil {
		return direct.File{}, fmt.Errorf("%s: %w", f.Name, err)
	}
	described := direct.File{Encoding: direct.Encoding{Format: direct.Parquet}}
	for _, g := range r.groups {
		described.Rows += g.Rows
	}
	for _, c := range req.Schema {
		b := r.bindings[c.Name]
		if b.field.meaning == nothing {
			continue
		}
		kind, known := b.directKind(r.strict)
		field := direct.Field{Name: b.field.name, Kind: kind, Precision: b.field.precision, Scale: b.field.scale}
		if req.Columns.Index(c.Name) < 0 {
			if known && b.field.depth == 0 { // An engine judges by it what share of the file it reads.
				described.Fields = append(described.Fields, field)
			}
			continue
		}
		obstacle := cmp.Or(r.unusualPages(b.field, &details), details.otherCalendar(b))
		switch {
		case b.field.depth > 0:
			obstacle = "is a field of a struct"
		case b.zoned:
			obstacle = "is read by the option zone"
		case !known:
			obstacle = fmt.Sprintf("is %s, and is declared as %s", b.field.describe(), b.Type)
		}
		if obstacle != "" {
			return direct.File{}, direct.Refusal(fmt.Sprintf("column %q of %q %s", b.Name, f.Name, obstacle))
		}
		field.Column, field.Unproved = c.Name, !r.allFit(b)
		described.Fields = append(described.Fields, field)
	}
	return described, nil
}

// directKind reports false unless an engine can make the declared values from the stored ones, as we would.
func (b binding) directKind(strict bool) (direct.Kind, bool) {
	f, declared := b.field, value.Type(b.Type)
	switch f.meaning {
	case boolean:
		return direct.Bool, true
	case integer:
		if f.physical == spec.Int32 && !f.unsigned {
			return direct.Int32, true
		}
		return direct.Int64, f.physical == spec.Int32 || !f.unsigned && declared.Exact()
	case decimal:
		return direct.Decimal, declared.Exact() && f.precision <= value.MaxWidePrecision
	case floating:
		if f.physical == spec.Float {
			return direct.Float32, true
		}
		return direct.Float64, f.physical == spec.Double
	case text:
		return direct.Text, f.physical == spec.ByteArray && (f.utf8 || f.annotation == "")
	case date:
		return direct.Date, true
	case instant:
		switch f.perSecond {
		case 1e3:
			return direct.Milliseconds, true
		case 1e9:
			return direct.Nanoseconds, !strict
		}
		return direct.Timestamp, f.physical != spec.Int96 || !strict
	}
	return 0, false
}

// allFit reports whether the footer shows that each of a column's values fits its declared type.
func (r *reader) allFit(b binding) bool {
	f, declared := b.field, value.Type(b.Type)
	switch {
	case f.meaning == text:
		return f.utf8
	case f.meaning == integer && declared.Kind() != value.Decimal, f.meaning == boolean, f.meaning == floating:
		return true
	case f.meaning == instant && f.perSecond == 1e9: // 64 bits of them span less than our years.
		return true
	case f.scale > declared.Scale(): // A value between the bounds may have more digits than they.
		return false
	}
	byType := f.meaning == decimal && f.precision-f.scale <= declared.Precision()-declared.Scale()
	return !slices.ContainsFunc(r.groups, func(g rowGroup) bool {
		stored := g.Chunks[f.leaf].Meta.Statistics
		least, most := r.meta.bounds(&g, b)
		bounded := !least.Null && !most.Null
		trusted := byType && stored.Min == nil && stored.Max == nil
		return !bounded && !trusted && stored.Nulls != g.Rows
	})
}

// unusualPages says what a field's pages have that not every reader knows, or returns "".
func (r *reader) unusualPages(f *field, details *footerDetails) string {
	usual := []spec.CompressionCodec{spec.Uncompressed, spec.Snappy, spec.Gzip, spec.Zstd, spec.Lz4Raw}
	for i, g := range r.meta.Groups {
		if codec := g.Chunks[f.leaf].Meta.Codec; !slices.Contains(usual, codec) {
			return "is compressed with " + codec.String()
		}
		if slices.Contains(details.Groups[i].Chunks[f.leaf].Meta.Encodings, spec.ByteStreamSplit) {
			return "has the encoding " + spec.ByteStreamSplit.String()
		}
	}
	return ""
}

// otherCalendar returns "" unless Spark would shift a column's early dates, whatever its settings. We never do.
func (d *footerDetails) otherCalendar(b binding) string {
	for _, pair := range d.Pairs {
		old := pair.Key == "org.apache.spark.version" && pair.Value < "3.1"
		if value.Type(b.Type).Temporal() && (old || strings.HasPrefix(pair.Key, "org.apache.spark.legacy")) {
			return "is in the calendar of an older Spark"
		}
	}
	return ""
}
