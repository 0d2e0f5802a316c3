// Package agg holds the states of aggregate functions, for many groups at once.
//
// Rows are first mapped to dense group numbers, and each function then runs one
// typed loop over them. A state leaves as the columns that [expr.Aggregate.State]
// lists, so it does not depend on shards, group numbers or hash seeds.
package agg

import (
	"fmt"
	"unsafe"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Accumulator is one function's state for each of some groups. In its methods,
// groups has an entry for each row of the vectors. Export and Finish append.
type Accumulator interface {
	// Grow adds empty groups, up to n in all, and Reset drops them all.
	Grow(n int)
	Reset()
	Update(groups []uint32, args []*vec.Vector) error
	Export(groups []uint32, state []*vec.Vector) error
	Merge(groups []uint32, state []*vec.Vector) error
	Finish(groups []uint32, out *vec.Vector) error
	// Size returns about how many bytes it holds.
	Size() int
}

// Host is the implementation of one of the host's aggregates.
type Host struct {
	Version string
	New     func() Accumulator
}

// New returns an empty Accumulator for a call.
func New(call *expr.Aggregate, hosts map[string]Host) (Accumulator, error) {
	if call.Host {
		if host, ok := hosts[call.Func]; ok {
			return host.New(), nil
		}
		return nil, fmt.Errorf("the aggregate %q has no implementation", call.Func)
	}
	if call.Distinct {
		plain := *call
		plain.Distinct = false
		inner, err := New(&plain, nil)
		return newDistinct(inner, call.Args[0].Type), err
	}
	switch call.Func {
	case "count":
		return &counter{}, nil
	case "sum", "avg":
		if t := call.Args[0].Type; t.Exact() {
			return &exactSum{scale: t.Scale(), mean: call.Func == "avg"}, nil
		}
		return &floatSum{mean: call.Func == "avg"}, nil
	case "min", "max":
		if kind := call.Type.Kind(); kind != value.String {
			return newExtreme(call.Func == "max", kind == value.Float64), nil
		}
		return &argMax{greatest: call.Func == "max"}, nil
	case "min_by", "max_by":
		return &argMax{greatest: call.Func == "max_by", result: 1}, nil
	case "var_samp", "stddev_samp":
		return &variance{root: call.Func == "stddev_samp"}, nil
	case "corr":
		return &correlation{}, nil
	case "median":
		return &median{}, nil
	case "approx_count_distinct":
		return NewObjects(newCardinality), nil
	case "approx_quantile":
		return NewObjects(func() Object { return newQuantile(call.Constant.Float) }), nil
	}
	return nil, fmt.Errorf("the aggregate %q is not known", call.Func)
}

// cells is a state of type S for each group.
type cells[S any] struct {
	states []S
	extra  int // bytes that the states point to
}

func (c *cells[S]) Grow(n int) { c.states = vec.Extend(c.states, n) }

func (c *cells[S]) Reset() {
	clear(c.states)
	c.states, c.extra = c.states[:0], 0
}

func (c *cells[S]) Size() int {
	var one S
	return cap(c.states)*int(unsafe.Sizeof(one)) + c.extra
}
