package plantest_test

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/internal/testseed"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

func TestMain(m *testing.M) { testseed.Main(m) }

func TestGeneratedPlansPassTheCheck(t *testing.T) {
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		o := plantest.Options{Mode: mode, HostCode: true}
		for name, specs := range map[string]*rapid.Generator[plan.Spec]{"pipelines": plantest.Pipelines(o), "outlines": plantest.Outlines(o)} {
			t.Run(string(mode)+" "+name, rapid.MakeCheck(func(t *rapid.T) {
				first := specs.Draw(t, "spec")
				for _, spec := range []plan.Spec{first, plantest.Variants(first).Draw(t, "variant")} {
					p, err := plan.Compile(spec)
					if err == nil {
						err = plantest.Check(spec, p)
					}
					if err != nil {
						document, _ := spec.Document()
						t.Fatalf("%v\n%s", err, document)
					}
				}
			}))
		}
	}
}

// A law is only as strong as what it is tried on.
func TestPipelinesAreVariedAndMostGiveRows(t *testing.T) {
	const cases = 400
	for _, mode := range []graph.Mode{graph.Batch, graph.Stream} {
		seen, text := map[string]int{}, new(strings.Builder)
		for seed := range cases {
			spec := plantest.Pipelines(plantest.Options{Mode: mode, HostCode: true}).Example(seed)
			p, errCompile := plan.Compile(spec)
			g, errBind := spec.Graph.Bind(spec.Params)
			document, errDocument := spec.Document()
			if err := errors.Join(errCompile, errBind, errDocument); err != nil {
				t.Fatal(err)
			}
			text.Write(document)
			countFeatures(p, seen)
			for _, result := range reference.Evaluate(g, sample.Inputs(g).Example(seed), sample.Host()) {
				switch seen["outputs"]++; {
				case errors.Is(result.Err, reference.ErrUndecided):
					seen["undecided"]++
				case result.Err != nil:
					seen["failed"]++
				case len(result.Rows()) > 0:
					seen["with rows"]++
				}
			}
		}
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			t.Logf("%s: %s: %d", mode, name, seen[name])
		}
		if all := seen["outputs"]; seen["with rows"] < all*7/10 || seen["failed"] == 0 || seen["undecided"] > all/50 {
			t.Errorf("%s: of %d outputs, %d have rows, %d fail and %d are undecided", mode, all, seen["with rows"], seen["failed"], seen["undecided"])
		}
		for _, feature := range []string{"local by key", "local join by key", "rollup", "broadcast", "shuffle", "gather", "merged", "checkpoint", "stored"} {
			if seen[feature] == 0 {
				t.Errorf("%s: no plan has %q", mode, feature)
			}
		}
		for _, word := range strings.Fields(`"left" "full" "semi" "anti" "within" "union" "limit" "per" "gap" "slide" "zone" "partial" "merge"
			"copy" "tally" "expect" "never" "disk" "opaque" "ceilings" "approval"
			:p median( corr( min_by( approx_quantile( total_bytes( date_diff( decimal(
			"right" "cross" "asof" "right_prefix" "over" "frame" "explode" "unit" lag( FILTER decimal(38,`) {
			if !strings.Contains(text.String(), word) {
				t.Errorf("%s: no pipeline has %s", mode, word)
			}
		}
	}
}

func countFeatures(p *plan.Plan, seen map[string]int) {
	for _, job := range p.Jobs {
		seen["checkpoint"] += len(job.Checkpoints)
		seen["stored"] += len(job.After)
		for _, step := range job.Steps {
			seen["merged"] += len(step.Merged)
		}
		for _, placed := range job.Placements {
			switch {
			case placed.Strategy != "local" || placed.Spread == nil:
				seen[string(placed.Strategy)]++
			case len(placed.Spread.Keys) > 1:
				seen["local join by key"]++
			default:
				seen["local by key"]++
			}
		}
	}
}
