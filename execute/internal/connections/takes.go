package connections

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/plan"
)

// takes checks the states that a merge phase reads from duplicates which were written by hand, as
// far as their histories tell. It is safe for concurrent use.
type takes struct {
	merge  plan.Step
	inputs []string // the IDs of those that give it states

	mu     sync.Mutex
	builds map[stateSource][]connect.Build
}

// stateSource is a stored output, as one input reads it.
type stateSource struct{ input, place string }

// newTakes returns those of each merge phase in a job that reads inputs.
func newTakes(job plan.Job) (all []*takes) {
	for s, step := range job.Steps {
		if aggregate, _ := step.Op.(graph.Aggregate); aggregate.Phase != graph.Merge {
			continue
		}
		stateParents := func(i int) []int {
			switch job.Steps[i].Op.(type) {
			case graph.Join:
				return job.Steps[i].From[:1]
			case graph.Aggregate:
				if i != s {
					return nil
				}
			}
			return job.Steps[i].From
		}
		t := &takes{merge: step, builds: map[stateSource][]connect.Build{}}
		for _, i := range dag.Upstream(s, stateParents) {
			if input, ok := job.Steps[i].Op.(graph.Input); ok && input.Contribution == nil {
				t.inputs = append(t.inputs, job.Steps[i].ID)
			}
		}
		all = append(all, t)
	}
	return all
}

func (t *takes) witness(input, place string, h connect.History) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.builds[stateSource{input: input, place: place}] = h.Builds
}

// division is the duplicates' input, and into how many shards they cut it.
type division struct {
	input string
	of    int
}

// shardRun is one run of a duplicate.
type shardRun struct{ place, params string }

// buildsKept is how many a [connect.History] has at most.
const buildsKept = 100

// runs returns those of each shard. A stream's restarts are one run, and so is all that a history has begun to forget.
func (t *takes) runs() map[division]map[int][]shardRun {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := map[division]map[int][]shardRun{}
	for source, builds := range t.builds {
		counted := map[string]bool{}
		for _, build := range builds {
			once := build.Stream || len(builds) >= buildsKept
			for input, take := range build.Takes {
				key := fmt.Sprint(input, take)
				if once && counted[key] {
					continue
				}
				counted[key] = true
				d := division{input: input, of: take.Of}
				if all[d] == nil {
					all[d] = map[int][]shardRun{}
				}
				all[d][take.Shard] = append(all[d][take.Shard], shardRun{place: source.place, params: fmt.Sprintf("%q", build.Params)})
			}
		}
	}
	return all
}

// judge fails if a shard has run twice with the same parameters, and more often than another. If all
// have run equally often, each run may have read other rows, as nightly appends do, so that is only noted.
func (t *takes) judge() (notes []string, err error) {
	counts := map[string][]string{} // of shards, by input
	for d, shards := range t.runs() {
		counts[d.input] = append(counts[d.input], phrase.Number(d.of))
		subject := fmt.Sprintf("%q reads the states of %d duplicates that divide %q", t.merge.ID, d.of, d.input)
		fewest, most := spanOfRuns(shards, d.of)
		repeated, twice := repeatedShard(shards, most)
		switch {
		case twice != nil && fewest < most:
			return nil, fault.Blame(t.merge, execute.Permanent(fmt.Errorf(
				"shard %d of %d of %q is there twice, in %s, so its rows would count twice; remove one, or correct that duplicate's take",
				repeated, d.of, d.input, phrase.Names(twice))))
		case twice != nil:
			notes = append(notes, fmt.Sprintf("%s, and each is there %d times: that is right only if each run read other rows", subject, most))
		case fewest < most:
			notes = append(notes, fmt.Sprintf("%s, and %s, so its results may lack those rows", subject, describeMissing(shards, d.of, most)))
		}
	}
	for _, input := range diag.Keys(counts) {
		if of := counts[input]; len(of) > 1 {
			slices.Sort(of)
			notes = append(notes, fmt.Sprintf("%q reads states for which %q was divided into %s shards: that is right only if those read other rows",
				t.merge.ID, input, phrase.List(of, len(of))))
		}
	}
	slices.Sort(notes)
	return notes, nil
}

// spanOfRuns returns the fewest and the most that any shard has.
func spanOfRuns(shards map[int][]shardRun, of int) (fewest, most int) {
	var counts []int
	for _, runs := range shards {
		counts = append(counts, len(runs))
	}
	if len(shards) < of {
		counts = append(counts, 0)
	}
	return slices.Min(counts), slices.Max(counts)
}

// repeatedShard returns one that has so many runs, with the places of two that had the same parameters; or no places.
func repeatedShard(shards map[int][]shardRun, count int) (shard int, places []string) {
	for _, shard := range slices.Sorted(maps.Keys(shards)) {
		first := map[string]string{} // the place, by parameters
		for _, run := range shards[shard] {
			if place, seen := first[run.params]; seen && len(shards[shard]) == count {
				return shard, slices.Compact(slices.Sorted(slices.Values([]string{place, run.place})))
			}
			first[run.params] = run.place
		}
	}
	return 0, nil
}

func describeMissing(shards map[int][]shardRun, of, most int) string {
	const mostListed = 10
	var missing []string
	for shard := range of {
		if len(shards[shard]) < most {
			missing = append(missing, fmt.Sprint("shard ", shard))
		}
	}
	if most > 1 {
		return "a run is missing of " + phrase.List(missing, mostListed)
	}
	return "the states are missing of " + phrase.List(missing, mostListed)
}
