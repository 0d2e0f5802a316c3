package markings_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

// Approvals name seals, so no release may change this one.
func TestSealsAreFixed(t *testing.T) {
	c := newClinic()
	c.Labels["mask"] = oneOf("a", "b")
	if got := c.outcome(t, "public").Seal; got != "60b61276ee0b5d4935485ed2ac1ae5455347d06351f29a5d2ebe372cb20b91db" {
		t.Error(got)
	}
}

func TestWhatKeepsAnApprovalAndWhatVoidsIt(t *testing.T) {
	for holds, edits := range map[bool]map[string]func(*clinic){
		true: {
			"a new value":        func(c *clinic) { c.day = "2026-02-01" },
			"an unrelated edit":  func(c *clinic) { c.set("weather", graph.Input{URI: "rain.csv"}) },
			"an unrelated label": func(c *clinic) { c.Labels["weather"] = marked("pii") },
			"a new reader":       func(c *clinic) { c.set("copy", graph.Output{}, "mask") },
			"a group":            func(c *clinic) { c.group("masked", "forecast") },
			"a renamed step": func(c *clinic) {
				c.set("hide", graph.Custom{Kind: "mask"}, "people")
				c.nodes["masked"].From[0] = "hide"
			},
			"a seal in capitals": func(c *clinic) { c.Removals[0].Approval.Seal = strings.ToUpper(c.Removals[0].Approval.Seal) },
		},
		false: {
			"an edit upstream":        func(c *clinic) { c.set("mask", graph.Custom{Kind: "mask", Version: "2"}, "people") },
			"another input":           func(c *clinic) { c.set("people", graph.Input{URI: "staff/${day}.csv"}) },
			"skipping the mask":       func(c *clinic) { c.nodes["masked"].From[0] = "people" },
			"another destination":     func(c *clinic) { c.set("masked", graph.Output{URI: "www/masked.csv"}, "mask") },
			"a new marking":           func(c *clinic) { c.Labels["people"] = marked("pii", "health") },
			"a new organization":      func(c *clinic) { c.Labels["mask"] = oneOf("a") },
			"a new origin of the old": func(c *clinic) { c.Labels["mask"] = marked("pii") },
			"a marked second name":    func(c *clinic) { c.set("all", graph.Input{URI: "people/"}); c.Labels["all"] = marked("health") },
			"another output's seal":   func(c *clinic) { c.Removals[0].Approval.Seal = c.outcome(t, "public").Seal },
		},
	} {
		for name, edit := range edits {
			c := newClinic()
			c.approve(t, pii())
			edit(c)
			if o := c.outcome(t, "masked"); o.Removals[0].Holds != holds || o.Label.Covers(marked("pii")) == holds {
				t.Errorf("after %s it is %s: %s", name, o.Label, o.Removals[0].Reason)
			}
		}
	}
}

func TestAMarkingNewlyInheritedUpstreamChangesTheSeal(t *testing.T) {
	c := newClinic()
	c.Labels["weather"] = marked("licensed")
	before := c.outcome(t, "public").Seal
	if c.group("masked", "forecast"); c.outcome(t, "public").Seal == before {
		t.Error("the seal is the same")
	}
}

func TestTheAuthorizer(t *testing.T) {
	for _, answer := range []error{nil, errors.New("ann has left")} {
		c := newClinic()
		c.approve(t, pii())
		c.disown("forecast")
		c.Removals = append(c.Removals, markings.Removal{Output: "public", Marking: "pii", Scope: markings.Data, Approval: markings.Approval{By: "bob", Seal: "stale"}})
		var asked []markings.Removal
		c.Authorizer = func(r markings.Removal) error {
			asked = append(asked, r)
			return answer
		}
		o := c.outcome(t, "masked")
		if diff := cmp.Diff(c.Removals[:1], asked); diff != "" {
			t.Errorf("it must be asked only about the approval that names the present seal:\n%s", diff)
		}
		if o.Label.IsZero() != (answer == nil) || answer != nil && !strings.Contains(o.Removals[0].Reason, "ann has left") {
			t.Errorf("with the answer %v: %+v", answer, o)
		}
	}
	c := newClinic()
	if c.approve(t, pii()); !strings.Contains(c.outcome(t, "masked").Removals[0].Reason, "no authorizer checked") {
		t.Error("an unchecked claim is not called one")
	}
}
