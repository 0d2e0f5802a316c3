package markings_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/grouping"
	"github.com/pipeplan/pipeplan/markings"
)

// chainOfJobs labels a chain that ends in the output "end". Its shape says how each job comes by the label:
// "outputs" declare it, "inputs" each bring it through a step of their own, and in "groups" each job inherits it.
func chainOfJobs(t testing.TB, shape string, jobs int) *markings.Result {
	var b graph.Builder
	labels, groups := map[string]markings.Label{}, map[string][]string{}
	last := b.Add("start", graph.Input{})
	for i := range jobs {
		input, side, output := fmt.Sprint("in", i), fmt.Sprint("side", i), fmt.Sprint("out", i)
		switch shape {
		case "outputs":
			labels[output] = marked("pii")
		case "inputs":
			labels[b.Add(input, graph.Input{})] = marked("pii")
			last = b.Add(fmt.Sprint("both", i), graph.Union{}, last, b.Add(side, graph.Union{}, input))
		case "groups":
			labels[b.Add(input, graph.Input{})] = oneOf("acme", "globex")
			groups[output] = []string{output, b.Add(side, graph.Output{}, input)}
		}
		last = b.Add(output, graph.Output{}, last)
	}
	b.Add("end", graph.Output{}, last)
	g, err := b.Build()
	if err != nil {
		t.Fatal(err)
	}
	cut, err := grouping.Cut(g, grouping.Settings{Groups: groups})
	if err != nil {
		t.Fatal(err)
	}
	r, err := markings.Propagate(g, cut, markings.Policy{Labels: labels})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestWhyOnAChainOfLabelledJobs(t *testing.T) {
	for _, c := range []struct {
		shape string
		jobs  int
		whole bool
	}{{"outputs", 1500, true}, {"inputs", 300, true}, {"inputs", 1500, false}, {"groups", 300, true}} {
		all, err := chainOfJobs(t, c.shape, c.jobs).Why("end", "")
		if err != nil || len(all) != 1 || len(all[0].Origins) != c.jobs {
			t.Fatalf("%+v: %v", c, err)
		}
		whole, passed := true, map[markings.Hop]bool{}
		for _, hop := range all[0].Origins[c.jobs-1].Path {
			passed[hop] = true
		}
		for _, o := range all[0].Origins {
			last := o.Path[len(o.Path)-1]
			whole = whole && last.To == "end"
			if !passed[last] {
				t.Fatalf("%+v: the path from %s stops at %s, which is not on the longest", c, o.Node, last.To)
			}
		}
		if lines := strings.Count(all[0].String(), "\n"); whole != c.whole || lines > 1000+10*c.jobs {
			t.Errorf("%+v: whole is %t, and the text has %d lines", c, whole, lines)
		}
	}
}

// BenchmarkWhyOnAChain asks why and writes the answer. The time for each job must not grow with the chain.
func BenchmarkWhyOnAChain(b *testing.B) {
	for _, shape := range []string{"outputs", "inputs", "groups"} {
		for _, jobs := range []int{2000, 20_000} {
			b.Run(fmt.Sprint(shape, "/", jobs), func(b *testing.B) {
				r := chainOfJobs(b, shape, jobs)
				for b.Loop() {
					all, err := r.Why("end", "")
					if err != nil || all[0].String() == "" {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*jobs), "ns/job")
			})
		}
	}
}
