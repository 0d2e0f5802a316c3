// Package checkpoint finds the logic that a pipeline shares.
//
// Logic is shared when a node has several readers, or when two nodes have one
// fingerprint, equal settings and nothing volatile. Inside a job it is computed
// once, and its result is a checkpoint, which holds rows for its slower reader.
// Across jobs it is computed again in each, and is reported as a [Repeat].
package checkpoint

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Storage says where a checkpoint holds rows.
type Storage string

// The kinds of storage. The zero value is Auto.
const (
	Auto   Storage = "auto"   // in memory, and on disk when the job runs short
	Memory Storage = "memory" // only in the job's memory
	Disk   Storage = "disk"
	Never  Storage = "never" // nowhere: the node is computed again for each reader
)

// Settings are the user's choices.
type Settings struct {
	// Storage gives a node's storage, by its ID.
	Storage map[string]Storage
	// Variants tell nodes apart that have one fingerprint but other settings in
	// another pass. Nodes are merged only if their entries, by ID, are equal.
	Variants map[string]string
	// ReadOnce lists the nodes whose data cannot be read a second time.
	ReadOnce []string
}

// Checkpoint is a step whose result is kept for several readers.
type Checkpoint struct {
	Node string `json:"node"`
	// Step is a position in the job's steps.
	Step    int     `json:"step"`
	Storage Storage `json:"storage"`
	// Readers are the IDs of the steps that read it, once for each time that they do.
	Readers []string `json:"readers"`
	Reason  string   `json:"reason"`
}

// Result is what [Find] finds.
type Result struct {
	// Jobs are the given ones, with equal steps merged and Never steps repeated.
	Jobs []grouping.Job
	// Checkpoints has a list for each job.
	Checkpoints [][]Checkpoint
	// Repeats has the most wasteful first.
	Repeats  []Repeat
	Warnings []graph.Diagnostic
}

// Find shares the logic inside jobs, which are as [grouping.Cut] gave them for g,
// and leaves them unchanged. With no jobs it only checks the settings. Its error
// holds a [graph.Diagnostic] for each fault.
func Find(g *graph.Graph, jobs []grouping.Job, s Settings) (*Result, error) {
	f := finder{g: g, Settings: s, storage: make([]Storage, g.Len()), stepOf: make([]int, g.Len()), meter: cost.Meter(g)}
	f.checkSettings()
	f.classify()
	r := &Result{Jobs: slices.Clone(jobs), Checkpoints: make([][]Checkpoint, len(jobs))}
	for j := range r.Jobs {
		if f.meter.Stopped() {
			return nil, f.meter.Err()
		}
		job := &r.Jobs[j]
		job.Steps = f.merge(job.Steps)
		job.Steps = f.repeatNever(*job)
		r.Checkpoints[j] = f.checkpoints(job.Steps)
	}
	r.Repeats = f.acrossJobs(r)
	if f.meter.Stopped() {
		return nil, f.meter.Err()
	}
	if err := f.faults.Err(); err != nil {
		return nil, err
	}
	r.Warnings = f.faults.All()
	return r, nil
}

type finder struct {
	Settings
	g       *graph.Graph
	storage []Storage // by node
	class   []int     // by node: the first node with the same logic
	stepOf  []int     // scratch, by class
	faults  diag.List
	meter   *meter.Meter
}

func (f *finder) checkSettings() {
	choices := []string{string(Auto), string(Memory), string(Disk), string(Never)}
	readOnce := operator.Among(f.ReadOnce)
	for _, id := range diag.Keys(f.Storage) {
		storage, setting := f.Storage[id], f.faults.In("checkpoints", id)
		switch i, ok := setting.Node(f.g, id, "a checkpoint"); {
		case !ok || storage == "" || storage == Auto:
		case !slices.Contains(choices, string(storage)):
			setting.Errorf("bad-checkpoint", []string{id}, suggest.Fix(string(storage), "choices", choices),
				"the checkpoint of %q cannot be %q", id, storage)
		case storage == Never && (f.g.Volatile(i) || logic.IsOutput(f.g.Node(i).Op) || readOnce(id)):
			setting.Errorf("bad-checkpoint", []string{id}, "choose memory or disk, or remove the setting",
				"%q cannot be computed again for each reader: an output, a volatile step and a source that cannot be rewound run only once", id)
		default:
			f.storage[i] = storage
		}
	}
}

func (f *finder) checkpoints(steps []grouping.Step) []Checkpoint {
	reads := f.stepOf[:0]
	reads = append(reads, make([]int, len(steps))...)
	for _, step := range steps {
		for _, p := range step.From {
			reads[p]++
		}
	}
	var found []Checkpoint
	for s, step := range steps {
		count := reads[s]
		reads[s] = -1
		if count < 2 {
			continue
		}
		c := Checkpoint{Node: f.g.Node(step.Node).ID, Step: s, Storage: Auto, Readers: make([]string, 0, count), Reason: "it has several readers"}
		if f.storage[step.Node] != "" {
			c.Storage = f.storage[step.Node]
		}
		if len(step.Merged) > 0 {
			c.Reason = "several nodes have this same logic"
		}
		reads[s], found = len(found), append(found, c)
	}
	for _, step := range steps {
		for _, p := range step.From {
			if at := reads[p]; at >= 0 {
				found[at].Readers = append(found[at].Readers, f.g.Node(step.Node).ID)
			}
		}
	}
	return found
}
