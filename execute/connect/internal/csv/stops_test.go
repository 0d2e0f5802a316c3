package csv

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestListStopsMatchesItsTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.SampledFrom([]string{",", ",\n\ra", "abcdefghijklmno;,\xac\x8a"}).Draw(t, "letters")
		text := rapid.SliceOfN(rapid.SampledFrom([]byte(letters)), block+1, 6*block).Draw(t, "text")
		text = text[:len(text)-block] // The rest is its padding.
		base, want := rapid.IntRange(0, len(text)).Draw(t, "base"), rapid.IntRange(1, 300).Draw(t, "want")
		size := min(want, len(text)-base+1) + block
		got, twin := make([]int32, size+1), make([]int32, size)
		n, m := listStops(got[:size:size], want, text, base, ','), listStopsByWord(twin, want, text, base, ',')
		if !slices.Equal(got[:n], twin[:m]) || got[size] != 0 {
			t.Fatalf("got %v, where its twin gives %v", got, twin[:m])
		}
	})
}
