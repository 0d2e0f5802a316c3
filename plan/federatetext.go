package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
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
	isSort := func(l partition.Location) bool { return l.Step == c.Step && l.Op == graph.Sort{}.Name() }
	switch {
	case !c.Partial:
		return "rows"
	case slices.ContainsFunc(f.Division.Steps, isSort):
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
