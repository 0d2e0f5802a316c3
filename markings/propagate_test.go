package markings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/markings"
)

// clinic is a pipeline with two branches, and its settings:
//
//	people -> mask -> masked -> public
//	weather -> forecast -> poster
type clinic struct {
	nodes  map[string]graph.Node
	day    string
	groups map[string][]string
	markings.Policy
}

func newClinic() *clinic {
	c := &clinic{nodes: map[string]graph.Node{}, day: "2026-01-31", groups: map[string][]string{}}
	c.set("people", graph.Input{URI: "people/${day}.csv"})
	c.set("mask", graph.Custom{Kind: "mask"}, "people")
	c.set("masked", graph.Output{URI: "masked.csv"}, "mask")
	c.set("public", graph.Output{}, "masked")
	c.set("weather", graph.Input{})
	c.set("forecast", graph.Output{}, "weather")
	c.set("poster", graph.Output{}, "forecast")
	c.Labels = map[string]markings.Label{"people": marked("pii")}
	return c
}

func (c *clinic) set(id string, op graph.Op, from ...string) {
	c.nodes[id] = graph.Node{ID: id, Op: op, From: from}
}

func (c *clinic) group(outputs ...string) { c.groups["g"] = outputs }

func (c *clinic) cut(t *testing.T) (*graph.Graph, []grouping.Job) {
	t.Helper()
	var b graph.Builder
	b.Param("day", graph.Date())
	for _, n := range c.nodes {
		b.AddNode(n)
	}
	g, err := b.Build()
	if err == nil {
		g, err = g.Bind(map[string]string{"day": c.day})
	}
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Groups: c.groups})
	if err != nil {
		t.Fatal(err)
	}
	return g, jobs
}

