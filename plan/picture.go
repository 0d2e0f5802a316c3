package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/rgb"
	"github.com/pipeplan/pipeplan/partition"
)

// View says how much of a plan to draw. The zero value draws it all.
type View struct {
	// Outputs, unless empty, lists the IDs of the outputs whose jobs to draw.
	Outputs []string
	// Hops adds the jobs that are up to so many before or after those.
	Hops int
}

// scene is a picture in no particular language.
type scene struct {
	groups []sceneGroup
	loose  []box // outputs that are read, of jobs that are not drawn
	arrows []arrow
}

type sceneGroup struct {
	lines []string
	color string
	boxes []box
}

// ink returns the colour of its title.
func (g sceneGroup) ink() string {
	if rgb.IsDark(g.color) {
		return "#fff"
	}
	return "#000"
}

type box struct {
	id                          string // made here, so never the user's text
	lines                       []string
	dataset, checkpoint, marked bool
}

type arrow struct {
	from, to string
	label    string // of an exchange
	stored   bool
}

// The colours of a job that is not a group, of a checkpoint, and of the border of what is marked.
const (
	plainColor      = "#eeeeee"
	checkpointColor = "#fff3a0"
	markedColor     = "#c00000"
)

func (p *Plan) chosenJobs(v View) ([]bool, error) {
	var faults diag.List
	var chosen []int
	for _, id := range v.Outputs {
		o, ok := p.Outputs[id]
		if !ok {
			faults.Errorf("not-an-output", []string{id}, suggest.Fix(id, "outputs", diag.Keys(p.Outputs)), "the view names %q, which is not an output", id)
		}
		if j := slices.IndexFunc(p.Jobs, func(job Job) bool { return job.Name == o.Job }); j >= 0 {
			chosen = append(chosen, j)
		}
	}
	drawn, jobs := slices.Repeat([]bool{len(v.Outputs) == 0}, len(p.Jobs)), p.dag()
	for _, edges := range [][][]int{jobs.Parents, jobs.Children} {
		seen := make([]bool, len(p.Jobs))
		for hop, ring := 0, chosen; len(ring) > 0 && hop <= max(v.Hops, 0); hop++ {
			var next []int
			for _, j := range ring {
				if !seen[j] {
					seen[j], drawn[j], next = true, true, append(next, edges[j]...)
				}
			}
			ring = next
		}
	}
	return drawn, faults.Err()
}

func (p *Plan) scene(v View) (*scene, error) {
	drawn, err := p.chosenJobs(v)
	if err != nil {
		return nil, err
	}
	s, outputs := &scene{}, map[string]string{} // the box of each output
	for j, job := range p.Jobs {
		if drawn[j] {
			s.addJob(p, j, job, outputs)
		}
	}
	return s, nil
}

func (s *scene) addJob(p *Plan, j int, job Job, outputs map[string]string) {
	group := sceneGroup{lines: []string{"job " + job.Name, "profile " + job.Profile.Name}, color: cmp.Or(job.Color, plainColor)}
	if !rgb.Valid(group.color) { // A stored plan may hold anything.
		group.color = plainColor
	}
	ids := make([]string, len(job.Steps))
	notes := notesOf(job)
	for i, step := range job.Steps {
		b := p.box(step, notes[i])
		b.id = fmt.Sprintf("j%ds%d", j, i)
		if step.IsSource() && step.Dataset.Stored {
			if outputs[step.ID] == "" {
				b.lines[1] = "output of job " + p.Outputs[step.ID].Job
				s.loose, outputs[step.ID] = append(s.loose, b), b.id
			}
			ids[i] = outputs[step.ID]
			continue
		}
		ids[i], group.boxes = b.id, append(group.boxes, b)
		if step.IsSink() {
			outputs[step.ID] = b.id
		}
		for k, from := range step.From {
			stored := job.Steps[from].IsSource() && job.Steps[from].Dataset.Stored
			s.arrows = append(s.arrows, arrow{from: ids[from], to: b.id, label: exchangeLabel(notes[i].tasks, k), stored: stored})
		}
	}
	s.groups = append(s.groups, group)
}

// stepNotes is what the rest of a job says of one of its steps.
type stepNotes struct {
	placement  *partition.Placement
	checkpoint *checkpoint.Checkpoint
	tasks      []partition.Task
}

func notesOf(job Job) map[int]stepNotes {
	notes := map[int]stepNotes{}
	for i, p := range job.Placements {
		n := notes[p.Step]
		n.placement = &job.Placements[i]
		notes[p.Step] = n
	}
	for i, c := range job.Checkpoints {
		n := notes[c.Step]
		n.checkpoint = &job.Checkpoints[i]
		notes[c.Step] = n
	}
	for _, stage := range job.Stages {
		for _, task := range stage.Tasks {
			n := notes[task.Step]
			n.tasks = append(n.tasks, task)
			notes[task.Step] = n
		}
	}
	return notes
}

func (p *Plan) box(step Step, notes stepNotes) box {
	b := box{lines: []string{phrase.List(append([]string{step.ID}, step.Merged...), 2), step.Op.Name()}, dataset: step.Dataset != nil}
	if notes.placement != nil {
		b.lines[1] += ", " + string(notes.placement.Strategy)
	}
	if notes.checkpoint != nil {
		b.checkpoint, b.lines = true, append(b.lines, strings.TrimSuffix("checkpoint, "+string(notes.checkpoint.Storage), ", auto"))
	}
	if b.dataset && !step.Dataset.Label.IsZero() {
		b.marked, b.lines = true, append(b.lines, "marked "+step.Dataset.Label.String())
		if inherited := p.Outputs[step.ID].Inherited; !inherited.IsZero() {
			b.lines = append(b.lines, "("+inherited.String()+" only from its job)")
		}
	}
	if b.dataset && step.Dataset.ColumnLabels != nil {
		if read := logic.Pick(step.Schema, diag.Keys(step.Dataset.ColumnLabels)); read != nil {
			b.marked, b.lines = true, append(b.lines, "marked in "+phrase.List(read.Names(), 3))
		}
	}
	return b
}

// exchangeLabel says what crosses between shards on the way from a step's k'th parent, or "".
func exchangeLabel(tasks []partition.Task, k int) string {
	for _, task := range tasks {
		exchange := task.From[k].Exchange
		if exchange == nil || exchange.Route == partition.Straight {
			continue
		}
		if task.Part == partition.MergePart {
			return "states, " + describeExchange(exchange)
		}
		return "rows, " + describeExchange(exchange)
	}
	return ""
}
