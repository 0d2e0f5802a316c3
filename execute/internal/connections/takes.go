package connections

import (
	"cmp"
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

// newTakes returns those of each merge phase in a job.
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

// shardRun is one build of a duplicate.
type shardRun struct {
	stateSource
	params, version string
}

// runs returns those of each shard, in a fixed order.
func (t *takes) runs() map[division]map[int][]shardRun {
	t.mu.Lock()
	defer t.mu.Unlock()
	byName := func(a, b stateSource) int {
		return cmp.Or(cmp.Compare(a.place, b.place), cmp.Compare(a.input, b.input))
	}
	all := map[division]map[int][]shardRun{}
	for _, source := range slices.SortedFunc(maps.Keys(t.builds), byName) {
		for _, build := range t.builds[source] {
			run := shardRun{stateSource: source, params: fmt.Sprintf("%q", build.Params), version: build.Version}
			for input, take := range build.Takes {
				if take.Shard < 0 || take.Shard >= take.Of { // A host's history may hold anything.
					continue
				}
				d := division{input: input, of: take.Of}
				if all[d] == nil {
					all[d] = map[int][]shardRun{}
				}
				all[d][take.Shard] = append(all[d][take.Shard], run)
			}
		}
	}
	return all
}

// judge fails if a shard is there twice, and otherwise notes what may be wrong.
func (t *takes) judge() (notes []string, err error) {
	all := t.runs()
	byName := func(a, b division) int { return cmp.Or(cmp.Compare(a.input, b.input), a.of-b.of) }
	divisions := slices.SortedFunc(maps.Keys(all), byName)
	for i, d := range divisions {
		counts := make([]int, d.of) // of each shard's places
		for shard := range counts {
			counts[shard] = countPlaces(all[d][shard])
		}
		fewest := slices.Min(counts)
		for shard, count := range counts {
			if first, second, found := findRepeat(all[d][shard], count > fewest); found {
				return nil, t.errTwice(d, shard, first, second)
			}
		}
		if doubt := describeCounts(counts); doubt != "" {
			notes = append(notes, fmt.Sprintf("%q reads the states of %d duplicates that divide %q, and %s", t.merge.ID, d.of, d.input, doubt))
		}
		if i > 0 && divisions[i-1].input == d.input {
			const note = "%q reads states for which %q was divided both by %d and by %d: that is right only if those read other rows"
			notes = append(notes, fmt.Sprintf(note, t.merge.ID, d.input, divisions[i-1].of, d.of))
		}
	}
	return notes, nil
}

func (t *takes) errTwice(d division, shard int, first, second shardRun) error {
	const cause = "shard %d of %d of %q is there twice, in %s, so its rows would count twice; remove one, or correct that duplicate's take"
	places := slices.Compact([]string{first.place, second.place})
	return fault.Blame(t.merge, execute.Permanent(fmt.Errorf(cause, shard, d.of, d.input, phrase.Names(places))))
}

func countPlaces(runs []shardRun) int {
	return len(slices.CompactFunc(slices.Clone(runs), func(a, b shardRun) bool { return a.stateSource == b.stateSource }))
}

// findRepeat finds two runs of a shard with the same parameters that read the same version of its data. Other runs may
// have read other rows, as nightly appends and a stream's restarts do. But if the shard is in more places than another,
// any two in different places count, since each machine's copy of the data has a version of its own.
func findRepeat(runs []shardRun, surplus bool) (first, second shardRun, found bool) {
	byParams := map[string]shardRun{}
	byVersion := map[[2]string]shardRun{}
	for _, run := range runs {
		if earlier, seen := byParams[run.params]; seen && surplus && earlier.stateSource != run.stateSource {
			return earlier, run, true
		}
		same := [2]string{run.params, run.version}
		if earlier, seen := byVersion[same]; seen && run.version != "" {
			return earlier, run, true
		}
		byParams[run.params] = run
		byVersion[same] = run
	}
	return first, second, false
}

// describeCounts says what is doubtful about how many places each shard is in, or returns "".
func describeCounts(counts []int) string {
	const mostListed = 10
	var missing []string
	for shard, count := range counts {
		if count == 0 {
			missing = append(missing, fmt.Sprint("shard ", shard))
		}
	}
	fewest, most := slices.Min(counts), slices.Max(counts)
	switch {
	case missing != nil:
		return "those of " + phrase.List(missing, mostListed) + " are missing, so its results may lack their rows"
	case fewest < most:
		return fmt.Sprintf("shard %d is in %d places and shard %d in %d, so rows may count twice or be missing",
			slices.Index(counts, most), most, slices.Index(counts, fewest), fewest)
	}
	return ""
}
