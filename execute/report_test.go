package execute_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/execute"
)

func TestReportAsText(t *testing.T) {
	report := execute.Report{Elapsed: 2500 * time.Millisecond, Jobs: []execute.JobReport{
		{Name: "a", Outputs: []string{"out"}, Status: execute.Succeeded, Attempts: 2, Elapsed: 1250 * time.Millisecond, Result: execute.Result{
			Rows: map[string]int64{"in": 9, "out": 1}, Late: map[string]int64{"in": 2, "calm": 0}, SetAside: map[string]int64{"in": 1}, Notes: []string{"a note"},
		}},
		{Name: "b", Outputs: []string{"lost"}, Status: execute.Failed, Attempts: 1, Error: "one\ntwo", Result: execute.Result{Rows: map[string]int64{"lost": 5}}},
		{Name: "c", Status: execute.Skipped},
	}}
	equal(t, "text", report.String(), `a: succeeded (1.25s, 2 attempts)
  wrote 1 row to out
  left out 2 rows of in: late
  left out 1 row of in: set aside
  a note
b: failed (0s)
  one
  two
c: skipped
Total: 3 jobs in 2.5s: 1 failed, 1 skipped, 1 succeeded.
`)
	report.Jobs[1].Error = "\x1b[2J"
	equal(t, "holds a control character", strings.Contains(report.String(), "\x1b"), false)
}

func TestCostsAreMeansOverTheJobsThatSucceeded(t *testing.T) {
	job := func(status execute.Status, seconds float64) execute.JobReport {
		return execute.JobReport{Status: status, Result: execute.Result{Seconds: map[string]float64{"shared": seconds}}}
	}
	report := execute.Report{Jobs: []execute.JobReport{job(execute.Succeeded, 2), job(execute.Failed, 100), job(execute.Succeeded, 4)}}
	equal(t, "costs", report.Costs(), map[string]float64{"shared": 3})
}
