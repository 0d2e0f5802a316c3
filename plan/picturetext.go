package plan

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/rgb"
)

// DOT draws the plan for Graphviz. Jobs are coloured boxes, datasets are cylinders,
// checkpoints are yellow and marked datasets have a red border. A bold arrow is an
// exchange between shards, and a dashed one a read of a stored output.
func (p *Plan) DOT(v View) (string, error) {
	s, err := p.scene(v)
	if err != nil {
		return "", err
	}
	return s.dot(), nil
}

func (s *scene) dot() string {
	var out page
	node := func(indent string, b box) {
		attributes := "label=" + dotText(b.lines...)
		if b.dataset {
			attributes += " shape=cylinder"
		}
		if b.checkpoint {
			attributes += ` fillcolor="` + checkpointColor + `"`
		}
		if b.marked {
			attributes += ` penwidth=2 color="` + markedColor + `"`
		}
		out.line("%s%s [%s]", indent, b.id, attributes)
	}
	out.line("digraph plan {")
	out.line(`  graph [fontname="Helvetica" fontsize=12 labeljust=l]`)
	out.line(`  node [fontname="Helvetica" fontsize=11 shape=box style=filled fillcolor=white]`)
	out.line(`  edge [fontname="Helvetica" fontsize=10]`)
	for i, g := range s.groups {
		out.line("  subgraph cluster_%d {", i)
		out.line(`    graph [label=%s style="rounded,filled" color="%s"]`, dotText(g.lines...), g.color)
		if rgb.IsDark(g.color) {
			out.line("    graph [fontcolor=white]")
		}
		for _, b := range g.boxes {
			node("    ", b)
		}
		out.line("  }")
	}
	for _, b := range s.loose {
		node("  ", b)
	}
	for _, a := range s.arrows {
		var attributes []string
		if a.label != "" {
			attributes = append(attributes, "penwidth=2.5", "label="+dotText(strings.SplitN(" "+a.label, ",", 2)...))
		}
		if a.stored {
			attributes = append(attributes, "style=dashed")
		}
		out.line("  %s -> %s%s", a.from, a.to, strings.TrimSuffix(" ["+strings.Join(attributes, " ")+"]", " []"))
	}
	out.line("}")
	return out.String()
}

// pictureText shortens each line of a label, escapes it and joins them.
func pictureText(lines []string, escape func(string) string, lineBreak string) string {
	const longest = 200
	escaped := make([]string, len(lines))
	for i, line := range lines {
		if runes := []rune(line); len(runes) > longest {
			line = string(runes[:longest]) + "..."
		}
		escaped[i] = escape(phrase.Printable(line))
	}
	return `"` + strings.Join(escaped, lineBreak) + `"`
}

// dotText escapes what Graphviz would expand: backslash sequences and entities.
func dotText(lines ...string) string {
	return pictureText(lines, strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace, `\n`)
}

// Mermaid draws the plan as a Mermaid flowchart, as [Plan.DOT] does.
func (p *Plan) Mermaid(v View) (string, error) {
	s, err := p.scene(v)
	if err != nil {
		return "", err
	}
	return s.mermaid(), nil
}

func (s *scene) mermaid() string {
	var out page
	node := func(indent string, b box) {
		shape, class := "[%s]", ""
		if b.dataset {
			shape = "[(%s)]"
		}
		if b.marked {
			class = ":::marked"
		}
		out.line("%s%s%s%s", indent, b.id, fmt.Sprintf(shape, mermaidText(b.lines...)), class)
		if b.checkpoint {
			out.line("%sstyle %s fill:%s,color:#000", indent, b.id, checkpointColor)
		}
	}
	out.line("flowchart TD")
	out.line("  classDef marked stroke:%s,stroke-width:3px", markedColor)
	for i, g := range s.groups {
		out.line("  subgraph g%d[%s]", i, mermaidText(strings.Join(g.lines, ", ")))
		out.line("    direction TB")
		for _, b := range g.boxes {
			node("    ", b)
		}
		out.line("  end")
		out.line("  style g%d fill:%s,stroke:none,color:%s", i, g.color, g.ink())
	}
	for _, b := range s.loose {
		node("  ", b)
	}
	for _, a := range s.arrows {
		link := "-->"
		if a.stored {
			link = "-.->"
		} else if a.label != "" {
			link = "==>"
		}
		if a.label != "" {
			link += "|" + mermaidText(a.label) + "|"
		}
		out.line("  %s %s %s", a.from, link, a.to)
	}
	return out.String()
}

// mermaidText writes every sign as an entity, since Mermaid reads labels as HTML and Markdown.
func mermaidText(lines ...string) string {
	return pictureText(lines, func(line string) string {
		var s strings.Builder
		for _, r := range line {
			if r == ' ' || r == ',' || unicode.IsLetter(r) || unicode.IsDigit(r) {
				s.WriteRune(r)
			} else {
				fmt.Fprintf(&s, "#%d;", r)
			}
		}
		return s.String()
	}, "<br/>")
}
