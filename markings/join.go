package markings

import (
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
)

// joiner joins any number of labels in normal form, and sorts their names only once.
type joiner struct {
	meter  *meter.Meter
	labels []Label // the first, and those that it does not cover
	last   Label
}

func (j *joiner) add(l Label) {
	if l.IsZero() || cost.Label(l).Identical(cost.Label(j.last)) {
		return
	}
	j.last = l
	if len(j.labels) == 0 || afford(j.meter, j.labels[0], l) && !j.labels[0].Covers(l) {
		j.labels = append(j.labels, l)
	}
}

// take returns the join of what was added, and empties j.
func (j *joiner) take() Label {
	labels := j.labels
	j.labels = j.labels[:0]
	j.last = Label{}
	switch len(labels) {
	case 0:
		return Label{}
	case 1:
		return labels[0]
	}
	names, lists, members := 0, 0, 0
	for _, l := range labels {
		names += len(l.Markings)
		lists += len(l.Organizations)
		members += cost.Label(l).Members()
	}
	if !j.meter.Add(meter.Work, (names+members)*meter.Insert+cost.Subsets(lists, members)) {
		return labels[0]
	}
	return Combine(labels...)
}

// join is Combine for two labels in normal form. It makes a new label only if it must.
func (j *joiner) join(a, b Label) Label {
	j.add(a)
	j.add(b)
	return j.take()
}

// afford counts the work of comparing two labels.
func afford(m *meter.Meter, a, b Label) bool {
	return m.Add(meter.Work, cost.Compare(cost.Label(a), cost.Label(b)))
}
