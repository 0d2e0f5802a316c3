package plan

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
)

// A plan with more jobs than this gives each one line.
const mostJobsInFull = 12

// page is text for a terminal. Whatever names hold, each line stays one line.
type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) {
	p.WriteString(strings.TrimRight(phrase.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
}

// Explain says, for people, what each job does, why, and what is worth a second
// look. A large plan gets a line for each job: [Plan.ExplainJob] has the rest.
func (p *Plan) Explain() string {
	var out page
	title := "Plan"
	if p.Name != "" {
		title = fmt.Sprintf("Plan %q", p.Name)
	}
	if p.Mode == graph.Stream {
		out.line("%s (stream). Its jobs run side by side; the outputs of one job fail together.", title)
	} else {
		out.line("%s (batch). Each job publishes all of its outputs, or none.", title)
	}
	for _, name := range diag.Keys(p.Params) {
		out.line("With %s = %q.", name, p.Params[name])
	}
	if len(p.Jobs) > mostJobsInFull {
		p.listJobs(&out)
	} else {
		for _, job := range p.Jobs {
			out.line("")
			p.explainJob(&out, job)
		}
	}
	p.explainRepeats(&out)
	explainWarnings(&out, p.Diagnostics)
	p.explainTotals(&out)
	return out.String()
}

// ExplainJob explains one of the plan's jobs in full, with each of its stages.
func (p *Plan) ExplainJob(job Job) string {
	var out page
	p.explainJob(&out, job)
	explainStages(&out, job)
	return out.String()
}

// waves returns the jobs by how many must run, one after another, before each.
func (p *Plan) waves() [][]int {
	var waves [][]int
	edges, depth := p.dag(), make([]int, len(p.Jobs))
	for j := range p.Jobs {
		for _, before := range edges.Parents[j] {
			depth[j] = max(depth[j], depth[before]+1)
		}
		if depth[j] == len(waves) {
			waves = append(waves, nil)
		}
		waves[depth[j]] = append(waves[depth[j]], j)
	}
	return waves
}

func (p *Plan) listJobs(out *page) {
	usual, uses := "", map[string]int{}
	for _, job := range p.Jobs {
		uses[job.Profile.Name]++
		if uses[job.Profile.Name] > uses[usual] {
			usual = job.Profile.Name
		}
	}
	out.line("The jobs are listed in waves: a job reads only outputs of earlier waves.")
	out.line("Unless its line says otherwise, a job has one unmarked output of its own name, and the profile %s.", usual)
	for w, wave := range p.waves() {
		out.line("")
		out.line("Wave %d: %s", w+1, phrase.Count(len(wave), "job"))
		width := 0
		for _, j := range wave {
			width = max(width, min(len(p.Jobs[j].Name), 72))
		}
		for _, j := range wave {
			out.line("  %-*s  %s", width, p.Jobs[j].Name, strings.Join(p.summary(p.Jobs[j], usual), "; "))
		}
	}
}

func (p *Plan) summary(job Job, usualProfile string) []string {
	notes := []string{phrase.Count(job.computed(), "step")}
	if len(job.After) > 0 {
		notes = append(notes, "after "+phrase.Count(len(job.After), "job"))
	}
	if len(job.Outputs) != 1 || job.Outputs[0] != job.Name {
		notes = append(notes, "writes "+phrase.List(job.Outputs, 2))
	}
	if job.Profile.Name != usualProfile {
		notes = append(notes, "profile "+job.Profile.Name)
	}
	if n := len(job.Checkpoints); n > 0 {
		notes = append(notes, phrase.Count(n, "checkpoint"))
	}
	var written markings.Label
	for _, id := range job.Outputs {
		if label := p.Outputs[id].Label; !written.Covers(label) {
			written = markings.Combine(written, label)
		}
	}
	if !written.IsZero() {
		notes = append(notes, "marked "+written.String())
	}
	if removed := job.Label.Beyond(written); !removed.IsZero() {
		notes = append(notes, "removes "+removed.String())
	}
	return notes
}

// computed counts the steps that are neither inputs nor outputs.
func (j Job) computed() int {
	n := 0
	for _, step := range j.Steps {
		if step.Dataset == nil {
			n++
		}
	}
	return n
}

func (p *Plan) explainRepeats(out *page) {
	const most = 8
	if len(p.Repeats) == 0 {
		return
	}
	out.line("")
	out.line("Done more than once, because jobs share no work (the most wasteful first):")
	for _, r := range p.Repeats[:min(most, len(p.Repeats))] {
		out.line("  %s", phrase.List(r.Nodes, 3))
		out.line("    %d times, by the jobs %s", len(r.Jobs), phrase.List(r.Jobs, 3))
		cure := "one group of their outputs would do it once"
		if len(r.Between) > 0 {
			cure = fmt.Sprintf("one group of their outputs and those of %s between them would do it once", phrase.Count(len(r.Between), "job"))
		}
		if !r.Spreads.IsZero() {
			cure += ", but would spread " + r.Spreads.String()
		}
		out.line("    %s", cure)
	}
	if rest := len(p.Repeats) - most; rest > 0 {
		out.line("  and %s more, which the plan's JSON lists", phrase.Number(rest))
	}
}

func explainWarnings(out *page, warnings []graph.Diagnostic) {
	const mostOfACode = 5
	if len(warnings) > 0 {
		out.line("")
	}
	shown, hidden := map[string]int{}, map[string][]string{}
	for _, d := range warnings {
		shown[d.Code]++
		if shown[d.Code] <= mostOfACode {
			out.WriteString(d.Error() + "\n")
		} else {
			hidden[d.Code] = append(hidden[d.Code], strings.Join(d.Nodes, ", "))
		}
	}
	for _, code := range diag.Keys(hidden) {
		out.line("%s more of [%s], on %s", phrase.Number(len(hidden[code])), code, phrase.List(hidden[code], 4))
	}
}

func (p *Plan) explainTotals(out *page) {
	distinct, runs, checkpoints, marked := map[graph.Fingerprint]bool{}, 0, 0, 0
	for _, job := range p.Jobs {
		runs, checkpoints = runs+job.computed(), checkpoints+len(job.Checkpoints)
		for _, step := range job.Steps {
			if step.Dataset == nil {
				distinct[step.Fingerprint] = true
			}
		}
	}
	for _, o := range p.Outputs {
		if !o.Label.IsZero() {
			marked++
		}
	}
	out.line("")
	if r := p.Reserved(); r.Clusters > 0 {
		out.line("Reserved while it runs: %s, with a parallelism of %d and %s of memory in all.",
			phrase.Count(r.Clusters, "cluster"), r.Parallelism, phrase.Bytes(int64(r.Memory)))
	}
	steps := phrase.Count(len(distinct), "step")
	if runs > len(distinct) {
		steps += " run " + phrase.Number(runs) + " times"
	}
	out.line("Total: %s, %s (%s marked), %s, %s, %s.", phrase.Count(len(p.Jobs), "job"), phrase.Count(len(p.Outputs), "output"),
		phrase.Number(marked), steps, phrase.Count(checkpoints, "checkpoint"), phrase.Count(len(p.Diagnostics), "warning"))
}
