package dag_test

import (
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/graph/topo"
	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/internal/ground/dag"
	"github.com/pipeplan/pipeplan/internal/testseed"
)

func TestMain(m *testing.M) { testseed.Main(m) }

func TestOrderIsByDepthAndThenByName(t *testing.T) {
	if got := dag.New([]string{"a", "z", "y", "b"}, [][]int{{1, 3}, nil, nil, {2, 2}}).Order(); !slices.Equal(got, []int{2, 1, 3, 0}) {
		t.Error(got)
	}
}

func TestOrderAndCyclesAgreeWithGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.Permutation(strings.Fields("a b c d e f g h i")).Draw(t, "names")
		parents := rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, len(names)-1), 0, 2), len(names), len(names)).Draw(t, "parents")
		g := dag.New(names, parents)
		view := g.Directed()
		var starts []string
		stuck := map[int]bool{}
		for _, component := range topo.TarjanSCC(view) {
			if first := component[0]; len(component) > 1 || view.HasEdgeFromTo(first.ID(), first.ID()) {
				least := names[first.ID()]
				for _, n := range component {
					least = min(least, names[n.ID()])
				}
				starts = append(starts, least)
				for v := range names {
					stuck[v] = stuck[v] || topo.PathExistsIn(view, first, view.Node(int64(v)))
				}
			}
		}
		var got []string
		for _, cycle := range g.Cycles() {
			got = append(got, names[cycle[0]])
			for i, v := range cycle {
				if !slices.Contains(parents[cycle[(i+1)%len(cycle)]], v) {
					t.Errorf("%v is not a cycle", cycle)
				}
			}
		}
		if slices.Sort(starts); !slices.Equal(got, starts) {
			t.Errorf("cycles start at %v, want %v", got, starts)
		}
		order := g.Order()
		for v := range names {
			at := slices.Index(order, v)
			if (at < 0) != stuck[v] || at >= 0 && slices.ContainsFunc(parents[v], func(p int) bool { return !slices.Contains(order[:at], p) }) {
				t.Errorf("%d is misplaced in %v", v, order)
			}
		}
	})
}

func TestTheViewHasEachEdgeOnceAndNoOthers(t *testing.T) {
	view := dag.FromNames(2, func(i int) (string, []string) { return "ab"[i : i+1], [][]string{{"missing"}, {"a", "a"}}[i] }).Directed()
	if view.From(0).Len() != 1 || view.To(1).Len() != 1 || view.To(0).Len() != 0 || view.Edge(0, 1).To().ID() != 1 || !view.HasEdgeBetween(1, 0) {
		t.Error("a -> b is not the one edge")
	}
	if view.Edge(1, 0) != nil || view.Node(2) != nil || view.From(-1).Len() != 0 || view.HasEdgeFromTo(0, 2) {
		t.Error("the view has what the graph does not")
	}
}
