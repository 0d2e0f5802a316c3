package plantest

import (
	"encoding/json"
	"fmt"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/plan"
)

// Outlines generates pipelines of inputs, outputs and custom nodes of the kinds
// "extract" and "model", with no schemas, and with settings as [Variants] gives
// them. Some nodes are volatile, some are twins, and some have no URI.
func Outlines(o Options) *rapid.Generator[plan.Spec] {
	return rapid.Custom(func(t *rapid.T) plan.Spec {
		p := &pipeline{t: t, Options: o}
		var nodes []graph.Node
		add := func(op graph.Op, from ...string) {
			n := annotated(t, graph.Node{ID: p.fresh(op.Name()), Op: op, From: from})
			p.builder.AddNode(n)
			nodes = append(nodes, n)
		}
		recent := func() string { return nodes[max(draw.Below(t, len(nodes)), draw.Below(t, len(nodes)))].ID }
		output := func() { add(graph.Output{URI: draw.From(t, "", "memory://"+p.fresh("out"))}, recent()) }
		for i := range 2 + draw.Below(t, 20) {
			switch roll := draw.Below(t, 16); {
			case i == 0 || roll < 3:
				add(graph.Input{URI: draw.From(t, "", "", "memory://a", "memory://b")})
			case roll < 8:
				op, from := model(t), make([]string, 1+draw.Below(t, 3))
				for k := range from {
					from[k] = recent()
				}
				add(op, from...)
			case roll < 14:
				output()
			case roll == 14:
				add(graph.Custom{Kind: "extract"})
			default:
				twin := draw.From(t, nodes...)
				if _, stored := twin.Op.(graph.Output); !stored {
					add(twin.Op, twin.From...)
				}
			}
		}
		output()
		return settle(t, plan.Spec{Name: "generated", Mode: o.Mode, Graph: p.build()})
	})
}

func model(t *rapid.T) graph.Custom {
	op := graph.Custom{
		Kind: "model", Config: json.RawMessage(fmt.Sprintf(`{"variant": %d}`, draw.Below(t, 3))), Volatile: draw.OneIn(t, 8),
		State: draw.From(t, "", graph.Stateless, graph.Keyed, graph.Keyed), Preserves: draw.Some(t, draw.Below(t, 3), outlineColumns()),
	}
	if op.State == graph.Keyed {
		op.Key = draw.Some(t, 1+draw.Below(t, 2), outlineColumns())
	}
	return op
}

// outlineColumns are the names that keys use where there is no schema.
func outlineColumns() []string { return []string{"k", "s"} }
