package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/deprecated"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// maxStoredPrecision is the widest decimal that other programs write, which takes 32 bytes.
const maxStoredPrecision = 76

// meaning is what a field's physical values stand for.
type meaning uint8

const (
	unsupported meaning = iota
	nested              // a list or a map
	structure
	nothing // every value is NULL
	boolean
	integer
	decimal
	floating
	text
	uuid
	date
	timeOfDay
	instant
)

// field is a column of a file, or a field of a struct, which then has a dotted name.
type field struct {
	name     string
	leaf     int    // its place among a row group's chunks
	depth    int    // how many structs it lies in
	defined  uint32 // the definition level of a value: how many of it and those structs may be NULL
	physical spec.Type
	width    int // the bytes of a plain value; 0 for BOOLEAN and BYTE_ARRAY

	meaning          meaning
	unsigned         bool
	utf8             bool // the file says that its bytes are text
	local            bool // its timestamps were read off a clock, in a zone that the file does not give
	unordered        bool // the format gives its values no order
	precision, scale int
	perSecond        int64  // a time's units in a second
	annotation       string // for messages
}

// deepestStruct bounds the length of a dotted name.
const deepestStruct = 32

// fields lists the columns at the top of the schema, which is a tree in preorder, and after each struct its own.
func (m *footer) fields() ([]field, error) {
	if len(m.Schema) == 0 {
		return nil, damaged("it has no schema")
	}
	type group struct {
		field
		left int32 // its children that are still to come
	}
	var fields []field
	leaves, names := 0, 0
	open := []group{{field: field{meaning: structure, depth: -1}, left: m.Schema[0].NumChildren.V}}
	for i := range m.Schema[1:] {
		e := &m.Schema[1+i]
		if len(open) == 0 || open[len(open)-1].left <= 0 || e.NumChildren.V < 0 {
			return nil, damaged("its schema is not a tree")
		}
		parent := &open[len(open)-1]
		parent.left--
		f := field{meaning: nested}
		if parent.meaning == structure {
			f = fieldOf(e, leaves, &parent.field)
			fields = append(fields, f)
			names += len(f.name)
		}
		if names > maxFooterBytes {
			return nil, fmt.Errorf("the dotted names of its fields are over the limit of %d MiB", maxFooterBytes>>20)
		}
		if isLeaf(e) {
			leaves++
		}
		open = append(open, group{field: f, left: e.NumChildren.V})
		for len(open) > 0 && open[len(open)-1].left == 0 {
			open = open[:len(open)-1]
		}
	}
	if len(open) > 0 && open[len(open)-1].left != 0 {
		return nil, damaged("its schema is not a tree")
	}
	return fields, nil
}

func isLeaf(e *spec.SchemaElement) bool { return e.Type.Valid && e.NumChildren.V == 0 }

func fieldOf(e *spec.SchemaElement, leaf int, parent *field) field {
	f := field{name: e.Name, leaf: leaf, depth: parent.depth + 1, defined: parent.defined, physical: e.Type.V}
	if f.depth > 0 {
		f.name = parent.name + "." + e.Name
	}
	optional := e.RepetitionType.V == spec.Optional
	if optional {
		f.defined++
	}
	repeated := !optional && e.RepetitionType.V != spec.Required
	if repeated || !isLeaf(e) {
		f.meaning = nested
		if !repeated && e.LogicalType.Value == nil && !e.ConvertedType.Valid && f.depth < deepestStruct {
			f.meaning = structure
		}
		return f
	}
	switch f.physical {
	case spec.Boolean:
		f.meaning = boolean
	case spec.Int32:
		f.meaning, f.width = integer, 4
	case spec.Int64:
		f.meaning, f.width = integer, 8
	case spec.Int96:
		f.meaning, f.width = instant, 12
	case spec.Float:
		f.meaning, f.width = floating, 4
	case spec.Double:
		f.meaning, f.width = floating, 8
	case spec.ByteArray:
		f.meaning = text
	case spec.FixedLenByteArray:
		if n := int(e.TypeLength.V); n > 0 && n <= maxPageBytes {
			f.meaning, f.width = text, n
		}
	}
	switch logical, known := logicalType(e); {
	case !known:
		f.meaning, f.annotation = unsupported, "INTERVAL, or an unknown annotation"
	case logical != nil:
		f.annotate(logical)
	}
	return f
}

