package plantest

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	gonum "gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/traverse"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

type jobChecker struct {
	*checker
	job plan.Job
}

func (j jobChecker) require(ok bool, format string, args ...any) bool {
	return j.checker.require(ok, "job %q: "+format, append([]any{j.job.Name}, args...)...)
}

func ids(step plan.Step) []string { return append([]string{step.ID}, step.Merged...) }

func (j jobChecker) stored(id string) bool { return j.owner[id] != "" && j.owner[id] != j.job.Name }

// upstream returns the IDs of the nodes that the job should compute or read.
func (j jobChecker) upstream() (nodes []string) {
	reads := simple.NewDirectedGraph()
	for i := range j.g.Len() {
		for _, p := range j.g.Parents(i) {
			if !j.stored(j.g.Node(i).ID) {
				reads.SetEdge(reads.NewEdge(simple.Node(i), simple.Node(p)))
			}
		}
	}
	walk := traverse.BreadthFirst{Visit: func(n gonum.Node) { nodes = append(nodes, j.g.Node(int(n.ID())).ID) }}
	for _, id := range j.job.Outputs {
		i, _ := j.g.Index(id)
		walk.Walk(reads, simple.Node(i), nil)
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// steps reports whether the job's steps are the graph's.
func (j jobChecker) steps() bool {
	faults := len(j.faults)
	have, after := map[string]bool{}, map[string]bool{}
	for _, step := range j.job.Steps {
		for _, id := range ids(step) {
			j.require(!have[id] || j.Checkpoints[id] == checkpoint.Never, "%q is computed twice", id)
			have[id] = true
		}
	}
	if got, want := slices.Sorted(maps.Keys(have)), j.upstream(); !j.require(slices.Equal(got, want), "it has the steps %q, and needs %q", got, want) {
		return false
	}
	for _, step := range j.job.Steps {
		for _, id := range ids(step) {
			i, _ := j.g.Index(id)
			n, parents := j.g.Node(i), j.g.Node(i).From
			if j.stored(id) {
				after[j.owner[id]], parents = true, nil
			}
			j.require(step.Fingerprint == j.g.Fingerprint(i) && (id != step.ID || sameOp(step.Op, n.Op)), "step %q is not the logic of %q", step.ID, id)
			j.require(slices.EqualFunc(step.From, parents, func(p int, id string) bool { return slices.Contains(ids(j.job.Steps[p]), id) }),
				"step %q does not read %q", id, parents)
			stored := logic.Stored(n.Op, j.g.Schema(i))
			j.require(step.Dataset == nil || slices.Equal(step.Dataset.Schema, stored) && sameSource(step.Dataset.Source, j.Sources[id]),
				"the dataset of %q is not as declared", id)
		}
	}
	j.require(slices.Equal(j.job.After, slices.Sorted(maps.Keys(after))), "it runs after %q, which are not the jobs that it reads", j.job.After)
	return len(j.faults) == faults
}

// sameOp compares operators as a job's JSON has them, which is all that an executor may see.
func sameOp(a, b graph.Op) bool {
	x, errX := plan.Step{Op: a}.MarshalJSON()
	y, errY := plan.Step{Op: b}.MarshalJSON()
	return errX == nil && errY == nil && slices.Equal(x, y)
}

func (j jobChecker) profile() {
	name := cmp.Or(j.Profiles.Groups[j.job.Name], j.Profiles.Default, "small")
	parallelism := 1 << max(slices.Index([]string{"xsmall", "small", "medium", "large", "xlarge"}, name), 0)
	if defined, ok := j.Profiles.Define[name]; ok {
		parallelism = cmp.Or(defined.Parallelism, 2)
	}
	got := j.job.Profile
	j.require(got.Name == name && got.Parallelism == parallelism, "it has the profile %q of %d, and should have %q of %d", got.Name, got.Parallelism, name, parallelism)
}

func (j jobChecker) storage(id string) checkpoint.Storage {
	return cmp.Or(j.Checkpoints[id], checkpoint.Auto)
}

// mayShare reports whether two nodes with the same logic and parents are to be one step.
func (j jobChecker) mayShare(a, b string) bool {
	i, _ := j.g.Index(a)
	_, declaredA := j.Sources[a]
	_, declaredB := j.Sources[b]
	return !j.g.Volatile(i) && j.owner[a] == "" && j.storage(a) != checkpoint.Never && j.storage(a) == j.storage(b) &&
		j.Strategies[a] == j.Strategies[b] && declaredA == declaredB && reflect.DeepEqual(j.Sources[a], j.Sources[b])
}

func (j jobChecker) sharing() {
	readers, kept := make([]int, len(j.job.Steps)), map[int]checkpoint.Storage{}
	for s, step := range j.job.Steps {
		for _, p := range step.From {
			readers[p]++
		}
		for _, twin := range step.Merged {
			j.require(j.mayShare(step.ID, twin), "%q and %q must not be one step", step.ID, twin)
		}
		for _, other := range j.job.Steps[:s] {
			equal := other.Fingerprint == step.Fingerprint && slices.Equal(other.From, step.From)
			j.require(!equal || !j.mayShare(other.ID, step.ID), "%q and %q should be one step", other.ID, step.ID)
		}
	}
	for _, c := range j.job.Checkpoints {
		kept[c.Step] = c.Storage
	}
	for s, step := range j.job.Steps {
		var want checkpoint.Storage
		if readers[s] > 1 {
			want = j.storage(step.ID)
		}
		j.require(kept[s] == want && want != checkpoint.Never, "%q has %d readers and the checkpoint %q", step.ID, readers[s], kept[s])
	}
}

// columns checks that each step gives what its readers need, and that only a source gives more.
func (j jobChecker) columns() {
	needed := make([][]string, len(j.job.Steps))
	for s, step := range slices.Backward(j.job.Steps) {
		all := j.schema(step)
		op := parsed(step.Op)
		if op.GivesAll() && !step.IsSource() {
			needed[s] = all.Names()
		}
		want, got := among(all.Names(), needed[s]), step.Schema.Names()
		j.require(slices.Equal(got, want) || step.IsSource() && len(without(want, got)) == 0, "%q gives %q, and its readers need %q", step.ID, got, want)
		j.require(slices.Equal(step.Schema, logic.Pick(all, got)), "%q gives columns that it does not have", step.ID)
		for k, p := range step.From {
			parent := j.schema(j.job.Steps[p])
			if all != nil {
				parent = logic.Needs(op, k, parent, logic.Pick(all, want))
			}
			needed[p] = append(needed[p], parent.Names()...)
		}
	}
}

func (j jobChecker) schema(step plan.Step) graph.Schema {
	i, _ := j.g.Index(step.ID)
	return j.g.Schema(i)
}
