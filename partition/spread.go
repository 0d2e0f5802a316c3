package partition

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/internal/planning/unique"
)

// spread is what is known of where a step's rows are. Whatever is not proved is
// taken to be arbitrary.
type spread struct {
	shards int
	key    *keying // what decides the shard, if anything is known to
	duplication
}

// keying is a function from some columns to a shard or a duplicate.
type keying struct {
	columns     [][]string   // for each of the function's arguments, the columns that hold it
	types       []graph.Type // nil if not known
	partitioner string       // "" for the runner's own hash
	partitions  int
	taken       Range
	sources     []string // the nodes whose declarations it rests on
}

// rename follows the key's columns to their new names. The key is lost with any of its arguments.
func (k *keying) rename(to func(column string) []string) *keying {
	if k == nil {
		return nil
	}
	renamed := *k
	renamed.columns = make([][]string, len(k.columns))
	for i, holders := range k.columns {
		for _, name := range holders {
			renamed.columns[i] = append(renamed.columns[i], to(name)...)
		}
		if len(renamed.columns[i]) == 0 {
			return nil
		}
	}
	return &renamed
}

// heldBy narrows k to the first parent's columns in what [meets] returned.
func (k *keying) heldBy(columns [][]string) *keying {
	if k == nil || columns == nil {
		return nil
	}
	narrowed := *k
	narrowed.columns = newKeying(nil, columns[0]).columns
	return &narrowed
}

func (s spread) rename(to func(column string) []string) spread {
	s.key, s.across = s.key.rename(to), s.across.rename(to)
	return s
}

// like reports whether two keyings are the same function.
func (k *keying) like(other *keying) bool {
	return k != nil && other != nil && k.types != nil && slices.Equal(k.types, other.types) &&
		k.partitioner == other.partitioner && k.partitions == other.partitions && k.taken == other.taken
}

// meets proves that rows which are equal in a step's keys are together. keys has a
// list for each parent, and the lists pair up by position. If every argument of one
// same keying is among those pairs, it returns each parent's columns for them.
func meets(keyings []*keying, keys [][]string) (columns [][]string) {
	for _, k := range keyings {
		if k == nil || len(keyings) > 1 && !k.like(keyings[0]) {
			return nil
		}
	}
	columns = make([][]string, len(keyings))
	for argument := range keyings[0].columns {
		pair := -1
		for candidate := 0; pair < 0 && candidate < len(keys[0]); candidate++ {
			pair = candidate
			for p, k := range keyings {
				if !slices.Contains(k.columns[argument], keys[p][candidate]) {
					pair = -1
				}
			}
		}
		if pair < 0 {
			return nil
		}
		for p := range columns {
			columns[p] = append(columns[p], keys[p][pair])
		}
	}
	return columns
}

// common returns the keying that holds of all the parents' rows together.
func common(keyings []*keying) *keying {
	k := keyings[0]
	for _, other := range keyings[1:] {
		if !k.like(other) {
			return nil
		}
		both := *k
		both.columns, both.sources = make([][]string, len(k.columns)), unique.United(k.sources, other.sources)
		for i := range both.columns {
			unshared := func(name string) bool { return !slices.Contains(other.columns[i], name) }
			both.columns[i] = slices.DeleteFunc(slices.Clone(k.columns[i]), unshared)
			if len(both.columns[i]) == 0 {
				return nil
			}
		}
		k = &both
	}
	return k
}

// newKeying returns a function of the named columns of a schema.
func newKeying(schema graph.Schema, names []string) *keying {
	k := &keying{}
	for _, name := range names {
		k.columns = append(k.columns, []string{name})
	}
	for _, column := range logic.Pick(schema, names) {
		k.types = append(k.types, column.Type)
	}
	return k
}

// keying returns the function that a source with a key declares.
func (s Source) keying(id string, schema graph.Schema) *keying {
	k := newKeying(schema, s.Key)
	k.partitioner, k.partitions, k.taken, k.sources = s.Partitioner, s.Partitions, s.taken(), []string{id}
	return k
}

func shardKeys(in []spread) []*keying {
	keyings := make([]*keying, len(in))
	for p, s := range in {
		if s.shards == in[0].shards {
			keyings[p] = s.key
		}
	}
	return keyings
}
