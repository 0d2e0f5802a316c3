package execute

import (
	"fmt"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/markings"
)

// Status is how a job stands.
type Status string

// The statuses. A report has only the last five.
const (
	Running   Status = "running"
	Retrying  Status = "retrying" // an attempt failed, and another will follow
	Succeeded Status = "succeeded"
	Unchanged Status = "unchanged" // its outputs were up to date
	Failed    Status = "failed"
	Skipped   Status = "skipped" // a job before it did not succeed
	Cancelled Status = "cancelled"
)

func (s Status) good() bool { return s == Succeeded || s == Unchanged }

// Event is news of a job.
type Event struct {
	Job     string
	Status  Status
	Attempt int
	// Label is the job's, and is never nil in an event from [Build]. It must guard the
	// event wherever that is shown, since the times in a Progress come from the job's rows.
	Label *markings.Label
	// Err says why a job is Retrying or did not succeed.
	Err error
	// Progress is set on news from a Running job, and nil when an attempt starts.
	Progress *Progress
}

// Report says what became of each job of a build.
type Report struct {
	Build string `json:"build"`
	// Jobs are in the plan's order.
	Jobs    []JobReport   `json:"jobs"`
	Elapsed time.Duration `json:"elapsed_ns"`
}

// JobReport says what became of one job. Its Result is that of the last attempt.
type JobReport struct {
	Name     string        `json:"name"`
	Outputs  []string      `json:"outputs"`
	Status   Status        `json:"status"`
	Error    string        `json:"error,omitempty"`
	Attempts int           `json:"attempts,omitempty"`
	Elapsed  time.Duration `json:"elapsed_ns"`
	Result
}

// JobError is why a job failed. The error of [Build] wraps one for each.
type JobError struct {
	Job string
	Err error
}

func (e *JobError) Error() string { return fmt.Sprintf("job %q: %v", e.Job, e.Err) }
func (e *JobError) Unwrap() error { return e.Err }

// Costs returns the mean seconds that each node took in the jobs that succeeded, for plan.Advise.
func (r *Report) Costs() map[string]float64 {
	costs, runs := map[string]float64{}, map[string]float64{}
	for _, job := range r.Jobs {
		for node, seconds := range job.Seconds {
			if job.Status == Succeeded {
				runs[node]++
				costs[node] += (seconds - costs[node]) / runs[node]
			}
		}
	}
	return costs
}

// String returns a few lines for each job, which are safe to print, and the totals.
func (r *Report) String() string {
	var s strings.Builder
	line := func(format string, args ...any) { s.WriteString(phrase.Printable(fmt.Sprintf(format, args...)) + "\n") }
	counts := map[string]int{}
	for _, job := range r.Jobs {
		counts[string(job.Status)]++
		switch took := job.Elapsed.Round(time.Millisecond); job.Attempts {
		case 0:
			line("%s: %s", job.Name, job.Status)
		case 1:
			line("%s: %s (%v)", job.Name, job.Status, took)
		default:
			line("%s: %s (%v, %d attempts)", job.Name, job.Status, took, job.Attempts)
		}
		for text := range strings.Lines(job.Error) {
			line("  %s", strings.TrimSuffix(text, "\n"))
		}
		for _, id := range job.Outputs {
			if rows, known := job.Rows[id]; known && job.Status == Succeeded {
				text := fmt.Sprintf("wrote %s to %s", phrase.Count(rows, "row"), id)
				if label := job.Labels[id]; !label.IsZero() {
					text += fmt.Sprintf(" (%s)", label)
				}
				line("  %s", text)
			}
		}
		for _, left := range []struct {
			how  string
			rows map[string]int64
		}{{"late", job.Late}, {"set aside", job.SetAside}} {
			for _, id := range diag.Keys(left.rows) {
				if n := left.rows[id]; n > 0 {
					line("  left out %s of %s: %s", phrase.Count(n, "row"), id, left.how)
				}
			}
		}
		if job.SpilledBytes > 0 {
			line("  held at most %s, and spilled %s to disk", phrase.Bytes(job.PeakBytes), phrase.Bytes(job.SpilledBytes))
		}
		const mostRewrites = 12
		for _, change := range job.Rewrites[:min(len(job.Rewrites), mostRewrites)] {
			line("  rewrite: %s", change.Reason)
		}
		if more := len(job.Rewrites) - mostRewrites; more > 0 {
			line("  and %s", phrase.Count(more, "more rewrite"))
		}
		for _, note := range job.Notes {
			line("  %s", note)
		}
	}
	var totals []string
	for _, status := range diag.Keys(counts) {
		totals = append(totals, fmt.Sprint(counts[status], " ", status))
	}
	line("Total: %s in %v: %s.", phrase.Count(len(r.Jobs), "job"), r.Elapsed.Round(time.Millisecond), strings.Join(totals, ", "))
	return s.String()
}
