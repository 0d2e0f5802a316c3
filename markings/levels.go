package markings

import (
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
)

// Levels are lists of markings from low to high. A declared label that has one has all below it,
// and a lower one cannot be removed while a higher one stays. A marking may be in several lists.
type Levels [][]string

// Expand returns some markings with all those below them, sorted. A pipeline's levels never widen a ceiling or a
// reader's clearance, since its author could then widen those at will. So expand both with the host's own levels.
func (l Levels) Expand(markings ...string) []string { return l.ladder(nil).expand(markings) }

// ladder is some levels, ready to be searched.
type ladder struct {
	next  map[string][]string // by marking: those just below it
	meter *meter.Meter
}

func (l Levels) ladder(m *meter.Meter) ladder {
	next := map[string][]string{}
	for _, list := range l {
		for i := 1; i < len(list); i++ {
			next[list[i]] = append(next[list[i]], list[i-1])
		}
	}
	return ladder{next: next, meter: m}
}

// below returns each marking that is lower than one of some, with the first of those that it is lower than.
func (l ladder) below(markings []string) map[string]string {
	if len(l.next) == 0 {
		return nil
	}
	under := map[string]string{}
	for _, top := range markings {
		for queue := []string{top}; len(queue) > 0; queue = queue[1:] {
			if !l.meter.Add(meter.Work, (1+len(l.next[queue[0]]))*meter.Insert) {
				return under
			}
			for _, lower := range l.next[queue[0]] {
				if _, seen := under[lower]; !seen {
					under[lower] = top
					queue = append(queue, lower)
				}
			}
		}
	}
	return under
}

// above returns those of some markings that are higher than one.
func (l ladder) above(marking string, among []string) []string {
	return slices.DeleteFunc(slices.Clone(among), func(other string) bool { return l.below([]string{other})[marking] == "" })
}

func (l ladder) expand(markings []string) []string {
	all := slices.AppendSeq(slices.Clone(markings), maps.Keys(l.below(markings)))
	slices.Sort(all)
	return slices.Compact(all)
}

// complete returns a declared label in normal form, with the levels that it includes.
func (l ladder) complete(label Label) Label {
	if len(l.next) > 0 {
		label.Markings = l.expand(label.Markings)
		l.meter.Add(meter.Bytes, cost.Label(label).Bytes())
	}
	return Combine(label)
}

// check refuses an empty name, and lists that put a marking above itself.
func (l Levels) check(setting diag.Field) {
	var names []string
	var lower [][]int
	number := map[string]int{}
	for k, list := range l {
		if slices.Contains(list, "") {
			setting.Element(k).Errorf("bad-label", nil, "fill it in, or remove it", "a level has an empty name")
		}
		for i, name := range list {
			if _, known := number[name]; !known {
				number[name] = len(names)
				names, lower = append(names, name), append(lower, nil)
			}
			if i > 0 {
				lower[number[name]] = append(lower[number[name]], number[list[i-1]])
			}
		}
	}
	for _, cycle := range dag.New(names, lower).Cycles() {
		var involved []string
		for _, i := range cycle {
			involved = append(involved, names[i])
		}
		setting.Errorf("bad-label", nil, "list each from low to high, and once in a list",
			"the levels put %s both above and below one another, or themselves", phrase.Names(involved))
	}
}
