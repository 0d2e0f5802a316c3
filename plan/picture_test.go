package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"gonum.org/v1/gonum/graph/formats/dot"

	"github.com/pipeplan/pipeplan/plan"
)

func TestPicturesShowWhatWasPlanned(t *testing.T) {
	p := diffPlan(t, diffBatch, `"sources"`, `"groups": {"both": ["mid", "copy"]}, "checkpoints": {"src": "disk"}, "sources"`)
	job, _ := p.Job("both")
	graphviz, err := p.DOT(plan.View{})
	mermaid, err2 := p.Mermaid(plan.View{})
	if err != nil || err2 != nil {
		t.Fatal(err, err2)
	}
	for picture, wants := range map[string][]string{
		graphviz: {
			`label="job both\nprofile small" style="rounded,filled" color="` + job.Color,
			`label="src\ninput\ncheckpoint, disk\nmarked pii" shape=cylinder fillcolor="#fff3a0" penwidth=2`,
			`j0s4 -> j1s1 [penwidth=2.5 label=" states\n all to one shard" style=dashed]`, `label="n\naggregate, rollup"`,
		},
		mermaid: {
			`subgraph g0["job both, profile small"]`, "style g0 fill:" + job.Color,
			`j0s0[("src<br/>input<br/>checkpoint, disk<br/>marked pii")]:::marked`, `j0s4 -.->|"states, all to one shard"| j1s1`,
		},
	} {
		for _, want := range wants {
			if !strings.Contains(picture, want) {
				t.Errorf("no %s in\n%s", want, picture)
			}
		}
	}
}

func TestPicturesOfANeighbourhood(t *testing.T) {
	nodes := `{"id": "o0", "op": "input"}`
	for i := 1; i <= 6; i++ {
		nodes += fmt.Sprintf(`, {"id": "o%d", "op": "output", "from": ["o%d"]}`, i, i-1)
	}
	p := reviewPlan(t, reviewSpec(t, nodes))
	for hops, want := range []string{`"job o4 "o3\noutput of`, `"job o3 "job o4 "job o5 "o2\noutput of`} {
		picture, err := p.DOT(plan.View{Outputs: []string{"o4"}, Hops: hops})
		if got := strings.Join(regexp.MustCompile(`"job o\d|"o\d\\noutput of`).FindAllString(picture, -1), " "); err != nil || got != want {
			t.Errorf("within %d hops: got %s, want %s (%v)", hops, got, want, err)
		}
	}
	if _, err := p.Mermaid(plan.View{Outputs: []string{"o7"}}); err == nil {
		t.Error("an unknown output was drawn")
	}
}

func TestNamesStayTextInPictures(t *testing.T) {
	const name = `a\"]; x -> y [label=\"\\N <b>&amp; #35; \u0060*i*\u0060 %%{init}\n\u001b[31m\\`
	p := reviewPlan(t, reviewSpec(t, `{"id": "`+name+`", "op": "input"}, {"id": "end", "op": "output", "from": ["`+name+`"]}`,
		`"groups": {"`+name+`": ["end"]}`, `"markings": {"labels": {"end": {"markings": ["`+name+`"]}}}`))
	graphviz, _ := p.DOT(plan.View{})
	parsed, err := dot.ParseString(graphviz)
	if err != nil || len(parsed.Graphs[0].Stmts) != 5 {
		t.Fatalf("want three defaults, a job and an arrow; got %v in\n%s", err, graphviz)
	}
	if want := "a\\\"]; x -> y [label=\\\"\\\\N <b>&amp;amp; #35; `*i*` %%{init}\\\\n\\\\x1b[31m\\\\"; strings.Count(graphviz, want) != 3 {
		t.Errorf("the name is not three times %s in\n%s", want, graphviz)
	}
	mermaid, _ := p.Mermaid(plan.View{})
	bare := regexp.MustCompile(`"([\pL\d ,]|#\d+;|<br/>)*"`).ReplaceAllString(mermaid, "TEXT")
	if strings.Count(bare, "TEXT") != 3 || strings.ContainsAny(bare, "\"<&%`\x1b") {
		t.Errorf("something of the name is outside a label:\n%s", bare)
	}
}