func (c *clinic) result(t *testing.T) *markings.Result {
	t.Helper()
	g, jobs := c.cut(t)
	r, err := markings.Propagate(g, jobs, c.Policy)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func (c *clinic) outcome(t *testing.T, id string) markings.Outcome {
	t.Helper()
	o, _ := c.result(t).Output(id)
	return o
}

// approve adds a removal from "masked", approved for the pipeline as it now is.
func (c *clinic) approve(t *testing.T, r markings.Removal) {
	r.Output, r.Scope, r.Approval = "masked", markings.Data, markings.Approval{By: "ann", Seal: c.outcome(t, "masked").Seal}
	c.Removals = append(c.Removals, r)
}

func (c *clinic) disown(output string) {
	c.Removals = append(c.Removals, markings.Removal{Output: output, Marking: "pii", Scope: markings.Group})
}

func pii() markings.Removal { return markings.Removal{Marking: "pii"} }

func TestLabels(t *testing.T) {
	for name, c := range map[string]struct {
		edit func(*clinic)
		want string // the labels of masked, public, forecast and poster; then the warnings
	}{
		"data flows": {func(*clinic) {}, "pii; pii; -; -"},
		"a shared job marks, and that travels": {func(c *clinic) { c.group("masked", "forecast") },
			"pii; pii; pii; pii; inherited-marking [forecast]"},
		"a stored output marks the job that reads it": {func(c *clinic) { c.group("public", "poster") },
			"pii; pii; -; pii; inherited-marking [poster]"},
		"an output's own label does not mark its job": {func(c *clinic) {
			c.Labels = map[string]markings.Label{"masked": marked("hr")}
			c.group("masked", "forecast")
		}, "hr; hr; -; -"},
		"a step may be marked":    {func(c *clinic) { c.Labels["mask"] = marked("key") }, "key, pii; key, pii; -; -"},
		"a second name is marked": {func(c *clinic) { c.set("weather", graph.Input{URI: "./PEOPLE/*.csv"}) }, "pii; pii; pii; pii"},
		"a group removal":         {func(c *clinic) { c.group("masked", "forecast"); c.disown("forecast") }, "pii; pii; -; -"},
		"a group removal lapses": {func(c *clinic) { c.set("weather", graph.Union{}, "mask"); c.disown("forecast") },
			"pii; pii; pii; pii; removal-lapsed [forecast]"},
		"a group removal is too late in the next job": {func(c *clinic) { c.group("masked", "forecast"); c.disown("poster") },
			"pii; pii; pii; pii; inherited-marking [forecast]; removal-lapsed [poster]"},
		"a data removal stops just one marking": {func(c *clinic) { c.Labels["people"] = marked("pii", "hr"); c.approve(t, pii()) }, "hr; hr; -; -"},
		"in the mask's job the input is at hand": {func(c *clinic) { c.approve(t, pii()); c.group("masked", "public") },
			"-; pii; -; -; inherited-marking [public]"},
		"and there a group removal holds": {func(c *clinic) { c.approve(t, pii()); c.group("masked", "public"); c.disown("public") }, "-; -; -; -"},
		"another path still carries it": {func(c *clinic) { c.approve(t, pii()); c.set("weather", graph.Union{}, "masked", "people") },
			"-; -; pii; pii"},
		"no approval": {func(c *clinic) { c.approve(t, pii()); c.Removals[0].Approval.By = "" }, "pii; pii; -; -; removal-lapsed [masked]"},
		"an output keeps what it declares": {func(c *clinic) { c.Labels["masked"] = marked("pii"); c.approve(t, pii()) },
			"pii; pii; -; -; idle-removal [masked]"},
		"an organization lifts each list that has it": {func(c *clinic) {
			c.Labels = map[string]markings.Label{"people": markings.Combine(oneOf("a", "b"), oneOf("c")), "mask": oneOf("b", "d")}
			c.approve(t, markings.Removal{Organization: "b"})
		}, "one of (c); one of (c); -; -"},
	} {
		pipeline := newClinic()
		c.edit(pipeline)
		r := pipeline.result(t)
		var got []string
		for _, id := range []string{"masked", "public", "forecast", "poster"} {
			o, _ := r.Output(id)
			got = append(got, strings.Replace(o.Label.String(), "unmarked", "-", 1))
		}
		for _, d := range r.Warnings() {
			got = append(got, fmt.Sprint(d.Code, " ", d.Nodes))
		}
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %s, want %s", name, strings.Join(got, "; "), c.want)
		}
	}
}

func TestAJobKeepsTheLabelThatItsOutputLoses(t *testing.T) {
	c := newClinic()
	c.approve(t, pii())
	_, jobs := c.cut(t)
	for j, job := range jobs {
		if got := c.result(t).Job(j); got.IsZero() == (job.Name == "masked") {
			t.Errorf("job %s is %s", job.Name, got)
		}
	}
}

func TestCeilings(t *testing.T) {
	for want, ceilings := range map[string]map[string]markings.Label{
		"":                           {"masked": markings.Combine(marked("pii", "hr"), oneOf("a"))},
		"would carry one of (a, b),": {"masked": markings.Combine(marked("pii"), oneOf("a", "b", "c"))},
		"have a data removal":        {"public": {}},
		`only from sharing job "g"`:  {"forecast": {}},
	} {
		c := newClinic()
		c.group("masked", "forecast")
		c.Labels["mask"], c.Ceilings = oneOf("a", "b"), ceilings
		g, jobs := c.cut(t)
		if _, err := markings.Propagate(g, jobs, c.Policy); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestMergedStepsCannotHideALabel(t *testing.T) {
	c := newClinic()
	c.set("mask2", graph.Custom{Kind: "mask"}, "people")
	c.set("weather", graph.Union{}, "mask", "mask2")
	c.Labels = map[string]markings.Label{"mask2": marked("key")}
	g, jobs := c.cut(t)
	shared, err := checkpoint.Find(g, jobs, checkpoint.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := markings.Propagate(g, shared.Jobs, c.Policy); err == nil || !strings.Contains(err.Error(), "merged steps") {
		t.Error(err)
	}
}
