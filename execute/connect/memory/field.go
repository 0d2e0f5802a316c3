package memory

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// field is a struct's field, seen as a column.
type field struct {
	graph.Column // with no type, for a decimal whose tag gives none
	goName       string
	index        []int
	kind         graph.Kind // of the Go type, whatever the tag says
}

func fieldsOf(t reflect.Type) ([]field, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("rows must be structs, and %s is not one", t)
	}
	fields, err := appendFields(nil, t, nil)
	if err == nil && len(fields) == 0 {
		err = fmt.Errorf("%s has no exported field", t)
	}
	return fields, err
}

func appendFields(fields []field, t reflect.Type, prefix []int) ([]field, error) {
	for sf := range t.Fields() {
		tag, index := sf.Tag.Get("pipeplan"), slices.Concat(prefix, sf.Index)
		natural, kind := typeOf(sf.Type)
		var err error
		switch {
		case tag == "-":
		case sf.Anonymous && kind == 0 && sf.Type.Kind() == reflect.Struct:
			if fields, err = appendFields(fields, sf.Type, index); err != nil {
				return nil, err
			}
		case !sf.IsExported() && !sf.Anonymous:
		case kind == 0 || !sf.IsExported():
			return nil, fmt.Errorf("the field %s is a %s, which no column can be: use a pointer for what may be NULL, or skip it with the tag `pipeplan:\"-\"`", sf.Name, sf.Type)
		default:
			name, typeName, typed := strings.Cut(tag, ",")
			f := field{graph.Column{Name: cmp.Or(name, sf.Name), Type: natural}, sf.Name, index, kind}
			if typed {
				if err := f.Type.UnmarshalText([]byte(typeName)); err != nil {
					return nil, fmt.Errorf("the tag of the field %s: %w", sf.Name, err)
				}
				if !f.takes(f.Type) {
					return nil, fmt.Errorf("the field %s is a %s, which cannot be a %s", sf.Name, sf.Type, f.Type)
				}
			}
			fields = append(fields, f)
		}
	}
	return fields, nil
}

// typeOf returns the column type of a Go type, and a kind of 0 if it has none.
func typeOf(t reflect.Type) (graph.Type, graph.Kind) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	var natural graph.Type
	switch zero := reflect.Zero(t); {
	case t == reflect.TypeFor[column.Decimal](), t == reflect.TypeFor[column.WideDecimal]():
		return natural, graph.KindDecimal
	case t == reflect.TypeFor[time.Time]():
		natural = graph.Timestamp()
	case t.Kind() == reflect.Bool:
		natural = graph.Bool()
	case zero.CanInt(), zero.CanUint():
		natural = graph.Int64()
	case zero.CanFloat():
		natural = graph.Float64()
	case t.Kind() == reflect.String, t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		natural = graph.String()
	}
	return natural, natural.Kind()
}

func (f field) takes(t graph.Type) bool {
	switch {
	case t.Kind() == graph.KindDate:
		return f.kind == graph.KindTimestamp
	case t.Kind() == graph.KindDecimal && f.kind == graph.KindString:
		return f.Type.Kind() == graph.KindDecimal
	}
	return t.Kind() == f.kind
}

func schemaOf(fields []field) (graph.Schema, error) {
	schema := make(graph.Schema, len(fields))
	for i, f := range fields {
		if f.Type == (graph.Type{}) {
			return nil, fmt.Errorf("the field %s needs its digits in a tag, as in `pipeplan:\"%s,decimal(18,2)\"`", f.goName, f.Name)
		}
		schema[i] = f.Column
	}
	if err := checkSchema(schema); err != nil {
		return nil, err
	}
	return schema, nil
}

// get returns a field's value as column.Batch.AppendRow takes it.
func get(v reflect.Value) (any, error) {
	v = reflect.Indirect(v)
	switch {
	case !v.IsValid():
		return nil, nil
	case v.CanInt():
		return v.Int(), nil
	case v.CanUint() && v.Uint() > math.MaxInt64:
		return nil, errors.New("the value is too large for an int64")
	case v.CanUint():
		return int64(v.Uint()), nil
	case v.CanFloat():
		return v.Float(), nil
	case v.Kind() == reflect.Bool:
		return v.Bool(), nil
	case v.Kind() == reflect.String:
		return v.String(), nil
	case v.Kind() == reflect.Slice:
		return string(v.Bytes()), nil
	}
	return v.Interface(), nil
}

// set fills a field that takes c's type.
func set(v reflect.Value, c column.Column, row int) error {
	if v.Kind() == reflect.Pointer {
		if c.IsNull(row) {
			return nil
		}
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch {
	case c.IsNull(row):
		return errors.New("the value is NULL: make the field a pointer")
	case v.CanInt() && v.OverflowInt(c.Int64(row)),
		v.CanUint() && (c.Int64(row) < 0 || v.OverflowUint(uint64(c.Int64(row)))),
		v.CanFloat() && v.OverflowFloat(c.Float64(row)):
		return fmt.Errorf("the value does not fit a %s", v.Type())
	case v.CanInt():
		v.SetInt(c.Int64(row))
	case v.CanUint():
		v.SetUint(uint64(c.Int64(row)))
	case v.CanFloat():
		v.SetFloat(c.Float64(row))
	case v.Kind() == reflect.Bool:
		v.SetBool(c.Bool(row))
	case v.Kind() == reflect.String:
		v.SetString(c.Text(row))
	case v.Kind() == reflect.Slice:
		v.SetBytes([]byte(c.Text(row)))
	case v.Type() == reflect.TypeFor[column.WideDecimal]():
		v.Set(reflect.ValueOf(c.WideDecimal(row)))
	case v.Type() == reflect.TypeFor[column.Decimal]():
		return setDecimal(v, c.WideDecimal(row))
	default:
		v.Set(reflect.ValueOf(c.Value(row)))
	}
	return nil
}

// setDecimal fills a field that is a column.Decimal.
func setDecimal(v reflect.Value, d column.WideDecimal) error {
	units, ok := value.Int128{High: d.High, Low: d.Low}.Int64()
	if !ok {
		return errors.New("the value does not fit a column.Decimal: make the field a column.WideDecimal")
	}
	v.Set(reflect.ValueOf(column.Decimal{Units: units, Scale: d.Scale}))
	return nil
}
