package markings_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

func why(t *testing.T, c *clinic, output, name string) markings.Explanation {
	t.Helper()
	all, err := c.result(t).Why(output, name)
	if err != nil || len(all) != 1 {
		t.Fatal(all, err)
	}
	return all[0]
}

func TestWhyNamesEachHop(t *testing.T) {
	c := newClinic()
	c.group("public", "forecast")
	e := why(t, c, "poster", "")
	want := []markings.Origin{{Node: "people", DeclaredOn: "people", Path: []markings.Hop{
		{To: "mask"}, {To: "masked"}, {To: "forecast", SharedJob: "g"}, {To: "poster"},
	}}}
	if diff := cmp.Diff(want, e.Origins); diff != "" {
		t.Error(diff)
	}
	if len(e.Fixes) != 2 || !slices.Equal(e.Fixes[0].Move, []string{"forecast"}) {
		t.Fatalf("%+v", e.Fixes)
	}
	if c.Removals = e.Fixes[1].Removals; !c.outcome(t, "poster").Label.IsZero() {
		t.Errorf("%s did not help", e.Fixes[1].Text)
	}
	if e = why(t, c, "poster", "pii"); !strings.Contains(e.String(), "does not carry pii") || len(e.Removals) != 1 || !e.Removals[0].Holds {
		t.Error(e)
	}
}

func TestWhyGivesEachOriginByAShortestPath(t *testing.T) {
	c := newClinic()
	c.set("alias", graph.Input{URI: "people/"})
	c.set("weather", graph.Union{}, "public", "people", "alias")
	c.disown("masked")
	e := why(t, c, "forecast", "pii")
	path := []markings.Hop{{To: "weather"}, {To: "forecast"}}
	want := []markings.Origin{{Node: "alias", DeclaredOn: "people", Path: path}, {Node: "people", DeclaredOn: "people", Path: path}}
	if diff := cmp.Diff(want, e.Origins); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(e.String(), "the group removal on masked has lapsed") {
		t.Error(e)
	}
	c.Removals = e.Fixes[1].Removals
	if c.outcome(t, "forecast").Label.IsZero() {
		t.Error("the advised removal holds before anyone has approved it")
	}
	if c.Removals[0].Approval.By = "ann"; !c.outcome(t, "forecast").Label.IsZero() {
		t.Error("the advised removal does not hold once approved")
	}
}

func TestReach(t *testing.T) {
	c := newClinic()
	c.Labels["people"] = markings.Combine(marked("pii"), oneOf("a"))
	c.group("masked", "forecast")
	c.approve(t, markings.Removal{Organization: "a"})
	c.disown("forecast")
	got, err := c.result(t).Reach("people")
	want := []markings.Reached{
		{Output: "forecast", Part: oneOf("a"), Inherited: true},
		{Output: "masked", Part: marked("pii")},
		{Output: "poster", Part: oneOf("a"), Inherited: true},
		{Output: "public", Part: marked("pii")},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestQuestionsAboutTheWrongNode(t *testing.T) {
	r := newClinic().result(t)
	if _, err := r.Why("mask", ""); err == nil || !strings.Contains(err.Error(), "not an output") {
		t.Error(err)
	}
	if _, err := r.Reach("peeple"); err == nil || !strings.Contains(err.Error(), `did you mean "people"?`) {
		t.Error(err)
	}
}
