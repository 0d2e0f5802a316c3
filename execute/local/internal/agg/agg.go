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

// Absorber is an Accumulator whose states have a fixed size, and so can be combined once for each row.
type Absorber interface {
	// Absorb adds the state of each of some groups to that of another, in the order given.
	Absorb(into, from []uint32)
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
	if create := accumulators[call.Func]; create != nil {
		return create(call), nil
	}
	return nil, fmt.Errorf("the local runner has no aggregate %s", call.Func)
}

// accumulators has each of the catalogue's aggregates.
var accumulators = map[string]func(call *expr.Aggregate) Accumulator{
	"count":       func(*expr.Aggregate) Accumulator { return &counter{} },
	"sum":         func(call *expr.Aggregate) Accumulator { return newSum(call.Args[0].Type, false) },
	"avg":         func(call *expr.Aggregate) Accumulator { return newSum(call.Args[0].Type, true) },
	"min":         func(call *expr.Aggregate) Accumulator { return newExtreme(call.Type, false) },
	"max":         func(call *expr.Aggregate) Accumulator { return newExtreme(call.Type, true) },
	"min_by":      func(*expr.Aggregate) Accumulator { return &argMax{result: 1} },
	"max_by":      func(*expr.Aggregate) Accumulator { return &argMax{greatest: true, result: 1} },
	"var_samp":    func(*expr.Aggregate) Accumulator { return &variance{} },
	"stddev_samp": func(*expr.Aggregate) Accumulator { return &variance{root: true} },
	"var_pop":     func(*expr.Aggregate) Accumulator { return &variance{population: true} },
	"stddev_pop":  func(*expr.Aggregate) Accumulator { return &variance{root: true, population: true} },
	"corr":        func(*expr.Aggregate) Accumulator { return &correlation{} },
	"median":      func(*expr.Aggregate) Accumulator { return &median{q: 0.5} },

	"quantile_cont": func(call *expr.Aggregate) Accumulator { return &median{q: call.Constant.Float} },
	"string_agg": func(call *expr.Aggregate) Accumulator {
		return NewObjects(func() Object { return &listing{separator: call.Constant.Text} })
	},
	"approx_count_distinct": func(*expr.Aggregate) Accumulator { return NewObjects(newCardinality) },
	"approx_quantile": func(call *expr.Aggregate) Accumulator {
		return NewObjects(func() Object { return newQuantile(call.Constant.Float) })
	},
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
