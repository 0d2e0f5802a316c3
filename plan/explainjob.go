package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

func (p *page) entry(heading, format string, args ...any) {
	p.line("  %-10s  %s", heading, fmt.Sprintf(format, args...))
}

func (p *page) detail(format string, args ...any) { p.entry("", "  "+format, args...) }

func (p *Plan) explainJob(out *page, job Job) {
	if job.Color != "" {
		out.line("Job %s (a group)", job.Name)
	} else {
		out.line("Job %s", job.Name)
	}
	room := phrase.Bytes(int64(job.Profile.Memory)) + " of memory"
	if job.Profile.Disk > 0 {
		room += " and " + phrase.Bytes(int64(job.Profile.Disk)) + " of disk"
	}
	out.entry("profile", "%s: up to %s at once, in %s (%s)", job.Profile.Name,
		phrase.Count(job.Profile.Parallelism, "shard"), room, job.ProfileReason)
	if len(job.After) > 0 {
		out.entry("after", "%s", phrase.List(job.After, 8))
	}
	var computed []string
	for _, step := range job.Steps {
		if step.IsSource() {
			out.entry("reads", "%s", describeRead(step))
		} else if step.Dataset == nil {
			computed = append(computed, step.ID+" ("+step.Op.Name()+")")
		}
		if in, ok := step.Op.(graph.Input); ok && job.Mode == graph.Stream && in.Time != nil && step.Dataset.Source.Partitions == 0 {
			out.detail("if it gains a partition or a file while running, which of that one's rows are late depends on when")
		}
	}
	if len(computed) > 0 {
		out.entry("computes", "%s", phrase.List(computed, 8))
	}
	for _, step := range job.Steps {
		if len(step.Merged) > 0 {
			out.entry("merges", "%s, which have the same logic, into one step", phrase.List(append([]string{step.ID}, step.Merged...), 6))
		}
	}
	for _, c := range job.Checkpoints {
		where := map[checkpoint.Storage]string{checkpoint.Memory: " in memory", checkpoint.Disk: " on disk"}[c.Storage]
		out.entry("checkpoint", "%s is computed once and kept%s for %s", c.Node, where, phrase.List(slices.Compact(slices.Clone(c.Readers)), 6))
	}
	explainPlacements(out, job)
	for _, step := range job.Steps {
		if step.IsSink() {
			explainOutput(out, step, p.Outputs[step.ID])
		}
	}
}

func describeRead(step Step) string {
	text, d := step.ID, step.Dataset
	if uri := logic.URI(step.Op); uri != "" {
		text += " from " + uri
	}
	var notes []string
	if n := d.Source.Partitions; n > 0 {
		notes = append(notes, phrase.Count(n, "partition"))
	}
	if len(d.Source.Key) > 0 {
		notes[0] += " by " + strings.Join(d.Source.Key, ", ")
	}
	if t := d.Source.Take; t != nil {
		notes = append(notes, fmt.Sprintf("only the share of duplicate %d, of %d counted from 0", t.Shard, t.Of))
	}
	if len(step.Schema) < len(d.Schema) {
		notes = append(notes, fmt.Sprintf("only %d of its %s", len(step.Schema), phrase.Count(len(d.Schema), "column")))
	}
	if !d.Label.IsZero() {
		notes = append(notes, "marked "+d.Label.String())
	}
	for _, name := range diag.Keys(d.ColumnLabels) {
		if step.Schema.Index(name) >= 0 {
			notes = append(notes, name+" marked "+d.ColumnLabels[name].String())
		} else {
			notes = append(notes, "not "+name+", which is marked "+d.ColumnLabels[name].String())
		}
	}
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, "; ") + ")"
	}
	return text
}

// explainPlacements gives each strategy with its reason. Steps that agree in both share an entry.
func explainPlacements(out *page, job Job) {
	type kind struct {
		strategy partition.Strategy
		reason   string
		rollup   int // roll-ups each have their own parts to show
	}
	var kinds []kind
	nodes := map[kind][]string{}
	for _, p := range job.Placements {
		k := kind{p.Strategy, p.Reason, -1}
		if p.Strategy == partition.Rollup {
			k.rollup = p.Step
		}
		if nodes[k] == nil {
			kinds = append(kinds, k)
		}
		nodes[k] = append(nodes[k], p.Node)
	}
	merges := map[int]mergeTask{} // by step
	for _, stage := range job.Stages {
		for _, task := range stage.Tasks {
			if task.Part == partition.MergePart {
				merges[task.Step] = mergeTask{task, stage.Shards}
			}
		}
	}
	for _, k := range kinds {
		out.entry(string(k.strategy), "%s: %s", phrase.List(nodes[k], 6), k.reason)
		if merge, ok := merges[k.rollup]; ok {
			explainRollup(out, job, merge)
		}
	}
}

