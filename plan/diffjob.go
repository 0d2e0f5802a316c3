package plan

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// comparedJob is what comparing needs of a job. It is worked out once, since a job may have many outputs over the same steps.
type comparedJob struct {
	*Job
	sinks map[string]int // by ID: the step
	logic []ownLogic     // by step
	// reads marks the outputs that steps read, and settled the steps that have settings.
	reads, settled marks
	stepSettings   []map[string]string
	hashes         []settingsHash // by step: of the settings that hold for it
}

func newComparedJob(job *Job, h *logicHasher) *comparedJob {
	c := &comparedJob{Job: job, sinks: map[string]int{}, logic: h.hash(job), stepSettings: job.stepSettings()}
	for s, step := range job.Steps {
		if step.IsSink() {
			c.sinks[step.ID] = s
		}
	}
	c.reads = newMarks(job, func(s int) bool { return logic.IsOutput(job.Steps[s].Op) }, true)
	c.settled = newMarks(job, func(s int) bool { return len(c.stepSettings[s]) > 0 }, false)
	c.hashes = c.hashSettings()
	return c
}

// marks finds some of a job's steps upstream of others, and skips what lies between.
type marks struct {
	marked []bool
	// nearest has, by step, the closest at or above it that is marked or where ways to marked steps meet. It is -1 if there is none.
	nearest []int
	above   [][]int // by such a step: the next ones
	seenBy  []int   // by step: the last search that reached it
	search  int
}

// newMarks marks steps. If they are barriers, no search goes past one.
func newMarks(job *Job, marked func(s int) bool, barriers bool) marks {
	n := len(job.Steps)
	m := marks{marked: make([]bool, n), nearest: make([]int, n), above: make([][]int, n), seenBy: make([]int, n)}
	for s, step := range job.Steps {
		m.marked[s] = marked(s)
		m.nearest[s] = s
		if m.marked[s] && barriers {
			continue
		}
		above := m.nearestTo(step.From)
		switch {
		case m.marked[s] || len(above) > 1:
			m.above[s] = above
		case len(above) == 1:
			m.nearest[s] = above[0]
		default:
			m.nearest[s] = -1
		}
	}
	return m
}

func (m *marks) nearestTo(steps []int) (found []int) {
	for _, s := range steps {
		if m.nearest[s] >= 0 {
			found = append(found, m.nearest[s])
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// upstream returns, in order, the marked steps among some steps and all that those are computed from.
func (m *marks) upstream(steps ...int) (found []int) {
	m.search++
	for stack := m.nearestTo(steps); len(stack) > 0; {
		s := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if m.seenBy[s] == m.search {
			continue
		}
		m.seenBy[s] = m.search
		stack = append(stack, m.above[s]...)
		if m.marked[s] {
			found = append(found, s)
		}
	}
	slices.Sort(found)
	return found
}
