package plantest

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// parsed returns an operator that a graph has accepted, or that was generated to be valid.
func parsed(op graph.Op) logic.Operator {
	p, _ := logic.Parse(op)
	return p
}

// keysOf returns, for each parent, the columns whose equal values an operator needs together.
func keysOf(op graph.Op, parents int) (keys [][]string) {
	for k := range parents {
		keys = append(keys, parsed(op).Key(k))
	}
	return keys
}

func sameSource(a, b partition.Source) bool {
	keys := slices.Equal(a.Key, b.Key)
	a.Key, b.Key = nil, nil
	return keys && reflect.DeepEqual(a, b)
}

// stages follows what is known of where rows are, from task to task.
func (j jobChecker) stages() {
	strategies := map[int]partition.Strategy{}
	for _, p := range j.job.Placements {
		j.require(strategies[p.Step] == "" && p.Reason != "", "%q needs one placement, with a reason", p.Node)
		strategies[p.Step] = p.Strategy
	}
	most := j.job.Profile.Parallelism
	for s, step := range j.job.Steps {
		forced := j.Strategies[step.ID]
		j.require(!parsed(step.Op).Stateful() || len(step.From) == 0 || strategies[s] != "" && (forced == "" || forced == strategies[s]),
			"%q has the strategy %q", step.ID, strategies[s])
		if source := j.Sources[step.ID]; j.Mode == graph.Stream && source.Partitioner != "" && partitioner.Named(source.Partitioner) == nil {
			most = max(most, source.Partitions) // Each of such a stream's partitions keeps a shard of its own.
		}
	}
	known := make([][][]fact, len(j.job.Stages))
	for i, stage := range j.job.Stages {
		j.require(stage.Shards <= most, "stage %d has %d shards", i+1, stage.Shards)
		for _, task := range stage.Tasks {
			step, in := j.job.Steps[task.Step], make([][]fact, len(task.From))
			for k, link := range task.From {
				in[k] = j.cross(task, k, stage.Shards, known[link.Stage][link.Task])
			}
			if step.IsSource() {
				known[i] = append(known[i], j.declared(task, stage.Shards))
				continue
			}
			j.strategy(task, strategies[task.Step], stage.Shards)
			if stage.Shards > 1 {
				j.require(j.together(task, in), "the rows that %q needs together may be on different shards", step.ID)
			}
			known[i] = append(known[i], through(step.Op, in))
		}
	}
}

// declared checks a source's assignment, and returns what its declared key says.
func (j jobChecker) declared(task partition.Task, shards int) []fact {
	step := j.job.Steps[task.Step]
	source := j.Sources[step.ID]
	var want []partition.Range
	if all := (partition.Range{End: source.Partitions}); source.Take != nil {
		want = deal(deal(all, source.Take.Of)[source.Take.Shard], shards)
	} else if source.Partitions > 0 {
		want = deal(all, shards)
	}
	empty := slices.ContainsFunc(want, func(r partition.Range) bool { return r.First == r.End })
	j.require(slices.Equal(task.Assignment, want) && !empty, "%q has the assignment %v on %d shards", step.ID, task.Assignment, shards)
	if len(source.Key) == 0 {
		return nil
	}
	return []fact{{fmt.Sprint(source.Partitioner, source.Partitions, want, j.types(step, source.Key)), source.Key, task.CheckKey}}
}

// deal counts out partitions to n takers like cards, and then gives each that many in a row.
func deal(r partition.Range, n int) []partition.Range {
	counts, ranges := make([]int, n), make([]partition.Range, n)
	for p := range r.End - r.First {
		counts[p%n]++
	}
	for i, count := range counts {
		ranges[i] = partition.Range{First: r.First, End: r.First + count}
		r.First += count
	}
	return ranges
}

func (j jobChecker) types(step plan.Step, names []string) (types []graph.Type) {
	for _, c := range logic.Pick(j.schema(step), names) {
		types = append(types, c.Type)
	}
	return types
}

