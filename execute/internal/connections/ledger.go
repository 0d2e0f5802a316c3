package connections

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// ledger follows the histories of what a job reads, and works out those of what it writes.
// It is safe for concurrent use.
type ledger struct {
	job   plan.Job
	build string
	// versions has, by ID, those of the inputs of which a batch job takes a share. It is set before any row is read.
	versions map[string]string

	mu      sync.Mutex
	found   map[string]connect.History // by output: of the rows that are read from it, or that it holds back
	written map[string]connect.History // by output; nil if it must be worked out again
}

// witness adds to what is known of the rows that come from an output.
func (l *ledger) witness(output string, h connect.History) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.found[output]
	after := before.Append(connect.History{Provenance: h.Provenance, Unrecorded: h.Unrecorded})
	if !reflect.DeepEqual(before, after) {
		l.found[output], l.written = after, nil
	}
}

// histories returns that of each of the job's outputs. It fails if an approval does not cover what has been witnessed.
func (l *ledger) histories() (map[string]connect.History, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.written != nil {
		return l.written, nil
	}
	found := map[string]markings.Provenance{}
	for output, h := range l.found {
		found[output] = h.Provenance
	}
	traced, err := l.job.Derivation.Trace(found)
	if err != nil {
		return nil, execute.Permanent(err)
	}
	l.written = map[string]connect.History{}
	for s, step := range l.job.Steps {
		if !step.IsSink() {
			continue
		}
		takes, unrecorded := l.upstream(s)
		l.written[step.ID] = connect.History{
			Label:      step.Dataset.Label,
			Schema:     step.Dataset.Schema,
			Builds:     []connect.Build{{ID: l.build, Params: l.job.Params, Takes: takes, Version: l.version(takes)}},
			Provenance: traced[step.ID],
			Unrecorded: len(unrecorded) > 0 || traced[step.ID] == nil, // A plan of the first release has no derivation.
		}
	}
	return l.written, nil
}

// version returns the [connect.Build.Version] of some takes.
func (l *ledger) version(takes map[string]partition.Take) string {
	var versions []string
	for _, id := range diag.Keys(takes) {
		versions = append(versions, l.versions[id])
	}
	if len(versions) == 0 || slices.Contains(versions, "") {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q", versions)))
}

// upstream returns the takes of the inputs that step s is computed from, and the outputs among its sources that have unrecorded rows.
func (l *ledger) upstream(s int) (takes map[string]partition.Take, unrecorded []string) {
	for _, i := range dag.Upstream(s, func(i int) []int { return l.job.Steps[i].From }) {
		step := l.job.Steps[i]
		if l.found[step.ID].Unrecorded {
			unrecorded = append(unrecorded, step.ID)
		}
		if step.IsSource() && step.Dataset.Source.Take != nil {
			if takes == nil {
				takes = map[string]partition.Take{}
			}
			takes[step.ID] = *step.Dataset.Source.Take
		}
	}
	return takes, unrecorded
}

// unchecked returns a note for each approval that rests on rows with no history.
func (l *ledger) unchecked() (notes []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for s, step := range l.job.Steps {
		if !step.IsSink() || !l.job.Derivation.Approved(step.ID) {
			continue
		}
		if _, unrecorded := l.upstream(s); len(unrecorded) > 0 {
			notes = append(notes, fmt.Sprintf("the data removal on %q rests on rows of %s that have no recorded history, "+
				"so nothing shows that the approved logic wrote them", step.ID, phrase.Names(unrecorded)))
		}
	}
	return notes
}
