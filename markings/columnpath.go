package markings

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// route returns the steps after its own by which a column of job j gets to the output whose needs are given.
// Whatever is needed gets there, so it follows the first reader that takes the column, and never turns back.
func (q *question) route(j int, needed needs, from stepColumn) (way []int) {
	at := from // With no name, it stands for the step's rows.
	if q.choosing(q.jobs[j].Steps[at.step].Node).Index(at.name) >= 0 {
		at.name = ""
	}
	for s := at.step + 1; s < len(q.jobs[j].Steps) && q.meter.Add(meter.Work, meter.Lookup); s++ {
		columns, isNeeded := needed[s]
		if !isNeeded || !slices.Contains(q.jobs[j].Steps[s].From, at.step) {
			continue
		}
		if name, found := q.affected(j, s, columns, at); found {
			at, way = stepColumn{step: s, name: name}, append(way, s)
		}
	}
	return way
}

// affected returns one of a step's needed columns that a parent's column bears on, or "" if it bears on the rows.
func (q *question) affected(j, s int, needed graph.Schema, by stepColumn) (name string, found bool) {
	step := q.jobs[j].Steps[s]
	reads := func(gives graph.Schema) bool {
		for k, p := range step.From {
			affordable := p == by.step && q.meter.Add(meter.Work, (1+len(q.g.Schema(q.g.Parents(step.Node)[k])))*meter.Column)
			if affordable && q.reads(step.Node, k, gives).Index(by.name) >= 0 {
				return true
			}
		}
		return false
	}
	switch same := needed.Index(by.name); {
	case by.name == "" || reads(nil):
		return "", true
	case same >= 0 && reads(needed[same:same+1]):
		return by.name, true
	case !reads(needed):
		return "", false
	}
	for len(needed) > 1 { // A step reads for some columns what it reads for each, so halving finds one among thousands.
		if half := len(needed) / 2; reads(needed[:half]) {
			needed = needed[:half]
		} else {
			needed = needed[half:]
		}
	}
	return needed[0].Name, true
}
