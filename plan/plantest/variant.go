package plantest

import (
	"fmt"
	"maps"
	"slices"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/checkpoint"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/reference/draw"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/profiles"
)

// Variants generates specs with the name, mode, graph and parameters of one that
// compiles, and with new groups, profiles, checkpoints, sources, forced
// strategies and markings. All must give the same rows, from data that is
// partitioned as their sources say. The partitioner "opaque" stands for any one
// function of a key. No source has a take.
func Variants(spec plan.Spec) *rapid.Generator[plan.Spec] {
	return rapid.Custom(func(t *rapid.T) plan.Spec {
		return settle(t, plan.Spec{Name: spec.Name, Mode: spec.Mode, Graph: spec.Graph, Params: spec.Params})
	})
}

// variant is a spec that is being given settings.
type variant struct {
	plan.Spec
	t       *rapid.T
	outputs []string
}

func settle(t *rapid.T, spec plan.Spec) plan.Spec {
	v := &variant{Spec: spec, t: t}
	for i := range v.Graph.Len() {
		if n := v.Graph.Node(i); logic.IsOutput(n.Op) {
			v.outputs = append(v.outputs, n.ID)
		}
	}
	v.group()
	v.assign()
	v.partition()
	v.keep()
	v.force()
	v.mark()
	v.compile()
	return v.Spec
}

// compile returns the plan, or nil if it is refused only for the given reasons.
func (v *variant) compile(excused ...string) *plan.Plan {
	p, err := plan.Compile(v.Spec)
	unexpected := func(d graph.Diagnostic) bool { return d.Severity == graph.Error && !slices.Contains(excused, d.Code) }
	if faults := graph.Diagnostics(err); err != nil && (len(faults) == 0 || slices.ContainsFunc(faults, unexpected)) {
		document, _ := v.Document()
		v.t.Fatalf("plantest generated a pipeline that is refused:\n%v\n%s", err, document)
	}
	return p
}

// group makes groups, of which one may be a stream's default job, until they make no cycle.
func (v *variant) group() {
	for range 4 {
		v.Groups = map[string][]string{}
		count := draw.Below(v.t, 4)
		for _, id := range v.outputs {
			if g := draw.Below(v.t, count+1); g > 0 {
				name := fmt.Sprint("group", g)
				v.Groups[name] = append(v.Groups[name], id)
			}
		}
		if v.compile("job-cycle", "two-orders") != nil {
			return
		}
	}
	v.Groups = map[string][]string{"all": v.outputs}
}

func (v *variant) assign() {
	names := []string{"xsmall", "small", "three", "medium", "three", "five"}
	v.Profiles = profiles.Settings{
		Default: draw.From(v.t, append(names, "")...), Groups: map[string]string{},
		Define: map[string]profiles.Profile{"three": {Parallelism: 3}, "five": {Parallelism: 5, Memory: profiles.GiB, Settings: map[string]string{"a": "1", "b": "2"}}},
	}
	for _, group := range slices.Sorted(maps.Keys(v.Groups)) {
		if draw.OneIn(v.t, 2) {
			v.Profiles.Groups[group] = draw.From(v.t, names...)
		}
	}
}

// partition declares sources. Most share a count and a partitioner, so that joins can be local.
func (v *variant) partition() {
	v.Sources = map[string]partition.Source{}
	counts, partitioners := []int{2, 3, 1, 4, 7}, []string{"murmur2", "crc32", "fnv1a", "opaque"}
	usual, byURI := partition.Source{Partitions: draw.From(v.t, counts...), Partitioner: draw.From(v.t, partitioners...)}, map[string]partition.Source{}
	for i := range v.Graph.Len() {
		n := v.Graph.Node(i)
		_, isInput := n.Op.(graph.Input)
		if isInput && draw.OneIn(v.t, 4) || !isInput && (!logic.IsOutput(n.Op) || v.keepsOrder(i) || !draw.OneIn(v.t, 4)) {
			continue
		}
		source, seen := byURI[logic.URI(n.Op)]
		if !seen {
			source = usual
			if draw.OneIn(v.t, 4) {
				source = partition.Source{Partitions: draw.From(v.t, counts...), Partitioner: draw.From(v.t, partitioners...)}
			}
			source.Key = v.key(i)
			if len(source.Key) == 0 || !isInput && source.Partitioner == "opaque" {
				source.Key, source.Partitioner = nil, ""
			}
		}
		v.Sources[n.ID] = source
		if logic.URI(n.Op) != "" {
			byURI[logic.URI(n.Op)] = source
		}
	}
}

// keepsOrder reports whether output i reads a sort whose order partitions would lose.
func (v *variant) keepsOrder(i int) bool {
	op, ok := v.Graph.Node(v.Graph.Parents(i)[0]).Op.(graph.Sort)
	return ok && len(op.Per) == 0
}

// key returns some of node i's columns, most often those that a later step keys by.
func (v *variant) key(i int) []string {
	columns := v.Graph.Schema(i).Names()
	if len(columns) == 0 {
		columns = outlineColumns()
	}
	var wanted [][]string
	for later := i + 1; later < v.Graph.Len(); later++ {
		for _, keys := range keysOf(v.Graph.Node(later).Op, 2) {
			keys = among(keys, columns)
			if len(keys) > 0 {
				wanted = append(wanted, keys)
			}
		}
	}
	if len(wanted) > 0 && !draw.OneIn(v.t, 4) {
		return draw.Some(v.t, 1+draw.Below(v.t, 2), draw.From(v.t, wanted...))
	}
	return draw.Some(v.t, draw.Below(v.t, 3), columns)
}

func (v *variant) keep() {
	v.Checkpoints = map[string]checkpoint.Storage{}
	for i := range v.Graph.Len() {
		n := v.Graph.Node(i)
		if !draw.OneIn(v.t, 8) && (len(v.Graph.Readers(i)) < 2 || !draw.OneIn(v.t, 2)) {
			continue
		}
		choices := []checkpoint.Storage{checkpoint.Auto, checkpoint.Memory, checkpoint.Disk, checkpoint.Never}
		if v.Graph.Volatile(i) || logic.IsOutput(n.Op) {
			choices = choices[:3]
		}
		v.Checkpoints[n.ID] = draw.From(v.t, choices...)
	}
}

// force tries strategies in turn until one is safe.
func (v *variant) force() {
	v.Strategies = map[string]partition.Strategy{}
	for i := range v.Graph.Len() {
		n := v.Graph.Node(i)
		if !parsed(n.Op).Stateful() || !draw.OneIn(v.t, 2) {
			continue
		}
		for _, s := range draw.Some(v.t, 5, []partition.Strategy{partition.Local, partition.Rollup, partition.Broadcast, partition.Shuffle, partition.Gather}) {
			v.Strategies[n.ID] = s
			if v.compile("unsafe-strategy") != nil {
				break
			}
		}
	}
}
