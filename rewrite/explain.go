package rewrite

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Explain says, for people, how the job will run, and why that differs from how it was declared. It is safe to print.
func (r Result) Explain() string {
	var out strings.Builder
	line := func(format string, args ...any) {
		out.WriteString(strings.TrimRight(phrase.Printable(fmt.Sprintf(format, args...)), " ") + "\n")
	}
	line("Job %s, as it will run", r.Job.Name)
	labels, count := make([]string, len(r.Job.Steps)), map[string]int{}
	for s, step := range r.Job.Steps {
		count[step.ID]++
		labels[s] = strings.TrimSuffix(fmt.Sprint(step.ID, " #", count[step.ID]), " #1")
	}
	how := map[int]string{} // by step
	for _, p := range r.Job.Placements {
		how[p.Step] = string(p.Strategy)
		if _, isJoin := r.Job.Steps[p.Step].Op.(graph.Join); isJoin {
			table := r.Job.Steps[p.Step].From[right]
			if p.BuildLeft {
				table = r.Job.Steps[p.Step].From[left]
			}
			how[p.Step] += ", with a table of " + labels[table]
		}
	}
	for s, step := range r.Job.Steps {
		var notes []string
		if how[s] != "" {
			notes = append(notes, how[s])
		}
		if rows := step.Estimate.Rows; rows == 1 {
			notes = append(notes, "about 1 row")
		} else if rows > 0 {
			notes = append(notes, "about "+about(float64(rows))+" rows")
		}
		text := describe(step, labels[s], labels)
		if len(notes) > 0 {
			text += " (" + strings.Join(notes, "; ") + ")"
		}
		line("  %-11s  %s", step.Op.Name(), text)
	}
	if len(r.Changes) > 0 {
		line("")
	}
	for _, c := range r.Changes {
		line("  %-11s  %s", c.Rule, c.Reason)
	}
	switch {
	case r.Job.Mode == graph.Stream:
		line("A stream runs as it is declared.")
	case r.Job.NoRewrite && len(r.Changes) == 0:
		line("Rewriting is turned off.")
	}
	line("Total: %s, %s.", phrase.Count(len(r.Job.Steps), "step"), phrase.Count(len(r.Changes), "rewrite"))
	return out.String()
}

func describe(step plan.Step, text string, labels []string) string {
	var from []string
	for _, p := range step.From {
		from = append(from, labels[p])
	}
	if step.For != nil {
		text += " [for " + phrase.List(step.For, 4) + "]"
	}
	if step.IsSource() {
		return fmt.Sprintf("%s: %d of the %s of %s", text, len(step.Schema), phrase.Count(len(step.Dataset.Schema), "column"), logic.URI(step.Op))
	}
	text += ": " + phrase.List(from, 8)
	switch op := step.Op.(type) {
	case graph.Select:
		text += ", giving " + cmp.Or(phrase.List(step.Schema.Names(), 6), "no column")
	case graph.Filter:
		text += " where " + quoted(op.Where)
	case graph.Explode:
		text += ", a row for each element of " + op.Column
	case graph.Over:
		if len(op.Per) > 0 {
			text += " per " + phrase.List(op.Per, 6)
		}
	case graph.Join:
		var keys []string
		for _, pair := range op.On {
			keys = append(keys, pair[left]+" = "+pair[right])
		}
		if keys != nil {
			text += " on " + strings.Join(keys, ", ")
		}
		if op.Where != "" {
			text += " where " + quoted(op.Where)
		}
		if op.AsOf != nil {
			text += ", as of " + op.AsOf.Left
		}
		if op.Type != "" && op.Type != graph.InnerJoin {
			text += ", " + string(op.Type)
		}
	}
	return text
}
