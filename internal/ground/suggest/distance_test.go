package suggest

import (
	"testing"

	"pgregory.net/rapid"
)

func TestABoundChangesNoDistanceWithinIt(t *testing.T) {
	name := rapid.StringMatching(`[ab]{0,9}`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := []rune(name.Draw(t, "a")), []rune(name.Draw(t, "b"))
		most := rapid.IntRange(0, 4).Draw(t, "most")
		got, want := distance(a, b, most), distance(a, b, 100)
		if min(got, most+1) != min(want, most+1) {
			t.Errorf("got %d, want %d", got, want)
		}
	})
}
