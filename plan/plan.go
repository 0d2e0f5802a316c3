package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	gonum "gonum.org/v1/gonum/graph"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/profiles"
)

// Plan is a compiled pipeline. It survives encoding/json unchanged. It is safe to
// share, and shares memory with its graph, so treat all of it as read-only.
type Plan struct {
	// Version is that of the JSON format.
	Version int        `json:"version" doc:"required"`
	Name    string     `json:"name,omitempty"`
	Mode    graph.Mode `json:"mode"`
	// Params are the values that were bound.
	Params map[string]string `json:"params,omitempty"`
	// Jobs come after the jobs whose outputs they read.
	Jobs []Job `json:"jobs"`
	// Outputs are by ID.
	Outputs map[string]Output `json:"outputs"`
	// Repeats lists what several jobs compute, the most wasteful first.
	Repeats []Repeat `json:"repeats,omitempty"`
	// Diagnostics are the warnings.
	Diagnostics []graph.Diagnostic `json:"diagnostics"`
	// Meta is the spec's.
	Meta json.RawMessage `json:"meta,omitempty"`
}

// Job is all that an executor needs to build some outputs. It survives
// encoding/json, so a host can send it to a worker.
type Job struct {
	// Version is that of the JSON format.
	Version  int        `json:"version" doc:"required"`
	Name     string     `json:"name"`
	Pipeline string     `json:"pipeline,omitempty"`
	Mode     graph.Mode `json:"mode"`
	// Params are the values that were bound, which are recorded with what it writes.
	Params map[string]string `json:"params,omitempty"`
	// Color is set, as "#rrggbb", if the job is one of the user's groups.
	Color string `json:"color,omitempty"`
	// Outputs are the IDs of what it publishes: all of them, or none.
	Outputs []string `json:"outputs"`
	// After names the jobs whose outputs it reads.
	After []string `json:"after"`

	Profile       profiles.Profile `json:"profile"`
	ProfileReason string           `json:"profile_reason"`
	// Label is that of all that the job reads. Whatever it leaves behind must be guarded
	// by it, and its errors by [Job.ErrorLabel].
	Label markings.Label `json:"label,omitzero"`
	// Derivation holds the job's approvals to the rows that are really stored.
	Derivation markings.Derivation `json:"derivation,omitempty"`

	// Steps are its logic, parents first, for engines that distribute work themselves.
	Steps []Step `json:"steps"`
	// Functions are those of the host's that the steps call.
	Functions []graph.Function `json:"functions,omitempty"`
	// Features names what the steps use that the first release lacked, such as "function strpos". An
	// executor that does not know of one might pass over it in silence, so a build refuses any that does not claim it.
	Features []string `json:"features,omitempty"`
	// NoRewrite means that the steps are to run as they are, and package rewrite leaves them so.
	NoRewrite bool `json:"no_rewrite,omitempty"`

	Checkpoints []checkpoint.Checkpoint `json:"checkpoints"`
	Placements  []partition.Placement   `json:"placements"`
	Stages      []partition.Stage       `json:"stages"`
	// State lists what a stream job keeps in its snapshots.
	State []State `json:"state,omitempty"`
}

// Step is a node as one job computes or reads it.
type Step struct {
	// ID is the node's. Steps share one only if its checkpoint is "never".
	ID string `json:"id"`
	// Op has its parameters bound. Of the columns that it declares, only those in
	// Schema are to be computed.
	Op graph.Op `json:"op" doc:"variant"`
	// From holds positions in the job's Steps.
	From []int `json:"from,omitempty"`
	// Merged holds the IDs of other nodes with the same logic, which this step stands for.
	Merged []string `json:"merged,omitempty"`
	// For is set on a step that rewriting has added. It holds the IDs of the declared nodes whose work it does.
	For []string `json:"for,omitempty"`
	// Schema is the columns that something needs of the step. It is empty if there
	// are none, or if they are not known.
	Schema      graph.Schema      `json:"gives,omitempty"`
	Fingerprint graph.Fingerprint `json:"fingerprint"`
	// Static means that, in a stream, the step is computed only from static inputs.
	Static bool `json:"bounded,omitempty"`
	// Volatile means that it may give other rows on another run.
	Volatile bool `json:"varies,omitempty"`
	// Pinned means that the pipeline declares a checkpoint here, so no rewrite crosses the step.
	Pinned   bool           `json:"pinned,omitempty"`
	Estimate graph.Estimate `json:"estimate,omitzero"`
	// Dataset is set for an input or an output.
	Dataset *Dataset `json:"dataset,omitempty"`
	// Meta is the host's JSON, by the ID of each node that has some.
	Meta map[string]json.RawMessage `json:"meta,omitempty"`
}

