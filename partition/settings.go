package partition

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/meter"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/cost"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

const maxPartitions = 100_000

// Settings are what is declared about how rows are spread.
type Settings struct {
	Mode graph.Mode
	// Sources describe inputs, by ID. An output that is listed is written that way.
	Sources map[string]Source
	// Strategies force a strategy on a stateful node, by ID. An unsafe one is an error.
	Strategies map[string]Strategy
	// BuildLeft has the IDs of the joins of a batch whose left side is the one to hold. See [Placement.BuildLeft].
	BuildLeft map[string]bool
}

// Source says how a dataset is partitioned.
type Source struct {
	// Partitions is their count, or 0 if it is not known.
	Partitions int `json:"partitions,omitempty" doc:"positive"`
	// Key lists the columns that decide a row's partition. The runner checks it.
	Key []string `json:"key,omitempty"`
	// Partitioner is "murmur2", "crc32" or "fnv1a", as Kafka's Java, librdkafka and
	// Sarama clients apply them to the key's text. Any other name is opaque, and
	// equals only itself.
	Partitioner string `json:"partitioner,omitempty"`
	// Rewindable, if false, means that the data can be read only once. Nil means true.
	Rewindable *bool `json:"rewindable,omitempty"`
	// Take, unless nil, makes this pipeline one of several duplicates.
	Take *Take `json:"take,omitempty"`
}

// ReadOnce reports whether the source cannot be rewound.
func (s Source) ReadOnce() bool { return s.Rewindable != nil && !*s.Rewindable }

// Take picks the partitions of one of several duplicates of a pipeline, which never
// talk to each other. They are divided as among shards.
type Take struct {
	Shard int `json:"shard" doc:"required"` // from 0
	Of    int `json:"of" doc:"required"`
}

// Range is the partitions from First up to, but not including, End.
type Range struct {
	First int `json:"first"`
	End   int `json:"end"`
}

// divide cuts r into n contiguous ranges, of which the first take the remainder.
func (r Range) divide(n int) []Range {
	parts := make([]Range, n)
	for i := range parts {
		parts[i] = r.part(i, n)
	}
	return parts
}

// part returns the i'th of the ranges that divide gives.
func (r Range) part(i, n int) Range {
	size, extra := (r.End-r.First)/n, (r.End-r.First)%n
	return Range{r.First + i*size + min(i, extra), r.First + (i+1)*size + min(i+1, extra)}
}

// taken returns the partitions that this pipeline reads.
func (s Source) taken() Range {
	all := Range{0, s.Partitions}
	if s.Take == nil {
		return all
	}
	return all.part(s.Take.Shard, s.Take.Of)
}

// Strategy is how the rows that a stateful step needs together come to meet.
type Strategy string

// The strategies, in order of preference.
const (
	Local     Strategy = "local"     // nothing crosses, since they are together already
	Rollup    Strategy = "rollup"    // each shard does its part, and partial states cross
	Broadcast Strategy = "broadcast" // a join's right side goes to every shard
	Shuffle   Strategy = "shuffle"   // rows cross, by the step's key
	Gather    Strategy = "gather"    // all rows go to one shard
)

func strategies() [5]Strategy { return [...]Strategy{Local, Rollup, Broadcast, Shuffle, Gather} }

func (s Settings) check(g *graph.Graph, faults *diag.List) {
	for _, id := range diag.Keys(s.Sources) {
		source := faults.In("sources", id)
		if i, ok := source.Node(g, id, "a source"); ok {
			s.Sources[id].check(g.Node(i), g.Schema(i), source, cost.Meter(g))
		}
	}
	var known []string
	for _, strategy := range strategies() {
		known = append(known, string(strategy))
	}
	for _, id := range diag.Keys(s.Strategies) {
		strategy := faults.In("strategies", id)
		switch i, ok := strategy.Node(g, id, "a strategy"); {
		case !ok:
		case !slices.Contains(known, string(s.Strategies[id])):
			strategy.Errorf("bad-strategy", []string{id}, suggest.Fix(string(s.Strategies[id]), "strategies", known),
				"the strategy of %q cannot be %q", id, s.Strategies[id])
		case !logic.Of(g, i).Stateful():
			strategy.Errorf("bad-strategy", []string{id}, "remove the setting",
				"%s %q keeps no state, so it has no strategy", g.Node(i).Op.Name(), id)
		}
	}
}

func (s Source) check(n graph.Node, schema graph.Schema, faults diag.Field, m *meter.Meter) {
	fail := func(fix, format string, args ...any) {
		faults.Errorf("bad-source", []string{n.ID}, fix, "source %q: "+format, append([]any{n.ID}, args...)...)
	}
	written, location := logic.IsOutput(n.Op), logic.URI(n.Op)
	input, _ := n.Op.(graph.Input)
	output, _ := n.Op.(graph.Output)
	switch {
	case !logic.IsDataset(n.Op):
		fail("name an input or an output", "it is a %s", n.Op.Name())
	case s.Partitions < 0 || s.Partitions > maxPartitions:
		fail("use 1 to 100,000", "it cannot have %d partitions", s.Partitions)
	case (len(s.Key) > 0) != (s.Partitioner != ""):
		fail("give both; a partitioner that is not murmur2, crc32 or fnv1a may have any name", "a key goes with a partitioner")
	case s.Partitions == 0 && (len(s.Key) > 0 || s.Take != nil):
		fail("declare how many partitions it has", "a key or a take needs the count of partitions")
	case s.Partitions > 0 && len(output.PartitionBy) > 0:
		fail("remove one of them", "an output with partition_by cannot also have a count of partitions")
	case s.ReadOnce() && input.Incremental:
		fail("remove one of them", "an incremental input must be rewindable, since a full build reads it again")
	case s.Take != nil && written:
		fail("put it on the input", "an output cannot take partitions")
	case s.Take != nil && (s.Take.Shard < 0 || s.Take.Shard >= s.Take.Of || s.Take.Of > s.Partitions):
		fail("count shards from 0, and have no more duplicates than partitions",
			"there is no shard %d of %d for %d partitions", s.Take.Shard, s.Take.Of, s.Partitions)
	case written && s.Partitioner != "" && partitioner.Named(s.Partitioner) == nil:
		fail("use murmur2, crc32 or fnv1a", "it cannot be written with the opaque partitioner %q", s.Partitioner)
	case written && s.Partitions > 1 && uri.IsFile(location):
		fail(`name a folder, ending in "/"`, "%q is one file, and cannot hold %d partitions", location, s.Partitions)
	}
	m.At(n.ID)
	for _, name := range s.Key {
		if !m.Add(meter.Work, len(schema)) {
			return
		}
		if schema != nil && schema.Index(name) < 0 && m.Add(meter.Work, cost.Schema(schema)*meter.Lookup) {
			fail(suggest.Fix(name, "columns", schema.Names()), "its key names the unknown column %q", name)
		}
	}
}
