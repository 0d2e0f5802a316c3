package profiles_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/profiles"
)

func TestTheCatalogue(t *testing.T) {
	define := map[string]profiles.Profile{"large": {Parallelism: 3}, "lean": {Memory: profiles.MiB, Settings: map[string]string{"a": "b"}}}
	for _, want := range []profiles.Profile{
		{Name: "xsmall", Parallelism: 1, Memory: 2 * profiles.GiB},
		{Name: "medium", Parallelism: 4, Memory: 8 * profiles.GiB},
		{Name: "xlarge", Parallelism: 16, Memory: 32 * profiles.GiB},
		{Name: "large", Parallelism: 3, Memory: 6 * profiles.GiB},
		{Name: "lean", Parallelism: 2, Memory: profiles.MiB, Settings: map[string]string{"a": "b"}},
	} {
		choices, err := profiles.Assign([]grouping.Job{{Name: "j"}}, profiles.Settings{Default: want.Name, Define: define})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, choices[0].Profile); diff != "" {
			t.Error(diff)
		}
	}
}

func TestWrongSettingsAreFoundWithNoJobs(t *testing.T) {
	_, err := profiles.Assign(nil, profiles.Settings{
		Groups: map[string]string{"j": "tiny"},
		Define: map[string]profiles.Profile{"a": {Parallelism: -1}, "b": {Memory: -1}, "c": {Name: "d"}},
	})
	var codes []string
	for _, d := range graph.Diagnostics(err) {
		codes = append(codes, d.Code)
	}
	if diff := cmp.Diff([]string{"bad-profile", "bad-profile", "bad-profile", "unknown-profile"}, codes); diff != "" {
		t.Error(diff)
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{
		"8GiB": "8GiB", "1.5 gib": "1536MiB", "1kb": "1000B", "010B": "10B", "2048TiB": "2048TiB",
		"": "", "8": "", "GiB": "", "-1GiB": "", "0B": "", "1e3B": "", "8G": "", "99999999TiB": "",
	} {
		var size profiles.Size
		if err := size.UnmarshalText([]byte(text)); (err != nil) != (want == "") || err == nil && size.String() != want {
			t.Errorf("%q: got %s, %v; want %q", text, size, err, want)
		}
	}
}
