package partition

import (
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Layout is how one job runs on shards.
type Layout struct {
	// Steps has an entry for each of the job's steps.
	Steps []Step
	// Placements has an entry for each stateful step.
	Placements []Placement
	// Stages come after those whose rows they receive.
	Stages []Stage
}

// Step is what this pass learns of a step.
type Step struct {
	// Schema holds only the columns that something needs. It is nil if there are
	// none, or if they are not known.
	Schema graph.Schema
	// Static means that, in a stream, it is computed only from static inputs.
	Static bool
	// OrderedBy, unless empty, is the time column in whose order a stream's output
	// is written, because another job reads it by time.
	OrderedBy string
}

// Placement is a stateful step's strategy.
type Placement struct {
	Node string `json:"node"`
	// Step is a position in the job's steps.
	Step     int      `json:"step"`
	Strategy Strategy `json:"strategy"`
	Reason   string   `json:"reason"`
	// Spread, unless nil, is what keeps each of the step's keys on one shard.
	Spread *Spread `json:"spread,omitempty"`
	// BuildLeft means that a join makes its table of the left side, and looks the right up in it. Only a rewritten
	// job has it. With Broadcast it is then the left that every shard gets, and of the left rows that the join gives
	// alone, as matched or unmatched, the shards must between them give each once, having all seen their right rows.
	BuildLeft bool `json:"build_left,omitempty"`
}

// Spread says which shard has a row.
type Spread struct {
	// Keys lists, for each of the step's parents, the columns that decide it.
	Keys [][]string `json:"keys"`
	// Partitioner is the declared one, or "" for the runner's own hash in a shuffle.
	Partitioner string `json:"partitioner,omitempty"`
	// Partitions is the declared count, and Assignment gives each shard's share of them.
	Partitions int     `json:"partitions,omitempty"`
	Assignment []Range `json:"assignment,omitempty"`
	// Sources are the IDs of the nodes whose declared keys this rests on.
	Sources []string `json:"sources,omitempty"`
}

// Stage is work that runs on each of some identical shards, with nothing crossing between them.
type Stage struct {
	Shards int `json:"shards"`
	// Tasks come after those that they read.
	Tasks []Task `json:"tasks"`
}

// Task is a step, or a part of one, in a stage.
type Task struct {
	Node string `json:"node"`
	// Step is a position in the job's steps.
	Step int  `json:"step"`
	Part Part `json:"part,omitempty"`
	// From has a link for each parent.
	From []Link `json:"from,omitempty"`
	// Assignment gives each shard's partitions, for a source that declares them.
	// The shards of any other source share its data as they like.
	Assignment []Range `json:"assignment,omitempty"`
	// CheckKey means that the plan rests on this source's declared key.
	CheckKey bool `json:"check_key,omitempty"`
}

// Part says which part of its step a [Task] is. The zero value is the whole.
type Part string

// The parts.
const (
	PartialPart Part = "partial" // each shard's share of a roll-up
	MergePart   Part = "merge"   // the rest of it
	OrderPart   Part = "order"   // the sort that comes before an output with OrderedBy
)

// Link is where a task's rows come from: a task in a stage, by their positions.
type Link struct {
	Stage int `json:"stage"`
	Task  int `json:"task"`
	// Exchange is nil if that is the same stage.
	Exchange *Exchange `json:"exchange,omitempty"`
}

// Exchange moves rows or states between stages.
type Exchange struct {
	Route Route `json:"route"`
	// Key lists the columns that ByKey hashes.
	Key []string `json:"key,omitempty"`
	// Schema is what crosses.
	Schema graph.Schema `json:"schema,omitempty"`
}

// Route says which shards an [Exchange] sends a row to.
type Route string

// The routes.
const (
	Straight Route = "straight" // the one with the sender's number
	ByKey    Route = "by-key"   // the one that its key hashes to
	ToOne    Route = "to-one"   // the only one
	ToAll    Route = "to-all"   // each of them
)

// Result is what [Cut] makes.
type Result struct {
	// Layouts has one for each job.
	Layouts  []Layout
	Warnings []graph.Diagnostic
}

// Cut lays out jobs, which are as [grouping.Cut] or package checkpoint gave them for
// g. The j'th job has at most parallelism[j] shards in a stage. With no jobs it only
// checks the settings. Its error holds a [graph.Diagnostic] for each fault.
func Cut(g *graph.Graph, jobs []grouping.Job, parallelism []int, s Settings) (*Result, error) {
	c := &cutter{Settings: s, g: g, stream: s.Mode == graph.Stream, stored: map[int]duplication{}, declared: map[string][]int{}}
	c.meter = cost.Meter(g)
	s.check(g, &c.faults)
	if c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	if len(parallelism) != len(jobs) {
		c.faults.Errorf("bad-setting", nil, "give one for each job", "there are %d jobs and %d values of parallelism", len(jobs), len(parallelism))
	}
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	if c.stream {
		c.time = analyseTime(g, jobs, &c.faults)
	}
	r := &Result{Layouts: make([]Layout, len(jobs))}
	for j := 0; j < len(jobs) && !c.meter.Stopped(); j++ {
		r.Layouts[j] = c.layOut(jobs[j], max(parallelism[j], 1))
	}
	if c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	r.Warnings = c.faults.All()
	return r, nil
}

// cutter lays out one job after another, and reuses its scratch space.
type cutter struct {
	Settings
	g      *graph.Graph
	stream bool
	time   timing
	stored map[int]duplication // by output
	faults diag.List
	meter  *meter.Meter

	job         grouping.Job
	parallelism int
	layout      Layout
	reads       [][]graph.Schema // by step and parent: the columns that it needs
	spreads     []spread         // by step
	last        []int            // by step: the task that gives its rows
	tasks       []Task           // a Link's Task is a position here, until stages are made
	shards      []int            // by task
	declared    map[string][]int // by ID: the tasks of a source that declares its partitions
}

func (c *cutter) layOut(job grouping.Job, parallelism int) Layout {
	c.job, c.parallelism, c.layout = job, parallelism, Layout{Steps: make([]Step, len(job.Steps))}
	c.spreads, c.last, c.tasks, c.shards = c.spreads[:0], c.last[:0], c.tasks[:0], c.shards[:0]
	clear(c.declared)
	for s := 0; c.stream && s < len(job.Steps); s++ {
		node := job.Steps[s].Node
		c.layout.Steps[s].Static, c.layout.Steps[s].OrderedBy = c.time.static[node], c.time.order[node]
	}
	c.prune()
	if c.meter.Stopped() {
		return Layout{}
	}
	for s := range job.Steps {
		tasks, placements, faults := len(c.tasks), len(c.layout.Placements), len(c.faults.All())
		c.meter.At(c.node(s).ID)
		c.spreads = append(c.spreads, c.place(s))
		if !c.countPlaced(tasks, placements, faults) {
			return Layout{}
		}
		c.last = append(c.last, len(c.tasks)-1)
	}
	c.layout.Stages = c.stages()
	return c.layout
}

func (c *cutter) node(s int) graph.Node { return c.g.Node(c.job.Steps[s].Node) }

func (c *cutter) operator(s int) logic.Operator { return logic.Of(c.g, c.job.Steps[s].Node) }
