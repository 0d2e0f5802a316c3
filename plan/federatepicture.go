package plan

import (
	"fmt"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/partition"
)

// DOT draws the nodes and the merge for Graphviz. A bold arrow is a contribution.
func (f *Federation) DOT() string { return f.scene().dot() }

// Mermaid draws the same as a Mermaid flowchart.
func (f *Federation) Mermaid() string { return f.scene().mermaid() }

// Past mostNodesDrawn, the last box stands for all the rest.
const mostNodesDrawn = 4

const (
	nodeColor  = "#a6cee3"
	mergeColor = "#b2df8a"
)

func (f *Federation) scene() *scene {
	s := &scene{}
	contributions := map[string]string{} // the box of each, by step
	for i, c := range f.Contributions {
		crossing := f.Division.Crossings[i]
		b := box{id: fmt.Sprint("c", i), lines: []string{f.describeCrossing(crossing) + " of " + crossing.Step}, dataset: true}
		if !c.Label.IsZero() {
			b.marked, b.lines = true, append(b.lines, "marked "+c.Label.String())
		}
		s.loose, contributions[crossing.Step] = append(s.loose, b), b.id
	}
	drawn := min(f.Division.Nodes, mostNodesDrawn)
	for node := range drawn {
		title := nodeName(node)
		if node == drawn-1 && drawn < f.Division.Nodes {
			title += " to " + nodeName(f.Division.Nodes-1)
		}
		boxes := f.draw(s, sceneGroup{lines: []string{title}, color: nodeColor}, onNodes, "partial")
		for _, c := range f.Division.Crossings {
			s.arrows = append(s.arrows, arrow{from: boxes[c.Step], to: contributions[c.Step], label: f.describeCrossing(c)})
		}
	}
	boxes := f.draw(s, sceneGroup{lines: []string{"merge"}, color: mergeColor}, inMerge, "merge")
	for _, step := range f.Division.Steps {
		if step.Site == partition.RolledUp {
			s.arrows = append(s.arrows, arrow{from: contributions[step.Step], to: boxes[step.Step], stored: true})
		}
		for _, parent := range step.From {
			if step.Site == partition.InMerge && boxes[parent] == "" {
				s.arrows = append(s.arrows, arrow{from: contributions[parent], to: boxes[step.Step], stored: true})
			}
		}
	}
	return s
}

// draw adds a group of the steps whose sites it has, and returns their boxes by ID. Half says what it does of a step that is rolled up.
func (f *Federation) draw(s *scene, group sceneGroup, has func(partition.Site) bool, half string) map[string]string {
	boxes := map[string]string{}
	for i, step := range f.Division.Steps {
		if !has(step.Site) {
			continue
		}
		b := box{id: fmt.Sprintf("g%ds%d", len(s.groups), i), lines: []string{step.Step, step.Op}}
		b.dataset = step.Op == graph.Input{}.Name() || step.Op == graph.Output{}.Name()
		if step.Site == partition.RolledUp {
			b.lines[1] += ", " + half
		}
		boxes[step.Step], group.boxes = b.id, append(group.boxes, b)
		for _, parent := range step.From {
			if boxes[parent] != "" {
				s.arrows = append(s.arrows, arrow{from: boxes[parent], to: b.id})
			}
		}
	}
	s.groups = append(s.groups, group)
	return boxes
}
