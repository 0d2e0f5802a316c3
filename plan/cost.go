package plan

import (
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/markings"
)

// affordProfiles counts the searches for a name to suggest, one for each choice of a profile that is wrong.
func (c *compiler) affordProfiles() bool {
	if len(c.Profiles.Groups) == 0 {
		return true
	}
	jobs := make(map[string]bool, len(c.jobs))
	for _, job := range c.jobs {
		jobs[job.Name] = true
	}
	jobNames := meter.Names(slices.Collect(maps.Keys(jobs)))
	defined := meter.Names(slices.Collect(maps.Keys(c.Profiles.Define)))
	work := 0
	for job, profile := range c.Profiles.Groups {
		if !jobs[job] {
			work += jobNames * meter.Lookup
		}
		if !hasKey(c.Profiles.Define, profile) {
			work += defined * meter.Lookup
		}
	}
	c.meter.At("")
	return c.meter.Add(meter.Work, work)
}

// limitPatterns holds each job to PatternSize. A runner compiles a pattern once for each use, so here each use counts.
func (c *compiler) limitPatterns() {
	costOf := graph.Operators().Cost
	for _, job := range c.jobs {
		total := 0
		for _, step := range job.Steps {
			if size := costOf(c.g, step.Node).PatternSize; size > 0 && !step.Stored {
				total += size
				c.meter.At(c.g.Node(step.Node).ID)
				c.meter.Fits(meter.PatternSize, total)
			}
		}
	}
}

// countJob counts what a job repeats of the pipeline's settings. The passes have counted the rest.
func (c *compiler) countJob(job Job) {
	bytes := len(job.Pipeline) + len(job.Profile.Name) + mapBytes(job.Params) + mapBytes(job.Profile.Settings)
	bytes += meter.Names(job.After) + cost.Label(job.Label).Bytes()
	for i := 0; len(c.Sources) > 0 && i < len(job.Steps); i++ {
		if d := job.Steps[i].Dataset; d != nil {
			bytes += meter.Names(d.Source.Key) + len(d.Source.Partitioner)
		}
	}
	for i := 0; len(c.Markings.Columns) > 0 && i < len(job.Steps); i++ {
		for name, label := range c.labels.Columns(job.Steps[i].ID) {
			bytes += meter.Names([]string{name}) + cost.Label(label).Bytes()
		}
	}
	c.meter.Add(meter.Bytes, bytes)
}

func mapBytes(m map[string]string) (total int) {
	const perEntry = 32
	for key, value := range m {
		total += perEntry + len(key) + len(value)
	}
	return total
}

// affordLabels counts the work of comparing or combining two labels.
func affordLabels(m *meter.Meter, a, b markings.Label) bool {
	return m.Add(meter.Work, meter.Lookup+cost.Compare(cost.Label(a), cost.Label(b)))
}
