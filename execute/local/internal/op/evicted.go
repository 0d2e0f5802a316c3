package op

import (
	"errors"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/agg"
	"github.com/pipeplan/pipeplan/graph"
)

// evicted holds the values of the distinct counts and medians of one group that is too large for memory. It sorts them.
type evicted struct {
	Env
	sorts []*externalSort // by call, or nil
}

// take moves out the values that the calls hold now.
func (v *evicted) take(c *calls) error {
	if c.groups > 1 {
		return errors.New("two keys had one hash, which is all but impossible; run the job again")
	}
	before := c.size()
	for i, call := range c.list {
		holistic := agg.AsHolistic(call.Accumulator)
		if holistic == nil {
			continue
		}
		if err := holistic.Evict(v.BatchRows, func(values *vec.Vector) error { return v.add(i, holistic, values) }); err != nil {
			return err
		}
	}
	held := v.Memory.Held() - before + c.size()
	v.Memory.Release()
	return v.Memory.Hold(held)
}

func (v *evicted) add(i int, holistic agg.Holistic, values *vec.Vector) (err error) {
	if v.sorts[i] == nil {
		schema := graph.Schema{{Name: "value", Type: graph.Type(values.Type)}}
		reduce := rowsOnly(func(sorted *vec.Batch) error { return holistic.Reduce(sorted.Cols[0]) })
		if v.sorts[i], err = newExternalSort(v.Env, schema, nil, reduce); err != nil {
			return err
		}
	}
	return v.sorts[i].Push(&vec.Batch{Cols: []*vec.Vector{values}, N: values.Len()})
}

// reduce leaves the calls ready to finish.
func (v *evicted) reduce(c *calls) error {
	if err := v.take(c); err != nil {
		return err
	}
	for _, sort := range v.sorts {
		if sort == nil {
			continue
		}
		if err := sort.Advance(Watermarks{End: true}); err != nil {
			return err
		}
	}
	return nil
}