type mergeTask struct {
	partition.Task
	shards int
}

func explainRollup(out *page, job Job, merge mergeTask) {
	link, gives := merge.From[0], "its first rows"
	if _, ok := job.Steps[merge.Step].Op.(graph.Aggregate); ok && len(link.Exchange.Schema) > 0 {
		gives = "(" + strings.Join(link.Exchange.Schema.Names(), ", ") + ") for each group"
	} else if ok {
		gives = "the state of each group"
	}
	out.detail("partial, on %s: each sends %s", phrase.Count(job.Stages[link.Stage].Shards, "shard"), gives)
	if key := link.Exchange.Key; len(key) > 0 {
		out.detail("merge, on %s: each %s on exactly one", phrase.Count(merge.shards, "shard"), strings.Join(key, ", "))
	} else {
		out.detail("merge, on 1 shard")
	}
}

func explainOutput(out *page, step Step, o Output) {
	text := step.ID
	if o.URI != "" {
		text += " to " + o.URI
	}
	op, _ := step.Op.(graph.Output)
	if len(op.PartitionBy) > 0 {
		text += " by " + strings.Join(op.PartitionBy, ", ")
	}
	switch op.Write {
	case graph.Append:
		text += ", appending"
	case graph.ReplacePartitions:
		text += ", replacing the partitions that get rows"
	case graph.Upsert:
		text += ", upserting by " + strings.Join(op.Key, ", ")
	}
	if o.Label.IsZero() {
		out.entry("writes", "%s (unmarked)", text)
	} else {
		out.entry("writes", "%s (marked %s)", text, o.Label)
	}
	explainIncremental(out, step.Dataset.Incremental)
	if !o.Inherited.IsZero() {
		out.detail("it has %s only because it shares this job; none of that data flows into it", o.Inherited)
	}
	for _, v := range o.Removals {
		verdict := "does not hold"
		if v.Holds {
			verdict = "holds"
		} else if v.Earlier {
			verdict = "is kept"
		}
		out.detail("the %s removal of %s %s: %s", v.Removal.Scope, v.Removal.Marking+v.Removal.Organization, verdict, v.Reason)
	}
	if g := o.Guarantee; g.ExactlyOnce {
		out.detail("exactly once: %s", g.Reason)
	} else if g.Reason != "" {
		out.detail("at most once: %s", g.Reason)
	}
}

func explainIncremental(out *page, how *Incremental) {
	if how == nil || len(how.Inputs) == 0 {
		return
	}
	heading := map[Method]string{FullBuild: "in full", AddParts: "by parts", MergeStates: "by states", NewRows: "by new rows"}[how.Method]
	out.detail("%s: %s", heading, how.Reason)
	if how.Method == AddParts || how.Method == MergeStates {
		causes := "a file that is changed or removed, or new logic, parameters or labels"
		if len(how.Lookups) > 0 {
			causes = "a change in " + phrase.List(how.Lookups, 6) + ", " + causes
		}
		out.detail("in full after %s", causes)
	}
}

func explainStages(out *page, job Job) {
	for i, stage := range job.Stages {
		out.entry(fmt.Sprint("stage ", i+1), "on %s", phrase.Count(stage.Shards, "shard"))
		for _, task := range stage.Tasks {
			text := strings.TrimSpace(fmt.Sprint(job.Steps[task.Step].Op.Name(), " ", task.Node, " ", partLabel(task.Part)))
			var ranges []string
			for _, r := range task.Assignment {
				ranges = append(ranges, strings.TrimSuffix(fmt.Sprintf("%d-%d", r.First, r.End-1), fmt.Sprintf("-%d", r.First)))
			}
			if len(ranges) > 0 {
				text += ", whose shards take the partitions " + phrase.List(ranges, 8)
			}
			out.detail("%s", text)
			for _, link := range task.From {
				if link.Exchange != nil {
					out.detail("  gets %s from stage %d, %s", job.Stages[link.Stage].Tasks[link.Task].Node, link.Stage+1, describeExchange(link.Exchange))
				}
			}
		}
	}
}

func partLabel(part partition.Part) string {
	if part == "" {
		return ""
	}
	return "(" + string(part) + ")"
}

func describeExchange(e *partition.Exchange) string {
	switch e.Route {
	case partition.ByKey:
		return "by " + strings.Join(e.Key, ", ")
	case partition.ToOne:
		return "all to one shard"
	case partition.ToAll:
		return "all to every shard"
	}
	return "shard to shard"
}
