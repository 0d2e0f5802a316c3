package plan

import (
	"math"

	"github.com/pipeplan/pipeplan/graph"
)

func scaled(e graph.Estimate, factor float64) graph.Estimate {
	const most = 1 << 62
	scale := func(n int64) int64 { return int64(math.Ceil(min(float64(n)*factor, most))) }
	return graph.Estimate{Cost: e.Cost * factor, Rows: scale(e.Rows), Bytes: scale(e.Bytes)}
}

// sizes returns each step's estimate or, if it has none and gives no more rows than its parent, the most that it can give.
func (f *federator) sizes() []graph.Estimate {
	sizes := make([]graph.Estimate, f.whole.Len())
	for i := range sizes {
		n := f.whole.Node(i)
		sizes[i] = graph.Estimate{Rows: n.Estimate.Rows, Bytes: n.Estimate.Bytes}
		if sizes[i] != (graph.Estimate{}) {
			continue
		}
		switch op := n.Op.(type) {
		case graph.Filter:
			sizes[i] = sizes[f.whole.Parents(i)[0]]
		case graph.Select, graph.Over:
			sizes[i].Rows = sizes[f.whole.Parents(i)[0]].Rows
		case graph.Sort:
			if len(op.Per) == 0 {
				sizes[i].Rows = int64(op.Limit)
			}
		case graph.Aggregate:
			if len(op.By) == 0 && op.Window == nil {
				sizes[i].Rows = 1
			}
		}
	}
	return sizes
}

// estimate returns the most that all the nodes send of a crossing. Each may have a part of every group of a roll-up.
func (f *federator) estimate(c *crossing, sizes []graph.Estimate) graph.Estimate {
	size := sizes[c.at]
	if c.Partial {
		copies := float64(f.Division.Nodes)
		if rows := sizes[f.whole.Parents(c.at)[0]].Rows; rows > 0 && size.Rows > 0 {
			copies = max(1, min(copies, float64(rows)/float64(size.Rows)))
		}
		size = scaled(size, copies)
	}
	size.Bytes = scaled(size, float64(len(c.sent()))/float64(len(c.schema))).Bytes
	return size
}

func (f *federator) gathered() graph.Estimate {
	var sizes []graph.Estimate
	for _, id := range f.Division.Inputs {
		at, _ := f.whole.Index(id)
		sizes = append(sizes, f.whole.Node(at).Estimate)
	}
	return totalSize(sizes)
}

// totalSize adds up rows and bytes. Either is unknown if that of any part is.
func totalSize(parts []graph.Estimate) graph.Estimate {
	sum := func(of func(graph.Estimate) int64) (total int64) {
		for _, part := range parts {
			if of(part) == 0 {
				return 0
			}
			total += min(of(part), math.MaxInt64-total)
		}
		return total
	}
	return graph.Estimate{
		Rows:  sum(func(e graph.Estimate) int64 { return e.Rows }),
		Bytes: sum(func(e graph.Estimate) int64 { return e.Bytes }),
	}
}
