package op

import (
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

// grouper is what all aggregates share. A group leaves as a batch of its window's
// start and end, if it has one, its keys, and then its states or its results.
type grouper struct {
	Env
	part  partition.Part
	calls *calls
	by    *vec.Projection // the keys, from rows
	dense *vec.Projection // all of a batch of states
	lead  int             // the columns before the keys

	states  *vec.Batch
	results *vec.Batch
	given   *vec.Projection // from results
	lifted  []*vec.Batch    // the live states during a compaction, and then memory for the next
}

// NewAggregate returns one part of an aggregate. Rows is the schema of the step's
// parent, and final that of the step, which a part alone may not see.
func NewAggregate(e Env, declared graph.Aggregate, part partition.Part, rows, final graph.Schema) (_ Operator, err error) {
	if part != partition.MergePart {
		rows = e.In[0]
	}
	g := &grouper{Env: e, part: part}
	var whole graph.Schema
	if g.calls, whole, err = newCalls(e, declared, rows, final); err != nil {
		return nil, err
	}
	if part != partition.MergePart {
		g.In = []graph.Schema{g.calls.rows}
	}
	if g.by, err = vec.Pick(rows, declared.By); err != nil {
		return nil, err
	}
	if declared.Window != nil {
		g.lead = 2
	}
	results := append(graph.Schema{}, whole[:g.lead+len(declared.By)]...)
	for _, c := range final {
		if results.Index(c.Name) < 0 {
			results = append(results, c)
		}
	}
	g.states, g.results = vec.NewBatch(whole), vec.NewBatch(results)
	if g.dense, err = vec.Project(whole, whole); err != nil {
		return nil, err
	}
	if g.given, err = vec.Project(results, final); err != nil {
		return nil, err
	}
	if !e.Stream {
		return newHashAggregate(g, declared)
	}
	return g.newAggregation(declared)
}

// aggregation is an aggregate in memory.
type aggregation interface {
	Operator
	Receiver
	Stateful
	Flusher
}

// newAggregation returns one with no groups. A grouper serves one at a time.
func (g *grouper) newAggregation(declared graph.Aggregate) (aggregation, error) {
	switch {
	case declared.Window == nil:
		read, err := vec.Project(g.In[0], g.In[0])
		return &totals{grouper: g, read: read, table: keys.NewTable(keys.Types(g.by.Schema))}, err
	case declared.Window.Gap > 0:
		return newSessions(g, declared), nil
	}
	return newWindows(g, declared)
}

// port returns the way in to an aggregate that has this grouper.
func (g *grouper) port(a Receiver) Receiver {
	if g.part == partition.MergePart {
		return a
	}
	return g.calls.texts.before(a, g.BatchBytes)
}

// keysAndStates splits the columns of a batch of states or results.
func (g *grouper) keysAndStates(b *vec.Batch) (keyCols, rest []*vec.Vector) {
	return b.Cols[g.lead:][:len(g.by.Schema)], b.Cols[g.lead+len(g.by.Schema):]
}

// describe appends the windows and keys of some groups to a batch.
type describe func(b *vec.Batch, groups []uint32) error

// export returns the states of some groups.
func (g *grouper) export(groups []uint32, lead describe) (*vec.Batch, error) {
	g.states.Reset()
	g.states.N = len(groups)
	if err := lead(g.states, groups); err != nil {
		return nil, err
	}
	_, states := g.keysAndStates(g.states)
	return g.states, g.calls.export(groups, states)
}

// exportTo passes the states of some groups to emit, in batches.
func (g *grouper) exportTo(emit func(*vec.Batch) error, groups []uint32, lead describe) error {
	e := g.Env
	if !g.calls.plain { // A state may be as large as all its group's values.
		e.BatchRows = min(max(e.BatchBytes/(g.calls.size()/max(g.calls.groups, 1)+1), 1), e.BatchRows)
	}
	return e.inBatches(groups, func(some []uint32) error {
		b, err := g.export(some, lead)
		if err != nil {
			return err
		}
		return emit(b)
	})
}

// give sends on some of n groups: their states from a partial part, and otherwise their results.
func (g *grouper) give(n int, groups []uint32, lead describe) error {
	if g.part == partition.PartialPart {
		return g.exportTo(g.Next.Push, groups, lead)
	}
	return g.inBatches(groups, func(some []uint32) error {
		g.results.Reset()
		g.results.N = len(some)
		if err := lead(g.results, some); err != nil {
			return err
		}
		_, out := g.keysAndStates(g.results)
		if err := g.calls.finish(n, some, out); err != nil {
			return err
		}
		return g.Next.Push(g.given.View(g.results))
	})
}

// compact frees the groups that are not live, by taking the live ones out and putting them back.
func (g *grouper) compact(live []uint32, lead describe, reset func(), restore func(*vec.Batch) error) error {
	n := 0
	err := g.exportTo(func(b *vec.Batch) error {
		if n == len(g.lifted) {
			g.lifted = append(g.lifted, vec.NewBatch(b.Schema))
		}
		g.lifted[n], g.states, n = b, g.lifted[n], n+1
		return nil
	}, live, lead)
	reset()
	for i := 0; err == nil && i < n; i++ {
		err = restore(g.lifted[i])
	}
	return err
}

func (g *grouper) Tables() int { return 1 }

// StateSchema is that of the states that cross in a roll-up.
func (g *grouper) StateSchema(int) graph.Schema { return g.states.Schema }
