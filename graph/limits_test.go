package graph_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/graph"
)

func TestBuildingAndBindingKeepToLimits(t *testing.T) {
	var b graph.Builder
	b.Param("p", graph.String())
	b.Add("out", graph.Output{}, b.Add("in", graph.Input{URI: "${p}"}))
	refused := func(err error) bool {
		all := graph.Diagnostics(err)
		return len(all) == 1 && all[0].Code == "over-limit"
	}
	for _, steps := range []int{1, -1} {
		if _, err := b.BuildContext(t.Context(), graph.Limits{Steps: steps}); !refused(err) {
			t.Errorf("with %d steps: %v", steps, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	g, err := b.BuildContext(ctx, graph.Limits{Steps: 2, Bytes: 1000})
	cancel()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := g.Bind(map[string]string{"p": "short"}); err != nil {
		t.Errorf("the graph has kept its context: %v", err)
	}
	if _, err := g.Bind(map[string]string{"p": strings.Repeat("long", 250)}); !refused(err) {
		t.Error(err)
	}
	if _, err := b.BuildContext(ctx, graph.Limits{}); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}