// cross checks a task's k'th link, and returns what is known of the rows that come over it.
func (j jobChecker) cross(task partition.Task, k, shards int, sent []fact) []fact {
	step, link := j.job.Steps[task.Step], task.From[k]
	from := j.job.Stages[link.Stage]
	sender := from.Tasks[link.Task]
	switch {
	case task.Part == partition.MergePart:
		j.require(sender.Step == task.Step && sender.Part == partition.PartialPart, "the merge of %q does not read its partial", step.ID)
	case task.Part == "" && step.IsSink() && step.Dataset.OrderedBy != "":
		j.require(sender.Step == task.Step && sender.Part == partition.OrderPart && shards == 1, "%q is not written in order", step.ID)
	default:
		j.require(sender.Step == step.From[k] && (sender.Part == "" || sender.Part == partition.MergePart), "a task of %q reads the wrong one", step.ID)
	}
	if link.Exchange == nil {
		return sent
	}
	switch join, isJoin := step.Op.(graph.Join); link.Exchange.Route {
	case partition.Straight:
		j.require(from.Shards <= shards, "%q has no shard for some of its rows", step.ID)
		return sent
	case partition.ByKey:
		return []fact{{fmt.Sprint("hash", shards, j.types(j.job.Steps[step.From[k]], link.Exchange.Key)), link.Exchange.Key, true}}
	case partition.ToAll:
		j.require(isJoin && k == 1 && !keepsRight(join.Type) && (j.Mode != graph.Stream || j.bounded(step.From[k])),
			"%q cannot broadcast", step.ID)
	default:
		j.require(link.Exchange.Route == partition.ToOne && shards == 1, "%q gathers on %d shards", step.ID, shards)
	}
	return nil
}

// bounded reports whether step s is computed only from static inputs.
func (j jobChecker) bounded(s int) bool {
	static := make([]bool, s+1)
	for i, step := range j.job.Steps[:s+1] {
		input, _ := step.Op.(graph.Input)
		static[i] = input.Static || len(step.From) > 0 && !slices.ContainsFunc(step.From, func(p int) bool { return !static[p] })
	}
	return static[s]
}

// strategy checks that a task is what its placement says.
func (j jobChecker) strategy(task partition.Task, strategy partition.Strategy, shards int) {
	step := j.job.Steps[task.Step]
	if !parsed(step.Op).Stateful() {
		return
	}
	j.require((strategy == partition.Rollup) == (task.Part != "") && (strategy != partition.Rollup || j.mergeable(step)), "%q is wrongly rolled up, or not", step.ID)
	for k, link := range task.From {
		want := partition.Straight
		switch {
		case strategy == partition.Shuffle, task.Part == partition.MergePart && len(keysOf(step.Op, 1)[0]) > 0:
			want = partition.ByKey
		case strategy == partition.Gather, task.Part == partition.MergePart:
			want = partition.ToOne
		case strategy == partition.Broadcast && k == 1:
			want = partition.ToAll
		}
		j.require(route(link) == want, "%q is %s on %d shards, yet its rows come %s", step.ID, strategy, shards, route(link))
	}
}

func route(link partition.Link) partition.Route {
	if link.Exchange == nil {
		return partition.Straight
	}
	return link.Exchange.Route
}

func (j jobChecker) mergeable(step plan.Step) bool {
	switch op := step.Op.(type) {
	case graph.Sort:
		return op.Limit > 0
	case graph.Aggregate:
		scope := logic.Scope(j.schema(j.job.Steps[step.From[0]]), j.g.Functions())
		wanted := func(name string) bool { return j.schema(step) == nil || step.Schema.Index(name) >= 0 }
		calls, err := parsed(op).Parsed().Calls(scope, logic.TakesStates(op), wanted)
		return err == nil && !slices.ContainsFunc(calls, func(c operator.Call) bool { return !c.Mergeable })
	}
	return false
}

// together reports whether a task on several shards sees all the rows that it needs at once.
func (j jobChecker) together(task partition.Task, in [][]fact) bool {
	op := j.job.Steps[task.Step].Op
	if !parsed(op).Stateful() || task.Part == partition.PartialPart {
		return true
	}
	if len(in) == 0 {
		return false
	}
	keys, shuffled := keysOf(op, len(in)), true
	for k, link := range task.From {
		if route(link) == partition.ToAll {
			return true
		}
		shuffled = shuffled && route(link) == partition.ByKey && len(keys[k]) > 0 && slices.Equal(link.Exchange.Key, keys[k])
	}
	return shuffled || slices.ContainsFunc(paired(in, keys), func(f fact) bool { return f.checked })
}
