package rewrite_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

// large is a pipeline that is costly to rewrite.
type large struct {
	graph.Builder
	known map[string]rewrite.Statistics
}

// table adds an input with a key, a column that refers to another table, and some more.
func (l *large) table(i, more int) string {
	id := fmt.Sprint("t", i)
	schema := graph.Schema{{Name: fmt.Sprint("id", i), Type: graph.Int64()}, {Name: fmt.Sprint("ref", i), Type: graph.Int64()}}
	for c := range more {
		schema = append(schema, graph.Column{Name: fmt.Sprint("v", i, "_", c), Type: graph.Int64()})
	}
	l.known[id] = rewrite.Statistics{Rows: int64(1000 << (i * 7 % 13)), Skips: true, Rereads: true}
	return l.Add(id, graph.Input{URI: id, Schema: schema})
}

// joins adds 60 of them, and then a filter on every third table.
func (l *large) joins(leftKey func(i int) string) string {
	last, where := l.table(0, 4), "true"
	for i := 1; i <= 60; i++ {
		last = l.Add(fmt.Sprint("j", i), graph.Join{On: [][2]string{{leftKey(i), fmt.Sprint("id", i)}}}, last, l.table(i, 4))
		if i%3 == 0 {
			where += fmt.Sprintf(" AND v%d_0 = 1", i)
		}
	}
	return l.Add("f", graph.Filter{Where: where}, last)
}

func (l *large) chain(steps int) string {
	last := l.Add("j", graph.Join{On: [][2]string{{"ref0", "id1"}}}, l.table(0, 2), l.table(1, 2))
	for i := range steps {
		var op graph.Op = graph.Filter{Where: fmt.Sprint("v0_0 <> ", i)}
		if i%2 == 1 {
			op = graph.Select{Columns: []string{"*", "v1_0 + 1 AS v1_0"}}
		}
		last = l.Add(fmt.Sprint("s", i), op, last)
	}
	return last
}

func largeSpecs(t testing.TB, steps int, each func(name string, spec plan.Spec, known map[string]rewrite.Statistics)) {
	for _, c := range []struct {
		name string
		add  func(*large) string
	}{
		{"joins-in-a-line", func(l *large) string { return l.joins(func(i int) string { return fmt.Sprint("ref", i-1) }) }},
		{"joins-in-a-tree", func(l *large) string {
			return l.joins(func(i int) string { return fmt.Sprint("v", (i-1)/3, "_", 1+(i-1)%3) })
		}},
		{"joins-on-one-key", func(l *large) string { return l.joins(func(int) string { return "id0" }) }},
		{"chain", func(l *large) string { return l.chain(steps) }},
	} {
		l := &large{known: map[string]rewrite.Statistics{}}
		l.Add("out", graph.Output{URI: "out.csv"}, c.add(l))
		g, err := l.Build()
		must(t, err)
		each(c.name, plan.Spec{Graph: g}, l.known)
	}
}

func TestLargeJobsAreRewritten(t *testing.T) {
	largeSpecs(t, 1000, func(name string, spec plan.Spec, known map[string]rewrite.Statistics) {
		result := rewrite.Job(jobOf(t, spec), known)
		must(t, result.Job.Validate())
		if got := rules(result); !slices.Contains(got, rewrite.MoveFilter) || name == "joins-in-a-line" && !slices.Contains(got, rewrite.JoinOrder) {
			t.Errorf("%s has the rewrites %v", name, got)
		}
	})
}

// BenchmarkRewrite compares, in one run, rewriting a job with compiling it.
func BenchmarkRewrite(b *testing.B) {
	largeSpecs(b, 10_000, func(name string, spec plan.Spec, known map[string]rewrite.Statistics) {
		b.Run(name, func(b *testing.B) {
			var compiling, rewriting time.Duration
			for b.Loop() {
				start := time.Now()
				job := jobOf(b, spec)
				compiled := time.Now()
				rewrite.Job(job, known)
				compiling += compiled.Sub(start)
				rewriting += time.Since(compiled)
			}
			b.ReportMetric(rewriting.Seconds()/compiling.Seconds(), "rewrite/compile")
			b.ReportMetric(1000*rewriting.Seconds()/float64(b.N), "rewrite-ms")
		})
	})
}
