package graph_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
)

// A stream's state is kept when its digest is unchanged. So a field that the digest forgets lets wrong state resume.
func TestEachFieldChangesTheDigest(t *testing.T) {
	harmless := list(
		"Input.Schema", "Input.MaxBadRows", "Input.Time", "Input.Static", // A column's type is hashed where it is used.
		"Aggregate.Of", "Custom.Schema", "Explode.As", // These only give types and names.
		"Custom.State", "Custom.Preserves", "Custom.Volatile", // These describe what it does, and change nothing.
		"Output.URI", "Output.Options", "Output.Write", "Output.Expect", // It passes its rows on.
		"Output.PartitionBy", "Output.Key", "Output.LatestBy", "Output.DeleteWhere", "Input.Incremental", // Nor do these change them.
		"Input.Contribution", "Output.Contribution", // No job goes on with another: plan.State has its ID.
	)
	for _, op := range graph.Operators().All() {
		base := reflect.New(reflect.TypeOf(op)).Elem()
		fill(base, 0)
		for i := range base.NumField() {
			name := base.Type().Name() + "." + base.Type().Field(i).Name
			changed := reflect.New(base.Type()).Elem()
			changed.Set(base)
			fill(changed.Field(i), 1)
			if same := lineageOf(base) == lineageOf(changed); same != slices.Contains(harmless, name) {
				t.Errorf("with another %s, the digest staying the same is %t: hash the field in Digest, or list it as harmless", name, same)
			}
		}
	}
}

// fill gives all under v one of two values.
func fill(v reflect.Value, which int) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(list("a", "b")[which])
	case reflect.Bool:
		v.SetBool(which == 1)
	case reflect.Int, reflect.Int64:
		v.SetInt(int64(1 + which))
	case reflect.Uint8: // a digit of JSON
		v.SetUint(uint64('1' + which))
	case reflect.Map:
		v.Set(reflect.ValueOf(map[string]string{"option": fmt.Sprint(which)}))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), which)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), which)
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i), which)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), which)
			}
		}
	}
}

func lineageOf(op reflect.Value) operator.Hash {
	var t tracer
	schema := graph.Schema{{Name: "a", Type: graph.Int64()}, {Name: "b", Type: graph.Int64()}}
	step := operator.Step[graph.Schema]{In: []graph.Schema{schema, schema}, Out: schema, Ends: []bool{false, false}}
	parent := operator.Digest{Columns: operator.Columns{"a": t.Hash("a"), "b": t.Hash("b")}}
	parsed, _ := graph.Operators().Parse(op.Interface().(graph.Op))
	return t.Hash(parsed.Digest(step, t, []operator.Digest{parent, parent}))
}

type tracer struct{}

func (tracer) Take() any { return nil }

func (t tracer) Expression(e *expr.Expr, _ operator.Digest) operator.Hash { return t.Hash(e.String()) }

func (tracer) Hash(parts ...any) operator.Hash {
	text, _ := json.Marshal(parts)
	return sha256.Sum256(text)
}
