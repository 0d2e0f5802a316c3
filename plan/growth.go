package plan

import (
	"cmp"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// growth is what becomes of a step's rows when the incremental inputs gain some.
type growth int

const (
	fixed    growth = iota // nothing, since none is upstream
	growing                // it gains what the new rows alone give
	merged                 // any may change, and all follow from saved states
	needsAll               // any may change, and only all the input's rows tell how
)

type stepGrowth struct {
	growth growth
	// saved means that the step's own state is kept.
	saved bool
	// cause is the step that made it merged or needsAll, and why says how.
	cause int
	why   string
	// plain is a fixed step whose rows are among those of a growing one, or -1.
	plain int
	// logic is a hash of the steps that it is computed by, back to the job's sources.
	logic string
}

// growthTrace follows growth through one job.
type growthTrace struct {
	*compiler
	j      int
	job    grouping.Job
	layout partition.Layout
	steps  []stepGrowth
}

func (c *compiler) traceGrowth(j int) *growthTrace {
	t := &growthTrace{compiler: c, j: j, job: c.jobs[j], layout: c.cut.Layouts[j]}
	for s, step := range t.job.Steps {
		at := t.growthOf(s)
		facts := []any{graph.Operators().Text(c.g, step.Node), c.Sources[t.node(s).ID]}
		if step.Stored { // What else it was computed by shows in its files.
			facts = append(facts, c.g.Schema(step.Node))
		}
		for _, p := range step.From {
			facts = append(facts, t.steps[p].logic)
		}
		at.logic = hashOf(facts...)
		t.steps = append(t.steps, at)
	}
	return t
}

func (t *growthTrace) node(s int) graph.Node { return t.g.Node(t.job.Steps[s].Node) }
func (t *growthTrace) parents(s int) []int   { return t.job.Steps[s].From }
func (t *growthTrace) isSource(s int) bool   { return len(t.parents(s)) == 0 }

func (t *growthTrace) isDeclaredIncremental(s int) bool {
	input, _ := t.node(s).Op.(graph.Input)
	return input.Incremental
}

// ids returns, sorted, those of some steps that pass a test.
func (t *growthTrace) ids(steps []int, test func(s int) bool) (ids []string) {
	for _, s := range steps {
		if test(s) {
			ids = append(ids, t.node(s).ID)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

// growthOf works out that of a step from its parents'.
func (t *growthTrace) growthOf(s int) stepGrowth {
	step := t.job.Steps[s]
	if t.isDeclaredIncremental(s) || step.Stored && t.gainsParts(step.Node) {
		return stepGrowth{growth: growing, plain: -1}
	}
	first := map[growth]int{} // parent of each kind
	plain := -1
	for _, p := range slices.Backward(step.From) {
		first[t.steps[p].growth] = p
		plain = max(plain, t.steps[p].plain)
	}
	like := func(p int) stepGrowth {
		return stepGrowth{growth: t.steps[p].growth, cause: t.steps[p].cause, why: t.steps[p].why, plain: -1}
	}
	switch {
	case hasKey(first, needsAll):
		return like(first[needsAll])
	case hasKey(first, merged) && hasKey(first, growing):
		return stepGrowth{growth: needsAll, cause: s, why: "it reads both the rows and what is computed from them all", plain: -1}
	case hasKey(first, merged):
		return like(first[merged])
	case !hasKey(first, growing):
		return stepGrowth{growth: fixed, plain: -1}
	case logic.Of(t.g, step.Node).Stateful():
		return t.statefulGrowth(s, plain)
	case hasKey(first, fixed):
		plain = first[fixed]
	}
	return stepGrowth{growth: growing, plain: plain}
}

// statefulGrowth asks of a step what a shard would: builds are to time what shards are to space. A step that may broadcast
// its fixed side is right on any part of the other's rows, and one that may be rolled up has states that merge.
func (t *growthTrace) statefulGrowth(s, plain int) stepGrowth {
	node := t.job.Steps[s].Node
	at := logic.Step{Out: t.layout.Steps[s].Schema, Unknown: t.g.Schema(node) == nil}
	for _, p := range t.parents(s) {
		at.In = append(at.In, t.g.Schema(t.job.Steps[p].Node))
		at.Ends = append(at.Ends, t.steps[p].growth == fixed)
	}
	at.Scope = logic.Scope(at.In[0], t.g.Calls(node))
	allowed := logic.Of(t.g, node).Strategies(at)
	aggregate, _ := t.node(s).Op.(graph.Aggregate)
	_, isJoin := t.node(s).Op.(graph.Join)
	why := cmp.Or(allowed.Rollup.Why, "its state cannot be saved and merged")
	switch {
	case allowed.Broadcast.Safe || allowed.FirstIsTable:
		return stepGrowth{growth: growing, plain: plain}
	case isJoin:
		why = "a new row may change what old ones give"
	case aggregate.Phase != "":
		why = "it is a phase of an aggregate already"
	case allowed.Rollup.Safe:
		return stepGrowth{growth: merged, saved: true, cause: s, plain: -1}
	}
	return stepGrowth{growth: needsAll, cause: s, why: why, plain: -1}
}
