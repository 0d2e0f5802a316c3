package logic

import "github.com/pipeplan/pipeplan/graph"

// Contribution returns that of an input or an output, or nil.
func Contribution(op graph.Op) *graph.Contribution {
	switch op := op.(type) {
	case graph.Input:
		return op.Contribution
	case graph.Output:
		return op.Contribution
	}
	return nil
}

// Stored returns those of a dataset's columns that are really there: all but what a contribution omits.
func Stored(op graph.Op, declared graph.Schema) graph.Schema {
	c := Contribution(op)
	if c == nil || c.Omits == nil {
		return declared
	}
	return Without(declared, c.Omits)
}
