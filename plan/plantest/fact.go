package plantest

import (
	"slices"

	"github.com/pipeplan/pipeplan/graph"
)

// fact says that each row is on the shard that some function gives for some of its columns.
type fact struct {
	function string
	columns  []string
	checked  bool // it rests on no declaration that the runner leaves unchecked
}

// paired returns the first parent's facts that every other parent has too, of the
// columns that are in the same places in its keys.
func paired(in [][]fact, keys [][]string) []fact {
	return shared(in, func(k int, first, other string) bool {
		for i := range keys[0] {
			if keys[0][i] == first && keys[k][i] == other {
				return true
			}
		}
		return false
	})
}

// shared returns the first parent's facts that every parent has, of columns that correspond.
func shared(in [][]fact, correspond func(k int, first, other string) bool) (all []fact) {
	for _, f := range in[0] {
		everywhere := true
		for k, facts := range in {
			at := slices.IndexFunc(facts, func(other fact) bool {
				return other.function == f.function && slices.EqualFunc(f.columns, other.columns, func(a, b string) bool { return correspond(k, a, b) })
			})
			everywhere, f.checked = everywhere && at >= 0, f.checked && at >= 0 && facts[at].checked
		}
		if everywhere {
			all = append(all, f)
		}
	}
	return all
}

// through returns what is still known after an operator.
func through(op graph.Op, in [][]fact) []fact {
	if len(in) == 0 {
		return nil
	}
	within := func(names []string) []fact {
		return shared(in, func(_ int, first, other string) bool { return first == other && slices.Contains(names, first) })
	}
	switch op := op.(type) {
	case graph.Select:
		var all []fact
		for _, f := range in[0] {
			all = append(all, f.renamed(op, 0)...)
		}
		return all
	case graph.Aggregate:
		return within(op.By)
	case graph.Custom:
		return within(op.Preserves)
	case graph.Join:
		if keepsRight(op.Type) { // An unmatched right row has only the left's keys.
			return paired(in, keysOf(op, 2))
		}
		return in[0]
	}
	return shared(in, func(_ int, first, other string) bool { return first == other })
}

// renamed returns the fact under each choice of new names for its columns from the i'th on.
func (f fact) renamed(op graph.Select, i int) (all []fact) {
	if i == len(f.columns) {
		return []fact{f}
	}
	for _, name := range parsed(op).Copies(f.columns[i]) {
		next := f
		next.columns = slices.Clone(f.columns)
		next.columns[i] = name
		all = append(all, next.renamed(op, i+1)...)
	}
	return all
}
