package grouping_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/internal/planning/rgb"
)

func TestGroupsHaveColoursThatCanBeToldApart(t *testing.T) {
	if d := rgb.Distance("#ff0000", "#000000"); math.Abs(d-117.3) > 0.1 { // Red is (53.2, 80.1, 67.2).
		t.Fatalf("red is %v from black", d)
	}
	for count, chosen := range map[int]map[string]string{16: nil, 14: {"group 3": "#A6CEE0", "group 5": "#101010"}} {
		var b graph.Builder
		b.Add("in", graph.Input{})
		groups := map[string][]string{}
		for i := range count {
			groups[fmt.Sprint("group ", i)] = []string{b.Add(fmt.Sprint("out", i), graph.Output{}, "in")}
		}
		g, err := b.Build()
		if err != nil {
			t.Fatal(err)
		}
		jobs, err := grouping.Cut(g, grouping.Settings{Groups: groups, Colors: chosen})
		if err != nil {
			t.Fatal(err)
		}
		seen := []string{"#eeeeee", "#ffffff", "#fff3a0"}
		for _, job := range jobs {
			for _, other := range seen {
				if rgb.Distance(job.Color, other) < 20 {
					t.Errorf("%s has %s, which is like %s", job.Name, job.Color, other)
				}
			}
			if isDark := rgb.IsDark(job.Color); isDark != (chosen[job.Name] == "#101010") {
				t.Errorf("%s has %s, whose being dark is %t", job.Name, job.Color, isDark)
			}
			seen = append(seen, job.Color)
		}
	}
}