// annotate refines the meaning of f's physical type. An annotation that does not
// go with that type leaves f unsupported.
func (f *field) annotate(logical spec.LogicalTypeValue) {
	f.annotation = logical.String()
	isInt, isBytes := f.meaning == integer, f.meaning == text
	m, ok := unsupported, false
	switch t := logical.(type) {
	case *spec.StringType, *spec.EnumType, *spec.JsonType:
		m, ok, f.utf8 = text, isBytes, true
	case *spec.BsonType:
		m, ok = text, isBytes
	case *spec.GeometryType, *spec.GeographyType:
		m, ok, f.unordered = text, isBytes, true
	case *spec.UUIDType:
		m, ok = uuid, isBytes && f.width == 16
	case *spec.Float16Type:
		m, ok = floating, isBytes && f.width == 2
	case *spec.IntType:
		m, ok, f.unsigned = integer, isInt, !t.IsSigned
	case *spec.DecimalType:
		f.precision, f.scale = int(t.Precision), int(t.Scale)
		m, ok = decimal, (isInt || isBytes) && f.precision >= max(1, f.scale) && f.scale >= 0 && f.precision <= maxStoredPrecision
	case *spec.DateType:
		m, ok = date, f.physical == spec.Int32
	case *spec.TimeType:
		f.perSecond = perSecond(t.Unit)
		m, ok = timeOfDay, isInt && f.perSecond > 0
	case *spec.TimestampType:
		f.perSecond, f.local = perSecond(t.Unit), !t.IsAdjustedToUTC
		m, ok = instant, f.physical == spec.Int64 && f.perSecond > 0
	case *spec.NullType:
		m, ok = nothing, f.meaning != unsupported
	}
	f.meaning = m
	if !ok {
		f.meaning = unsupported
	}
}

func perSecond(unit spec.TimeUnit) int64 {
	if unit.Value == nil {
		return 0
	}
	return 1e9 / unit.Value.Duration().Nanoseconds()
}

// logicalType returns an element's annotation, or nil if it has none. Older files
// have only a converted type.
func logicalType(e *spec.SchemaElement) (_ spec.LogicalTypeValue, known bool) {
	if e.LogicalType.Value != nil || !e.ConvertedType.Valid {
		return e.LogicalType.Value, true
	}
	millis, micros := spec.TimeUnit{Value: &spec.MilliSeconds{}}, spec.TimeUnit{Value: &spec.MicroSeconds{}}
	switch t := e.ConvertedType.V; t {
	case deprecated.UTF8, deprecated.Enum, deprecated.Json:
		return &spec.StringType{}, true
	case deprecated.Bson:
		return &spec.BsonType{}, true
	case deprecated.Decimal:
		return &spec.DecimalType{Precision: e.Precision.V, Scale: e.Scale.V}, true
	case deprecated.Date:
		return &spec.DateType{}, true
	case deprecated.TimeMillis:
		return &spec.TimeType{IsAdjustedToUTC: true, Unit: millis}, true
	case deprecated.TimeMicros:
		return &spec.TimeType{IsAdjustedToUTC: true, Unit: micros}, true
	case deprecated.TimestampMillis:
		return &spec.TimestampType{IsAdjustedToUTC: true, Unit: millis}, true
	case deprecated.TimestampMicros:
		return &spec.TimestampType{IsAdjustedToUTC: true, Unit: micros}, true
	case deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64:
		return &spec.IntType{BitWidth: 8 << (t - deprecated.Uint8)}, true
	case deprecated.Int8, deprecated.Int16, deprecated.Int32, deprecated.Int64:
		return &spec.IntType{BitWidth: 8 << (t - deprecated.Int8), IsSigned: true}, true
	}
	return nil, false
}

// rawType is the type of the vector that holds f's physical values.
func (f *field) rawType() value.Type {
	switch f.physical {
	case spec.Boolean, spec.Int32, spec.Int64:
		return value.Of(value.Int64)
	case spec.Float, spec.Double:
		return value.Of(value.Float64)
	}
	return value.Of(value.String)
}

func (f *field) readable() bool {
	return f.meaning != nested && f.meaning != structure && f.meaning != unsupported
}

func (f *field) isUint64() bool { return f.unsigned && f.physical == spec.Int64 }

// describe names f's type as Parquet's tools do.
func (f *field) describe() string {
	if f.annotation == "" {
		return f.physical.String()
	}
	return fmt.Sprintf("%s (%s)", f.physical, f.annotation)
}
