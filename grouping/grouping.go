// Package grouping cuts a pipeline into jobs, and puts them in order.
//
// A job is the unit of success: all its outputs are published, or none. A group of
// outputs is one job. In a batch each other output is a job of its own, named
// after it; in a stream all the others are one job, named "default". A job
// computes everything upstream of its outputs, back to inputs and to other jobs'
// outputs, which it reads from where they are stored.
package grouping

import (
	"slices"

	gonum "gonum.org/v1/gonum/graph"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// DefaultJob is the name of the job of a stream's ungrouped outputs.
const DefaultJob = "default"

// Settings say how to cut a pipeline.
type Settings struct {
	Mode graph.Mode
	// Groups lists the IDs of each group's outputs, by the group's name.
	Groups map[string][]string
	// Colors chooses some groups' colours, as "#rrggbb".
	Colors map[string]string
	// ReadOnce lists the inputs and outputs whose data cannot be read a second time.
	ReadOnce []string
}

// Job is some outputs and what computes them.
type Job struct {
	Name string
	// Color is a group's colour for pictures, as "#rrggbb". It is
	// empty for a job that is not one of the user's groups.
	Color string
	// Outputs are the IDs of what the job publishes, sorted.
	Outputs []string
	// After names the jobs whose outputs it reads, sorted.
	After []string
	// Steps has parents before their readers.
	Steps []Step
}

// Step is a node as one job computes or reads it.
type Step struct {
	// Node is a position in the graph.
	Node int
	// From holds the positions in the job's Steps of the node's parents.
	From []int
	// Stored means that the node is another job's output, which this job only reads.
	Stored bool
	// Merged holds the positions in the graph of other nodes that this step also
	// computes. Package checkpoint fills it.
	Merged []int
}

// Cut returns the jobs of g, each after the jobs whose outputs it reads. Its error
// holds a [graph.Diagnostic] for each fault.
func Cut(g *graph.Graph, s Settings) ([]Job, error) {
	c := cutter{g: g, Settings: s, owner: make([]int, g.Len()), meter: cost.Meter(g)}
	c.assign()
	c.checkPlaces()
	c.checkWrites()
	c.collectSteps()
	c.checkRereads()
	if c.meter.Stopped() {
		return nil, c.meter.Err()
	}
	c.order()
	if err := c.faults.Err(); err != nil {
		return nil, err
	}
	return c.jobs, nil
}

// Directed returns the jobs for gonum's algorithms. Edges run from a job to those
// that come after it. A gonum node's ID is the job's position, and it prints as its name.
func Directed(jobs []Job) gonum.Directed {
	return dag.FromNames(len(jobs), func(i int) (string, []string) { return jobs[i].Name, jobs[i].After }).Directed()
}

type cutter struct {
	Settings
	g      *graph.Graph
	jobs   []Job
	owner  []int   // by node: an output's job
	after  [][]int // by job
	faults diag.List
	meter  *meter.Meter
}

// assign makes a job of each group, and jobs of the outputs that are left.
func (c *cutter) assign() {
	if c.Mode != "" && c.Mode != graph.Batch && c.Mode != graph.Stream {
		c.faults.In("mode").Errorf("bad-setting", nil, suggest.Fix(string(c.Mode), "modes", []string{"batch", "stream"}),
			"the mode cannot be %q", c.Mode)
	}
	grouped, colors := make([]bool, c.g.Len()), c.colors()
	for _, name := range diag.Keys(c.Groups) {
		group := c.faults.In("groups", name)
		if name == "" || len(c.Groups[name]) == 0 {
			group.Errorf("bad-group", nil, "give it a name and at least one output, or remove it", "group %q is empty or has no name", name)
		}
		c.jobs = append(c.jobs, Job{Name: name, Color: colors[name]})
		setting := "group " + phrase.Names([]string{name})
		for k, id := range c.Groups[name] {
			switch i, ok := group.Element(k).Output(c.g, id, setting); {
			case !ok || grouped[i] && c.owner[i] == len(c.jobs)-1:
			case grouped[i]:
				group.Element(k).Errorf("bad-group", []string{id}, "keep it in one",
					"output %q is in both group %q and group %q", id, c.jobs[c.owner[i]].Name, name)
			default:
				grouped[i] = true
				c.give(i)
			}
		}
	}
	groups := len(c.jobs)
	for i := range c.g.Len() {
		n := c.g.Node(i)
		if grouped[i] || !logic.IsOutput(n.Op) {
			continue
		}
		name := n.ID
		if c.Mode == graph.Stream {
			name = DefaultJob
		}
		if _, taken := c.Groups[name]; taken {
			c.faults.In("groups", name).Errorf("bad-group", []string{n.ID}, "rename the group, or add the output to it",
				"group %q has the name of the job of output %q, which is not in it", name, n.ID)
		}
		if c.Mode != graph.Stream || len(c.jobs) == groups {
			c.jobs = append(c.jobs, Job{Name: name})
		}
		c.give(i)
	}
	if len(c.jobs) == 0 {
		c.faults.In("nodes").Errorf("no-output", nil, "add an output that reads the result",
			"the pipeline has no output, so there is nothing to build")
	}
}

// give adds an output to the newest job.
func (c *cutter) give(output int) {
	c.owner[output] = len(c.jobs) - 1
	job := &c.jobs[len(c.jobs)-1]
	job.Outputs = append(job.Outputs, c.g.Node(output).ID)
}

func (c *cutter) collectSteps() {
	c.after = make([][]int, len(c.jobs))
	seenBy, stepOf := make([]int, c.g.Len()), make([]int, c.g.Len())
	var nodes []int
	steps := cost.Steps(c.g)
	for j := range c.jobs {
		job := &c.jobs[j]
		slices.Sort(job.Outputs)
		stored := func(i int) bool { return c.owner[i] != j && logic.IsOutput(c.g.Node(i).Op) }
		nodes = nodes[:0]
		visit := func(i int) {
			if seenBy[i] != j+1 {
				seenBy[i], nodes = j+1, append(nodes, i)
			}
		}
		for _, id := range job.Outputs {
			i, _ := c.g.Index(id)
			visit(i)
		}
		edges := 0
		for at := 0; at < len(nodes); at++ {
			i := nodes[at]
			isStored := stored(i)
			if !steps.Add(job.Name, i, isStored) {
				return
			}
			if isStored {
				continue
			}
			for _, p := range c.g.Parents(i) {
				visit(p)
				edges++
			}
		}
		slices.Sort(nodes)
		job.Steps = make([]Step, len(nodes))
		from := make([]int, 0, edges)
		for s, i := range nodes {
			stepOf[i], job.Steps[s] = s, Step{Node: i, Stored: stored(i)}
			if job.Steps[s].Stored {
				c.after[j] = append(c.after[j], c.owner[i])
				continue
			}
			for _, p := range c.g.Parents(i) {
				from = append(from, stepOf[p])
			}
			if len(from) > 0 {
				job.Steps[s].From, from = slices.Clip(from), from[len(from):]
			}
		}
	}
}

func (c *cutter) order() {
	names := make([]string, len(c.jobs))
	for j := range c.jobs {
		names[j] = c.jobs[j].Name
	}
	for j := range c.jobs {
		slices.Sort(c.after[j])
		c.after[j] = slices.Compact(c.after[j])
		for _, before := range c.after[j] {
			c.jobs[j].After = append(c.jobs[j].After, names[before])
		}
		slices.Sort(c.jobs[j].After)
	}
	jobs := dag.New(names, c.after)
	order := jobs.Order()
	if len(order) < len(c.jobs) {
		for _, cycle := range jobs.Cycles() {
			c.reportCycle(cycle)
		}
		return
	}
	ordered := make([]Job, len(order))
	for to, from := range order {
		ordered[to] = c.jobs[from]
	}
	c.jobs = ordered
}
