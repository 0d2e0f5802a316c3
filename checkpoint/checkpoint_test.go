package checkpoint_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
)

type storage = map[string]checkpoint.Storage

func find(t *testing.T, b *graph.Builder, mode graph.Mode, s checkpoint.Settings) (*graph.Graph, *checkpoint.Result, error) {
	t.Helper()
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	jobs, err := grouping.Cut(g, grouping.Settings{Mode: mode})
	if err != nil {
		t.Fatal(err)
	}
	before := fmt.Sprint(jobs)
	r, err := checkpoint.Find(g, jobs, s)
	if fmt.Sprint(jobs) != before {
		t.Error("the given jobs were changed")
	}
	return g, r, err
}

func TestInsideAJob(t *testing.T) {
	const apart = "in a1(0) a2(0) b1(1) b2(2) x(3) y(4) | in auto [a1 a2]"
	for name, c := range map[string]struct {
		volatile bool
		checkpoint.Settings
		want string // the steps with their parents, then the checkpoints
	}{
		"equal logic":                {want: "in a1+a2(0) b1+b2(1) x(2) y(2) | b1 auto [x y]"},
		"equal storage":              {Settings: checkpoint.Settings{Storage: storage{"b1": "disk", "b2": "disk"}}, want: "in a1+a2(0) b1+b2(1) x(2) y(2) | b1 disk [x y]"},
		"other storage":              {Settings: checkpoint.Settings{Storage: storage{"b1": "disk"}}, want: "in a1+a2(0) b1(1) b2(1) x(2) y(3) | a1 auto [b1 b2]"},
		"something volatile above":   {volatile: true, want: apart},
		"another setting above them": {Settings: checkpoint.Settings{Variants: map[string]string{"a2": "gather"}}, want: apart},
		"never":                      {volatile: true, Settings: checkpoint.Settings{Storage: storage{"in": "never"}}, want: "in in a1(0) a2(1) b1(2) b2(3) x(4) y(5) |"},
	} {
		var b graph.Builder
		in, first := b.Add("in", graph.Input{}), graph.Custom{Kind: "a", Volatile: c.volatile}
		b.Add("x", graph.Output{}, b.Add("b1", graph.Custom{Kind: "b"}, b.Add("a1", first, in)))
		b.Add("y", graph.Output{}, b.Add("b2", graph.Custom{Kind: "b"}, b.Add("a2", first, in)))
		g, r, err := find(t, &b, graph.Stream, c.Settings)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, step := range r.Jobs[0].Steps {
			text := g.Node(step.Node).ID
			for _, twin := range step.Merged {
				text += "+" + g.Node(twin).ID
			}
			for _, p := range step.From {
				text += fmt.Sprintf("(%d)", p)
			}
			got = append(got, text)
		}
		got = append(got, "|")
		for _, kept := range r.Checkpoints[0] {
			got = append(got, fmt.Sprint(kept.Node, " ", kept.Storage, " ", kept.Readers))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %s, want %s", name, strings.Join(got, " "), c.want)
		}
	}
}

func TestAcrossJobs(t *testing.T) {
	var b graph.Builder
	in := b.Add("in", graph.Input{})
	b.Add("a-unused-twin", graph.Custom{Kind: "clean"}, in)
	clean := b.Add("clean", graph.Custom{Kind: "clean"}, in)
	middle := b.Add("middle", graph.Output{}, b.Add("first", graph.Output{}, clean))
	b.Add("last", graph.Output{}, b.Add("both", graph.Union{}, middle, b.Add("clean-again", graph.Custom{Kind: "clean"}, in)))
	b.Add("other", graph.Output{}, in)
	_, r, err := find(t, &b, graph.Batch, checkpoint.Settings{})
	if err != nil {
		t.Fatal(err)
	}
	want := []checkpoint.Repeat{ // The jobs are first, other, middle and last.
		{Nodes: []string{"in"}, Jobs: []int{0, 1, 3}, Between: []int{2}},
		{Nodes: []string{"clean"}, Jobs: []int{0, 3}, Between: []int{2}},
	}
	if diff := cmp.Diff(want, r.Repeats); diff != "" {
		t.Error(diff)
	}
}

func TestNeverIsRefusedWhereItCannotWork(t *testing.T) {
	var b graph.Builder
	last, all := b.Add("dice", graph.Custom{Kind: "dice", Volatile: true}, b.Add("in", graph.Input{})), storage{}
	for i := range 40 {
		last = b.Add(fmt.Sprint("u", i), graph.Union{}, last, last)
		all[last] = checkpoint.Never
	}
	b.Add("out", graph.Output{}, last)
	for want, s := range map[string]checkpoint.Settings{
		`"dice" cannot be computed again`:        {Storage: storage{"dice": checkpoint.Never}},
		`"in" cannot be computed again`:          {Storage: storage{"in": checkpoint.Never}, ReadOnce: []string{"in"}},
		`"u30" would be computed over 256 times`: {Storage: all},
	} {
		if _, _, err := find(t, &b, graph.Batch, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
