package grouping_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
)

type groups = map[string][]string

// chain has in -> step -> a -> b -> c, and step -> z. The single letters are outputs.
func chain(t *testing.T, a graph.Output) *graph.Graph {
	var b graph.Builder
	step := b.Add("step", graph.Custom{Kind: "model"}, b.Add("in", graph.Input{URI: "feed://in"}))
	b.Add("c", graph.Output{}, b.Add("b", graph.Output{}, b.Add("a", a, step)))
	b.Add("z", graph.Output{}, step)
	b.Add("unused", graph.Input{URI: "feed://in"})
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func TestCut(t *testing.T) {
	g := chain(t, graph.Output{})
	for name, c := range map[string]struct {
		grouping.Settings
		want []string // name, after, and steps with those that are stored in brackets
	}{
		"batch": {grouping.Settings{}, []string{"a []: in step a", "z []: in step z", "b [a]: (a) b", "c [b]: (b) c"}},
		"batch with a group": {grouping.Settings{Groups: groups{"g": {"z", "b", "z"}}},
			[]string{"a []: in step a", "g [a]: in step (a) z b", "c [g]: (b) c"}},
		"group named for its output": {grouping.Settings{Groups: groups{"a": {"a", "b", "c", "z"}}}, []string{"a []: in step a z b c"}},
		"stream":                     {grouping.Settings{Mode: graph.Stream}, []string{"default []: in step a z b c"}},
		"stream with a group": {grouping.Settings{Mode: graph.Stream, Groups: groups{"alone": {"c"}}},
			[]string{"default []: in step a z b", "alone [default]: (b) c"}},
	} {
		jobs, err := grouping.Cut(g, c.Settings)
		var got []string
		for _, job := range jobs {
			text := fmt.Sprintf("%s %v:", job.Name, job.After)
			for _, step := range job.Steps {
				text += fmt.Sprintf(map[bool]string{false: " %s", true: " (%s)"}[step.Stored], g.Node(step.Node).ID)
			}
			if got = append(got, text); (job.Color != "") != (c.Groups[job.Name] != nil) {
				t.Errorf("%s: job %s has the colour %q", name, job.Name, job.Color)
			}
		}
		if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
			t.Error(name, diff, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	appended := graph.Output{Write: graph.Append}
	for name, c := range map[string]struct {
		a graph.Output
		grouping.Settings
		want string
	}{
		"the ends of a chain": {graph.Output{}, grouping.Settings{Groups: groups{"ends": {"a", "c"}}},
			`"a" (job "ends") -> "b" (job "b") and "b" (job "b") -> "c" (job "ends")`},
		"the middle of a stream":    {graph.Output{}, grouping.Settings{Mode: graph.Stream, Groups: groups{"mid": {"b"}}}, `split "default"`},
		"a group named like a job":  {graph.Output{}, grouping.Settings{Groups: groups{"z": {"a"}}}, `has the name of the job of output "z"`},
		"an empty group":            {graph.Output{}, grouping.Settings{Groups: groups{"g": nil}}, `group "g" is empty`},
		"read once":                 {graph.Output{}, grouping.Settings{ReadOnce: []string{"in"}}, `"in" in job "a" and "in" in job "z"`},
		"read once, by a twin":      {graph.Output{}, grouping.Settings{ReadOnce: []string{"unused"}}, `"in" in job "a" and "in" in job "z"`},
		"writing what is read":      {graph.Output{URI: "feed://in"}, grouping.Settings{}, "input-is-output"},
		"reading its own append":    {appended, grouping.Settings{Groups: groups{"g": {"a", "b"}}}, "reads-own-append"},
		"reading another's append":  {appended, grouping.Settings{}, ""},
		"a stream reading its own":  {appended, grouping.Settings{Mode: graph.Stream}, ""},
		"read once, by one group":   {graph.Output{}, grouping.Settings{ReadOnce: []string{"in"}, Groups: groups{"g": {"a", "z"}}}, ""},
		"a stream to a single file": {graph.Output{URI: "a.csv"}, grouping.Settings{Mode: graph.Stream}, "bad-write"},
	} {
		_, err := grouping.Cut(chain(t, c.a), c.Settings)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestGonumFindsTheSameOrder(t *testing.T) {
	jobs, err := grouping.Cut(chain(t, graph.Output{}), grouping.Settings{Groups: groups{"g": {"z", "b"}}})
	if err != nil {
		t.Fatal(err)
	}
	if sorted, err := topo.Sort(grouping.Directed(jobs)); fmt.Sprint(sorted) != "[a g c]" || err != nil {
		t.Error(sorted, err)
	}
}