// Dataset is what a step reads or writes.
type Dataset struct {
	// Stored means that the step is another job's output, to be read and not computed.
	Stored bool `json:"stored,omitempty"`
	// ReadBack means that another job reads the output that the step writes.
	ReadBack bool `json:"read_back,omitempty"`
	// Schema is all its columns, less those that a contribution omits.
	Schema graph.Schema `json:"schema,omitempty"`
	// Label is the one assumed of what is read, or the one to write.
	Label markings.Label `json:"label,omitzero"`
	// ColumnLabels are those that some of an input's columns have besides, by name.
	ColumnLabels map[string]markings.Label `json:"column_labels,omitempty"`
	// Source is its declared partitioning.
	Source partition.Source `json:"source,omitzero"`
	// OrderedBy, unless empty, is the time column in whose order a stream's output is written.
	OrderedBy string `json:"ordered_by,omitempty"`
	// Contribution, unless empty, is the ID of the federation's contribution that it is. A node and the
	// merge have the same one only if they agree on the logic, the labels, the partitions and the parameters.
	Contribution string `json:"contribution,omitempty"`
	// Incremental is set on an output that a batch job computes from incremental inputs, or upserts.
	Incremental *Incremental `json:"incremental,omitempty"`
}

// Output is what a plan says of one output.
type Output struct {
	Job    string       `json:"job"`
	URI    string       `json:"uri,omitempty"`
	Schema graph.Schema `json:"schema,omitempty"`
	// Fingerprint covers all the logic upstream, in other jobs too.
	Fingerprint graph.Fingerprint `json:"fingerprint"`

	// Seal, Label, Inherited and Removals are as in [markings.Outcome].
	Seal      string             `json:"seal"`
	Label     markings.Label     `json:"label"`
	Inherited markings.Label     `json:"inherited,omitzero"`
	Removals  []markings.Verdict `json:"removals,omitempty"`

	// Guarantee is set in a stream.
	Guarantee Guarantee `json:"guarantee,omitzero"`
}

// Guarantee says what a crash does to a stream's output, given a runner that keeps snapshots.
type Guarantee struct {
	// ExactlyOnce means that no row is lost or repeated.
	ExactlyOnce bool `json:"exactly_once"`
	// LimitedBy holds the IDs of the sources that cannot be rewound.
	LimitedBy []string `json:"limited_by,omitempty"`
	Reason    string   `json:"reason"`
}

// Repeat is logic that each of several jobs computes.
type Repeat struct {
	// Nodes are the IDs of all that just these jobs compute. Inputs count.
	Nodes []string `json:"nodes"`
	Jobs  []string `json:"jobs"`
	// Between names the jobs that would have to join them in one group, because they
	// come after one and before another. That group would compute the nodes once.
	Between []string `json:"between,omitempty"`
	// Spreads is what some of that group's outputs would newly inherit, before any removal.
	Spreads markings.Label `json:"spreads,omitzero"`
}

// Job returns the job with a name, and whether there is one.
func (p *Plan) Job(name string) (Job, bool) {
	for i := range p.Jobs {
		if p.Jobs[i].Name == name {
			return p.Jobs[i], true
		}
	}
	return Job{}, false
}

// Directed returns the jobs for gonum's algorithms. Edges run from a job to those
// that come after it. A gonum node's ID is the job's position, and it prints as its name.
func (p *Plan) Directed() gonum.Directed { return p.dag().Directed() }

func (p *Plan) dag() *dag.DAG {
	return dag.FromNames(len(p.Jobs), func(j int) (string, []string) { return p.Jobs[j].Name, p.Jobs[j].After })
}

// Compute is an amount of it.
type Compute struct {
	Clusters    int           `json:"clusters"`
	Parallelism int           `json:"parallelism"`
	Memory      profiles.Size `json:"memory,omitempty"`
}

// Reserved totals what a stream pipeline holds while it runs, since each of its
// jobs needs a cluster of its own. A batch pipeline reserves nothing.
func (p *Plan) Reserved() Compute {
	var total Compute
	for i := 0; p.Mode == graph.Stream && i < len(p.Jobs); i++ {
		total.Clusters++
		total.Parallelism += p.Jobs[i].Profile.Parallelism
		total.Memory += p.Jobs[i].Profile.Memory
	}
	return total
}

// ErrorLabel returns the job's label with those of the columns of its inputs that it does not read, since a message
// about a row of an input can quote any of that row, and the name of a file any column that its folders give.
func (j Job) ErrorLabel() markings.Label {
	labels := []markings.Label{j.Label}
	for _, step := range j.Steps {
		if step.Dataset != nil {
			labels = slices.AppendSeq(labels, maps.Values(step.Dataset.ColumnLabels))
		}
	}
	if len(labels) == 1 {
		return j.Label
	}
	return markings.Combine(labels...)
}

// IsSource reports whether the step reads a dataset: an input, or another job's output.
func (s Step) IsSource() bool { return s.Dataset != nil && len(s.From) == 0 }

// IsSink reports whether the step writes one of its job's outputs.
func (s Step) IsSink() bool { return s.Dataset != nil && len(s.From) > 0 }

// place is the step's URI, or its ID if it has none.
func (s Step) place() string { return cmp.Or(logic.URI(s.Op), s.ID) }
