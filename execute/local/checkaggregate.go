package local

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
)

// CheckAggregate tests, for the host's own tests, the laws that the runner relies on.
// Over sample rows, with a column for each argument, the result must be of the declared type, and
// not change when the rows come in another order, or when a state is marshalled and read back midway.
// If it is declared mergeable, nor when the rows are divided among states, some of them
// empty, that are merged in any order. Floats may differ in their last bits. The
// trials are always the same.
func CheckAggregate(declared graph.Function, a Aggregate, rows *column.Batch) error {
	if a.New == nil || rows == nil || rows.Len() < 2 {
		return errors.New("the check needs an aggregate, and at least two sample rows")
	}
	if !slices.EqualFunc(rows.Schema(), declared.Args, func(c graph.Column, t graph.Type) bool { return c.Type == t }) {
		return fmt.Errorf("the sample has the columns (%s), and %q takes %v", rows.Schema(), declared.Name, declared.Args)
	}
	if err := a.check(declared); err != nil {
		return err
	}
	return fault.Guard(func() error {
		t := trial{Aggregate: a, rows: rows, random: rand.New(rand.NewPCG(1, 2))}
		order := make([]int, rows.Len())
		for i := range order {
			order[i] = i
		}
		want := t.finish(t.update(a.New(), order))
		t.fail(column.NewBatch(graph.Schema{{Name: declared.Name, Type: declared.Result}}).AppendRow(want))
		for range 200 {
			t.compare("a state is marshalled and read back", t.update(t.reload(t.update(a.New(), order[:len(order)/2])), order[len(order)/2:]), want)
			t.random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
			t.compare("the rows come in another order", t.update(a.New(), order), want)
			if declared.Mergeable {
				t.compare("the rows are divided among states that are then merged", t.divide(order, 4), want)
			}
		}
		return t.err
	})
}

// trial keeps its first error.
type trial struct {
	Aggregate
	rows   *column.Batch
	random *rand.Rand
	err    error
}

func (t *trial) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *trial) update(state Accumulator, rows []int) Accumulator {
	for _, row := range rows {
		t.fail(state.Update(t.rows, row))
	}
	return state
}

func (t *trial) reload(state Accumulator) Accumulator {
	data, err := state.MarshalBinary()
	t.fail(err)
	fresh := t.New()
	t.fail(fresh.UnmarshalBinary(data))
	return fresh
}

func (t *trial) divide(rows []int, depth int) Accumulator {
	if t.random.IntN(depth+1) == 0 {
		return t.update(t.New(), rows)
	}
	cut := t.random.IntN(len(rows) + 1)
	state := t.divide(rows[:cut], depth-1)
	t.fail(state.(Merger).Merge(t.reload(t.divide(rows[cut:], depth-1))))
	return state
}

func (t *trial) finish(state Accumulator) any {
	result, err := state.Finish()
	t.fail(err)
	return result
}

func (t *trial) compare(when string, state Accumulator, want any) {
	got := t.finish(state)
	x, isFloat := got.(float64)
	if y, also := want.(float64); isFloat && also && (math.Abs(x-y) <= 1e-9*math.Abs(y) || math.IsNaN(x) && math.IsNaN(y)) {
		return
	}
	if !reflect.DeepEqual(got, want) {
		t.fail(fmt.Errorf("the result changes from %v to %v when %s", want, got, when))
	}
}
