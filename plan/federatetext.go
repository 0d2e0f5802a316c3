package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
)

// Explain says, for people, where each step runs and why, what crosses, and how much by the estimates.
func (f *Federation) Explain() string {
	var out page
	title := "Federation"
	if f.Merge.Name != "" {
		title = fmt.Sprintf("Federation %q", f.Merge.Name)
	}
	out.line("%s: %s and a merge. They divide %s.", title, phrase.Count(f.Division.Nodes, "node"), phrase.Names(f.Division.Inputs))
	if f.Division.Reason != "" {
		out.line("There are no more nodes because %s. An input with no declared partitions is read whole.", f.Division.Reason)
	}
	out.line("Give them all the same parameters. With each new run of the nodes, give them all a new %q.", roundParam)
	f.explainSite(&out, partition.OnNodes, "On each node")
	f.explainSite(&out, partition.OnBoth, "On each node, and in the merge too")
	f.explainSite(&out, partition.RolledUp, "Partly on each node, and rolled up by the merge")
	f.explainSite(&out, partition.InMerge, "In the merge")
	out.line("")
	out.line("What crosses")
	var sizes []graph.Estimate
	for i, c := range f.Contributions {
		f.explainContribution(&out, f.Division.Crossings[i], c)
		sizes = append(sizes, c.Estimate)
	}
	explainWarnings(&out, f.Diagnostics)
	out.line("")
	out.line("%s", compareSizes(totalSize(sizes), f.Gathered))
	return out.String()
}

func (f *Federation) explainSite(out *page, site partition.Site, title string) {
	steps := slices.DeleteFunc(slices.Clone(f.Division.Steps), func(l partition.Location) bool { return l.Site != site })
	if len(steps) == 0 {
		return
	}
	const widest = 30
	width := 0
	for _, step := range steps {
		width = max(width, min(len(step.Step), widest))
	}
	out.line("")
	out.line("%s", title)
	for _, step := range steps {
		out.line("  %-*s  %s", width, step.Step, step.Reason)
	}
}

// describeCrossing says in a word or two what crosses.
func (f *Federation) describeCrossing(c partition.Crossing) string {
	if !c.Partial {
		return "rows"
	}
	if at, ok := f.whole.Index(c.Step); ok && f.whole.Node(at).Op.Name() == (graph.Sort{}).Name() {
		return "first rows"
	}
	return "states"
}

func (f *Federation) explainContribution(out *page, crossing partition.Crossing, c Contribution) {
	out.line("  %s of %q, for job %s", f.describeCrossing(crossing), crossing.Step, phrase.Names(crossing.Jobs))
	if len(c.Schema) == 0 {
		out.line("    columns    none, since the merge only counts the rows")
	} else {
		out.line("    columns    %s", phrase.List(c.Schema.Names(), 12))
	}
	if crossing.Where != "" {
		out.line("    where      %s", crossing.Where)
	}
	if crossing.Time != "" {
		out.line("    watermark  %s", crossing.Time)
	}
	if !c.Label.IsZero() {
		out.line("    marked     %s", c.Label)
	}
	if size := describeSize(c.Estimate); size != "" {
		out.line("    size       up to %s", size)
	}
	if len(c.URIs) > mostNodesDrawn {
		out.line("    via        %s to %s", c.URIs[0], c.URIs[len(c.URIs)-1])
	} else {
		out.line("    via        %s", strings.Join(c.URIs, ", "))
	}
}

func describeSize(e graph.Estimate) string {
	var parts []string
	if e.Rows > 0 {
		parts = append(parts, phrase.Count(e.Rows, "row"))
	}
	if e.Bytes > 0 {
		parts = append(parts, phrase.Bytes(e.Bytes))
	}
	return strings.Join(parts, " and ")
}

func compareSizes(sent, gathered graph.Estimate) string {
	part, all := sent.Bytes, gathered.Bytes
	if part == 0 || all == 0 {
		part, all = sent.Rows, gathered.Rows
	}
	if part == 0 || all == 0 {
		return "Give estimates to the divided inputs and to the steps that cross, to see how much crosses against gathering all."
	}
	return fmt.Sprintf("By the estimates, up to %s cross. That is %.3g%% of gathering all, which would move %s.",
		describeSize(sent), 100*float64(part)/float64(all), describeSize(gathered))
}

// DOT draws the nodes and the merge for Graphviz. A bold arrow is a contribution.
func (f *Federation) DOT() string { return f.scene().dot() }

// Mermaid draws the same as a Mermaid flowchart.
func (f *Federation) Mermaid() string { return f.scene().mermaid() }

// Past mostNodesDrawn, the last box stands for all the rest.
const mostNodesDrawn = 4

func (f *Federation) scene() *scene {
	const nodeColor, mergeColor = "#a6cee3", "#b2df8a"
	s, sites := &scene{}, f.sites()
	drawn := min(f.Division.Nodes, mostNodesDrawn)
	for node := range drawn {
		title := nodeName(node)
		if node == drawn-1 && drawn < f.Division.Nodes {
			title += " to " + nodeName(f.Division.Nodes-1)
		}
		f.draw(s, sceneGroup{lines: []string{title}, color: nodeColor}, fmt.Sprint("n", node), onNodes, "partial")
	}
	f.draw(s, sceneGroup{lines: []string{"merge"}, color: mergeColor}, "m", inMerge, "merge")
	for i, c := range f.Division.Crossings {
		at, _ := f.whole.Index(c.Step)
		label := f.Contributions[i].Label
		b := box{id: fmt.Sprint("c", i), lines: []string{f.describeCrossing(c) + " of " + c.Step}, dataset: true, marked: !label.IsZero()}
		if b.marked {
			b.lines = append(b.lines, "marked "+label.String())
		}
		s.loose = append(s.loose, b)
		for node := range drawn {
			s.arrows = append(s.arrows, arrow{from: fmt.Sprintf("n%ds%d", node, at), to: b.id, label: f.describeCrossing(c)})
		}
		readers := []int{at}
		if !c.Partial {
			elsewhere := func(reader int) bool { return sites[f.whole.Node(reader).ID] != partition.InMerge }
			readers = slices.DeleteFunc(slices.Clone(f.whole.Readers(at)), elsewhere)
		}
		for _, reader := range readers {
			s.arrows = append(s.arrows, arrow{from: b.id, to: fmt.Sprint("ms", reader), stored: true})
		}
	}
	return s
}

// draw adds a group of the steps whose sites it has. Half says what it does of a step that is rolled up.
func (f *Federation) draw(s *scene, group sceneGroup, prefix string, has func(partition.Site) bool, half string) {
	drawn := map[int]string{} // by position in the graph
	for _, location := range f.Division.Steps {
		at, ok := f.whole.Index(location.Step)
		if !ok || !has(location.Site) {
			continue
		}
		op := f.whole.Node(at).Op
		b := box{id: fmt.Sprint(prefix, "s", at), lines: []string{location.Step, op.Name()}, dataset: logic.IsDataset(op)}
		if location.Site == partition.RolledUp {
			b.lines[1] += ", " + half
		}
		drawn[at], group.boxes = b.id, append(group.boxes, b)
		for _, p := range f.whole.Parents(at) {
			if from, ok := drawn[p]; ok {
				s.arrows = append(s.arrows, arrow{from: from, to: b.id})
			}
		}
	}
	s.groups = append(s.groups, group)
}
