package checkpoint

import (
	"encoding/binary"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// Repeat is logic that each of several jobs computes.
type Repeat struct {
	// Nodes are the IDs of all that these jobs, and no others, compute. Inputs count.
	Nodes []string
	// Jobs are positions in the list of jobs.
	Jobs []int
	// Between holds the other jobs that come after one of Jobs and before another.
	// One group of Jobs and Between would compute the nodes once, and make no cycle.
	Between []int
}

func (r Repeat) waste() int { return len(r.Nodes) * (len(r.Jobs) - 1) }

func (f *finder) acrossJobs(r *Result) []Repeat {
	classes := make([][]int, len(r.Jobs))
	computed := make([]int, f.g.Len()) // by class: a node that a job computes, which its first need not be
	for j, job := range slices.Backward(r.Jobs) {
		classes[j] = make([]int, 0, len(job.Steps))
		for _, step := range job.Steps {
			if !step.Stored {
				classes[j], computed[f.class[step.Node]] = append(classes[j], f.class[step.Node]), step.Node
			}
		}
		slices.Sort(classes[j])
		classes[j] = slices.Compact(classes[j])
	}
	jobsOf := dag.Invert(classes, f.g.Len())
	jobs := newBetween(dag.FromNames(len(r.Jobs), func(j int) (string, []string) { return r.Jobs[j].Name, r.Jobs[j].After }))
	var repeats []Repeat
	var key []byte
	index := map[string]int{}
	for class, list := range jobsOf {
		if len(list) < 2 {
			continue
		}
		key = key[:0]
		for _, j := range list {
			key = binary.AppendUvarint(key, uint64(j))
		}
		at, ok := index[string(key)]
		if !ok {
			f.meter.At(f.g.Node(computed[class]).ID)
			inside := jobs.between(list, f.meter)
			if f.meter.Stopped() {
				return nil
			}
			at, repeats = len(repeats), append(repeats, Repeat{Jobs: list, Between: inside})
			index[string(key)] = at
		}
		repeats[at].Nodes = append(repeats[at].Nodes, f.g.Node(computed[class]).ID)
	}
	f.warn(r, jobsOf)
	return byWaste(repeats)
}

// byWaste sorts keys and not the repeats themselves, which are large and many.
func byWaste(repeats []Repeat) []Repeat {
	keys := make([]int64, len(repeats))
	for i, r := range repeats {
		keys[i] = int64(-min(r.waste(), 1<<30))<<32 | int64(i)
	}
	slices.Sort(keys)
	sorted := make([]Repeat, len(repeats))
	for i, key := range keys {
		sorted[i] = repeats[uint32(key)]
	}
	return sorted
}

func (f *finder) warn(r *Result, jobsOf [][]int) {
	names := func(node int) string {
		var list []string
		for _, j := range jobsOf[f.class[node]] {
			list = append(list, r.Jobs[j].Name)
		}
		return phrase.Names(list)
	}
	for i := range f.g.Len() {
		if id := f.g.Node(i).ID; f.g.Volatile(i) && len(jobsOf[i]) > 1 {
			f.faults.Warnf("volatile-repeated", []string{id}, "put their outputs in one group, or store its result in an output that they read",
				"%q is volatile and the jobs %s each compute it, so their outputs can disagree", id, names(i))
		}
	}
	if len(f.Storage) == 0 || len(r.Jobs) == 0 {
		return
	}
	saves := map[int]bool{}
	for j, list := range r.Checkpoints {
		for _, c := range list {
			saves[f.class[r.Jobs[j].Steps[c.Step].Node]] = true
		}
	}
	for _, id := range diag.Keys(f.Storage) {
		switch i, ok := f.g.Index(id); {
		case !ok || f.Storage[id] == Never || saves[f.class[i]]:
		case len(jobsOf[f.class[i]]) > 1:
			f.faults.In("checkpoints", id).Warnf("idle-checkpoint", []string{id},
				"put those jobs' outputs in one group, or store its result in an output that they read",
				"the checkpoint on %q saves nothing: a checkpoint lasts for one job, and the jobs %s each compute it for one reader", id, names(i))
		default:
			f.faults.In("checkpoints", id).Warnf("idle-checkpoint", []string{id}, "remove the setting",
				"the checkpoint on %q saves nothing: no job reads it twice", id)
		}
	}
}

// between finds the jobs that lie on a path from one of a set to another.
type between struct {
	*dag.DAG
	depth []int
	mark  []int
	stamp int
}

func newBetween(jobs *dag.DAG) *between {
	b := &between{DAG: jobs, depth: make([]int, len(jobs.Names)), mark: make([]int, len(jobs.Names))}
	for j, parents := range jobs.Parents {
		for _, p := range parents {
			b.depth[j] = max(b.depth[j], b.depth[p]+1)
		}
	}
	return b
}

func (b *between) between(set []int, m *meter.Meter) []int {
	least, most := b.depth[set[0]], b.depth[set[0]]
	for _, j := range set {
		least, most = min(least, b.depth[j]), max(most, b.depth[j])
	}
	if most-least < 2 {
		return nil
	}
	b.stamp += 3
	member, above, both := b.stamp, b.stamp+1, b.stamp+2
	for _, j := range set {
		b.mark[j] = member
	}
	work := 0
	flood := func(edges [][]int, enters func(j int) bool, mark int) []int {
		queue := slices.Clone(set)
		for at := 0; at < len(queue); at++ {
			work += 1 + len(edges[queue[at]])
			for _, j := range edges[queue[at]] {
				if enters(j) {
					b.mark[j], queue = mark, append(queue, j)
				}
			}
		}
		return queue[len(set):]
	}
	flood(b.Parents, func(j int) bool { return b.mark[j] < member && b.depth[j] > least }, above)
	found := flood(b.Children, func(j int) bool { return b.mark[j] == above }, both)
	slices.Sort(found)
	m.Add(meter.Work, work*meter.Lookup/4)
	for _, j := range found {
		m.Add(meter.Bytes, meter.Names(b.Names[j:j+1]))
	}
	return found
}
