// Package rewrite finds a faster way to the rows of a batch job.
//
// [Job] moves filters toward the sources, makes outer joins inner where a filter allows, orders inner joins
// by their estimated sizes, builds each join's table on its smaller side, and says what sources may skip.
// It is pure. An executor calls it as a job starts, with what its connectors know of the inputs.
//
// The law that it keeps: however wrong the statistics, the rewritten job gives the declared job's rows, and
// no row makes it fail unless that would. A failure in a row that no output needs may vanish.
package rewrite

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
	"github.com/pipeplan/pipeplan/plan"
)

// Statistics is what is known of the data of a source. It only guides choices, so it may be
// rough or out of date. A zero field is unknown.
type Statistics struct {
	Rows, Bytes int64
	// Columns is by name.
	Columns map[string]Column
	// Skips means that the source can leave out rows that a filter or a join will drop, and so should get a [Scan].
	Skips bool
	// Rereads means that reading some columns again costs less than holding them, so several steps may each read the source.
	Rereads bool
}

// Column is what is known of one column's values.
type Column struct {
	// Min and Max are text, as a parameter's value is: "12.5", "2026-01-31".
	Min, Max string
	Distinct int64
}

// Result is a job as it is best run.
type Result struct {
	// Job has the declared job's outputs, labels and name. A step keeps its ID and its fingerprint wherever it has
	// moved to, and one that is added has For. The ID of a filter that has moved away whole is among the Merged of the
	// step that now gives its rows. Each step's Estimate is the one that was derived, unless the job is marked.
	Job     plan.Job
	Changes []Change
	// Scans has an entry, by step, for each source that may leave some rows out.
	Scans map[int]Scan
}

// Change is one rewrite. That of a marked job quotes no statistic.
type Change struct {
	Rule Rule `json:"rule"`
	// Nodes are the IDs of the declared nodes concerned.
	Nodes []string `json:"nodes"`
	// Reason is for people, and its wording may change.
	Reason string `json:"reason"`
}

// Rule is a kind of [Change].
type Rule string

// The rules, in the order in which they are applied.
const (
	Reread     Rule = "reread"      // a source is read again, where sharing it would make a join hold its rows
	OuterJoin  Rule = "outer-join"  // a join no longer gives unmatched rows that are dropped later
	MoveFilter Rule = "move-filter" // a condition is tested earlier
	JoinOrder  Rule = "join-order"  // joins run in another order
	JoinSide   Rule = "join-side"   // a join's table is of its left side
	Shuffle    Rule = "shuffle"     // an aggregate's rows cross between shards, and not its states
	Skip       Rule = "skip"        // a source has a Scan
)

// Scan says which rows of a source no output needs. Later steps drop them anyway.
type Scan struct {
	// Where has conditions, none of which can fail. A row is needed only if all are true.
	Where []string
	Keys  []Key
}

// Key says that a row is needed only if its value in a column is among those of one key of a join's table.
type Key struct {
	Column string
	// Join is a position in the job's steps, and Pair one in that join's On.
	Join, Pair int
	// Whole means that the rows are grouped on their way there. Of those with one value, leave out all or none.
	Whole bool
}

// Job rewrites a job, given the statistics of any of its sources by their IDs. It leaves the job itself unchanged.
// A stream, a job with NoRewrite, and one whose columns are not all known come back as they are.
func Job(job plan.Job, sources map[string]Statistics) Result {
	if Wants(job) && job.Validate() == nil {
		// Where a plan rests on the side that rows are on, as a duplicate's does, it may refuse the joins' new order.
		for _, reorder := range []bool{true, false} {
			if result, err := apply(job, sources, reorder); err == nil {
				return result
			}
		}
	}
	return Result{Job: job}
}

// Wants reports whether [Job] could change a job, and so whether statistics are worth gathering.
func Wants(job plan.Job) bool {
	return job.Mode == graph.Batch && !job.NoRewrite && slices.ContainsFunc(job.Steps, func(s plan.Step) bool {
		switch s.Op.(type) {
		case graph.Filter, graph.Join:
			return true
		}
		return false
	})
}

// rewriter is the work on one job.
type rewriter struct {
	job     plan.Job
	sources map[string]Statistics
	nodes   []*node // parents first
	loaded  []*node // those of the declared steps, in their order
	ids     unique.Names
	changes []Change
}

func apply(job plan.Job, sources map[string]Statistics, reorder bool) (Result, error) {
	r := &rewriter{job: job, sources: sources, ids: unique.Names{}}
	if err := r.load(); err != nil {
		return Result{}, err
	}
	r.calibrate()
	r.rereadSources()
	r.moveFilters()
	r.estimateAll()
	r.arrangeJoins(reorder)
	r.shuffleAggregates()
	r.findKeys()
	return r.assemble()
}

func (r *rewriter) arrangeJoins(reorder bool) {
	isJoin := func(n *node) bool { return n.Op.Name() == graph.Join{}.Name() }
	if !slices.ContainsFunc(r.nodes, isJoin) {
		return
	}
	if reorder {
		r.postponeLookups()
	}
	r.weigh()
	if reorder {
		r.orderJoins()
	}
	r.chooseSides()
}

func (r *rewriter) note(rule Rule, nodes []string, format string, args ...any) {
	r.changes = append(r.changes, Change{Rule: rule, Nodes: nodes, Reason: fmt.Sprintf(format, args...)})
}

// figures returns a remark that quotes estimates, unless the job is marked: they come from its data.
func (r *rewriter) figures(format string, rows ...float64) string {
	if !r.job.Label.IsZero() {
		return ""
	}
	var counts []any
	for _, n := range rows {
		counts = append(counts, about(n))
	}
	return " (" + fmt.Sprintf(format, counts...) + ")"
}
