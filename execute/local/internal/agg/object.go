package agg

import "github.com/pipeplan/pipeplan/execute/internal/ground/vec"

// Object is one group's state, for a function that keeps each on its own.
type Object interface {
	// Update takes one row, and returns about how many bytes the state grew by.
	Update(args []*vec.Vector, row int) (grown int, err error)
	Export(dst []byte) ([]byte, error)
	Merge(state []byte) error
	Finish(out *vec.Vector) error
}

type objects struct {
	cells[Object]
	create func() Object
}

// NewObjects returns an Accumulator whose state is an Object for each group.
func NewObjects(create func() Object) Accumulator { return &objects{create: create} }

func (o *objects) at(g uint32) Object {
	const overhead = 128
	if o.states[g] == nil {
		o.states[g], o.extra = o.create(), o.extra+overhead
	}
	return o.states[g]
}

func (o *objects) Update(groups []uint32, args []*vec.Vector) error {
	for i, g := range groups {
		grown, err := o.at(g).Update(args, i)
		o.extra += grown
		if err != nil {
			return err
		}
	}
	return nil
}

func (o *objects) Export(groups []uint32, state []*vec.Vector) (err error) {
	for _, g := range groups {
		if state[0].Bytes, err = o.at(g).Export(state[0].Bytes); err != nil {
			return err
		}
		state[0].EndText()
	}
	return nil
}

func (o *objects) Merge(groups []uint32, state []*vec.Vector) error {
	for i, g := range groups {
		if o.states[g] == nil {
			o.extra += len(state[0].Text(i))
		}
		if err := o.at(g).Merge(state[0].Text(i)); err != nil {
			return err
		}
	}
	return nil
}

func (o *objects) Finish(groups []uint32, out *vec.Vector) error {
	for _, g := range groups {
		if err := o.at(g).Finish(out); err != nil {
			return err
		}
	}
	return nil
}
