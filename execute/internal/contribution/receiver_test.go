package contribution

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/testseed"
	"github.com/pipeplan/pipeplan/plan"
)

func TestMain(m *testing.M) { testseed.Main(m) }

func newReceiver() *Receiver {
	input := graph.Input{Contribution: &graph.Contribution{Node: 1, Of: 2}}
	return NewReceiver(plan.Job{Mode: graph.Stream}, plan.Step{Op: input, Dataset: &plan.Dataset{Contribution: "id"}})
}

// Rows and markers come in any order, across restarts. The watermark of segment n is n.
func TestProgressNeverPassesARowThatHasNotCome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		counts := rapid.SliceOfN(rapid.IntRange(0, 3), 1, 6).Draw(t, "rows of each segment")
		var tags []string
		for segment, rows := range counts {
			row := tag{id: "id", run: "run", segment: segment}
			for range rows {
				tags = append(tags, string(row.text()))
			}
			row.marker = &marker{Rows: int64(rows), Progress: Progress{Watermark: int64(segment), End: segment == len(counts)-1}}
			tags = append(tags, string(row.text()))
		}
		r := newReceiver()
		take := func(text string) error {
			parsed, err := parseTag(text)
			if accepted, _ := r.accepts(parsed); err != nil || !accepted {
				t.Fatalf("%s is refused: %v", text, err)
			}
			if r.Progress().Watermark >= int64(parsed.segment) {
				return errors.Join(errors.New("it is late"), r.count(parsed, 1))
			}
			return r.count(parsed, 1)
		}
		for _, text := range rapid.Permutation(tags).Draw(t, "order") {
			if err := take(text); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			stored, err := json.Marshal(r.Save())
			var saved Received
			if err := errors.Join(err, json.Unmarshal(stored, &saved)); err != nil {
				t.Fatal(err)
			}
			r = newReceiver()
			r.Resume(saved)
		}
		if err := r.Whole(); err != nil {
			t.Fatal(err)
		}
		if err := take(rapid.SampledFrom(tags).Draw(t, "again")); err == nil || !strings.Contains(err.Error(), "node-1 is repeated") {
			t.Fatalf("a repeat gave %v", err)
		}
	})
}

func TestTagsThatAreRefused(t *testing.T) {
	for text, want := range map[string]error{
		"": errUntagged, "7": errUntagged, "v1:id:run": errUntagged, "v1:id:run:-1": errUntagged, "v1:id:run:0:{": errUntagged, "v2:whatever": errNewer,
	} {
		if _, err := parseTag(text); !errors.Is(err, want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
