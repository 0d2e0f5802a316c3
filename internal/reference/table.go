package reference

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// table is what a node gives.
type table struct {
	schema graph.Schema
	rows   [][]cell
	faults map[string]error // by column: why some row has no value in it
	err    error            // why it is not known which rows there are
}

// cell is a value, and how far from it an executor's may be.
type cell struct {
	value.Scalar
	slack float64 // 0 if it is exact
	state *state  // in a column of a partial aggregate
}

const (
	// eitherZero is the slack of a zero whose sign depends on which of two equal rows came first.
	eitherZero = math.SmallestNonzeroFloat64
	// anyValue is the slack that allows anything, NULL included.
	anyValue = math.MaxFloat64
)

func (t *table) fill(rows []Row) error {
	for _, row := range rows {
		if len(row) != len(t.schema) {
			return fmt.Errorf("a row has %d values for the columns %s", len(row), t.schema)
		}
		cells := make([]cell, len(row))
		for i, v := range row {
			cells[i].Scalar = v
		}
		t.rows = append(t.rows, cells)
	}
	return nil
}

func scalars(rows [][]cell) []Row {
	plain := make([]Row, len(rows))
	for r, row := range rows {
		for _, c := range row {
			plain[r] = append(plain[r], c.Scalar)
		}
	}
	return plain
}

// inherit spoils the columns that are spoilt in a parent.
func (t *table) inherit(parent table) {
	for name, err := range parent.faults {
		t.faults[name] = cmp.Or(t.faults[name], err)
	}
}

// fault returns why one of the named columns cannot be had, if so.
func (t table) fault(names []string) (err error) {
	for _, name := range names {
		err = cmp.Or(err, t.faults[name])
	}
	return err
}

// exact is fault for columns that decide which rows there are.
func (t table) exact(names []string) error {
	if err := t.fault(names); err != nil {
		return err
	}
	for _, row := range t.rows {
		for _, c := range t.pick(row, names) {
			if c.slack > 0 {
				return ErrUndecided
			}
		}
	}
	return nil
}

func (t table) pick(row []cell, names []string) []cell {
	picked := make([]cell, len(names))
	for i, name := range names {
		picked[i] = row[t.schema.Index(name)]
	}
	return picked
}

func (t table) typeOf(name string) value.Type { return value.Type(t.schema[t.schema.Index(name)].Type) }

// groups gathers the rows that are equal in some columns.
func (t table) groups(names []string) ([][][]cell, error) {
	if err := t.exact(names); err != nil {
		return nil, err
	}
	var groups [][][]cell
	position := map[string]int{}
	for _, row := range t.rows {
		var key strings.Builder
		for i, c := range t.pick(row, names) {
			key.WriteString(identity(c.Scalar, t.typeOf(names[i])))
		}
		if _, seen := position[key.String()]; !seen {
			position[key.String()], groups = len(groups), append(groups, nil)
		}
		at := position[key.String()]
		groups[at] = append(groups[at], row)
	}
	return groups, nil
}

// identity returns text that two values share only if they are equal as keys.
func identity(v value.Scalar, t value.Type) string { return show(asKey(v), t) }

func show(v value.Scalar, t value.Type) string {
	if v.Null {
		return "NULL"
	}
	return strconv.Quote(value.Format(v, t))
}

// asKey makes -0 into 0.
func asKey(v value.Scalar) value.Scalar {
	if v.Float == 0 {
		v.Float = 0
	}
	return v
}

// order compares two values that are not NULL. Exact numbers may differ in scale.
func order(a value.Scalar, ta value.Type, b value.Scalar, tb value.Type) int {
	switch {
	case ta.Kind() == value.String:
		return strings.Compare(a.Text, b.Text)
	case ta.Kind() == value.Float64:
		return cmp.Compare(-b.Float, -a.Float) // Compare puts NaN below all, so this puts it above.
	case ta.Scale() != tb.Scale(), ta.Wide(), tb.Wide():
		return rational(a, ta).Cmp(rational(b, tb))
	}
	return cmp.Compare(a.Int, b.Int)
}

// twoZeros reports whether two equal values can be told apart by their signs.
func twoZeros(a, b value.Scalar) bool {
	return !a.Null && !b.Null && a.Float == 0 && b.Float == 0 && math.Signbit(a.Float) != math.Signbit(b.Float)
}
