package markings_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/markings"
)

func marked(names ...string) markings.Label { return markings.Label{Markings: names} }

func oneOf(names ...string) markings.Label { return markings.Label{Organizations: [][]string{names}} }

func TestCombineCollectsListsAndNeverMergesThem(t *testing.T) {
	got := markings.Combine(marked("pii", "hr"), oneOf("b", "a", "b"), oneOf("c", "b"), oneOf("a", "b", "d"), marked("pii"), oneOf("a", "b"))
	if want := "hr, pii, one of (a, b), one of (b, c)"; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAllows(t *testing.T) {
	label := markings.Combine(marked("hr", "pii"), oneOf("a", "b"), oneOf("b", "c"))
	for _, c := range []struct {
		holds, in string
		want      bool
	}{
		{"hr pii", "b", true}, {"x pii hr", "c a", true}, {"hr pii", "a", false}, {"hr pii", "", false}, {"pii", "b", false}, {"HR PII", "b", false},
	} {
		if label.Allows(markings.Reader{Markings: strings.Fields(c.holds), Organizations: strings.Fields(c.in)}) != c.want {
			t.Errorf("%+v", c)
		}
	}
	if !(markings.Label{}).Allows(markings.Reader{}) || oneOf().Allows(markings.Reader{Organizations: []string{"a"}}) {
		t.Error("no label must allow everyone, and an empty list nobody")
	}
	if !oneOf("a").Covers(oneOf("a", "b")) || oneOf("a", "b").Covers(oneOf("a")) {
		t.Error("the shorter list must be the stricter")
	}
}
