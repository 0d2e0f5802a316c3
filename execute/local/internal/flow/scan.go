package flow

import (
	"slices"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/rewrite"
)

// prepareScans makes the filters that the sources may skip rows by.
func (f *Flow) prepareScans() error {
	if len(f.Scans) == 0 {
		return nil
	}
	joins := map[int]*task{} // by step
	for _, t := range slices.Concat(f.tasks...) {
		joins[t.Step] = t
	}
	for step, scan := range f.Scans {
		s := f.feeders[step]
		conditions, err := conditionFilters(scan.Where, s.task.schema, eval.Limits{BatchBytes: f.batchBytes, Halt: &f.pool.halt})
		if err != nil {
			return err
		}
		s.conditions = conditions
		for _, key := range scan.Keys {
			s.keys = append(s.keys, &keyFilter{Key: key, columns: logic.Pick(s.task.schema, []string{key.Column}), join: joins[key.Join]})
		}
	}
	return nil
}

// usableKeys returns those of a source whose tables were whole, in memory, when it was first read. It waits for them if it can.
func (f *Flow) usableKeys(s *feeder) []*keyFilter {
	s.chosen.Do(func() {
		f.pool.update(func() { s.keys = slices.DeleteFunc(s.keys, func(k *keyFilter) bool { return k.join.unready > 0 }) })
		s.keys = slices.DeleteFunc(s.keys, (*keyFilter).spilled)
		for _, key := range s.keys {
			key.build()
			const remedy = `set "rewrite": false, so that no source skips by its keys`
			f.pool.fail(f.budget.Open(key.join.step.ID, remedy, budget.Buffer).Hold(key.set.Size()))
		}
	})
	return s.keys
}

// filters returns those that a source may skip by.
func (f *Flow) filters(step int) []connect.Filter {
	s := f.feeders[step]
	filters := slices.Clone(s.conditions)
	for _, key := range f.usableKeys(s) {
		filters = append(filters, key)
	}
	return filters
}

// sifted puts before next the test of each key by which a source must drop whole groups.
// Its connector may have dropped only some of their rows.
func (f *Flow) sifted(s *feeder, next func(*vec.Batch) error) func(*vec.Batch) error {
	for _, key := range f.usableKeys(s) {
		if key.Whole {
			next = key.before(next, s.task.schema.Index(key.Column))
		}
	}
	return next
}

func inner(b *column.Batch) *vec.Batch { return (*vec.Sealed)(b).Open() }

// conditionFilter is the AND of the conditions that read the same columns.
type conditionFilter struct {
	eval.Compiler
	checked *expr.Expr
	idle    sync.Pool // of *eval.Predicate
}

func conditionFilters(where []string, schema graph.Schema, limits eval.Limits) (filters []connect.Filter, err error) {
	var columns []graph.Schema
	var terms [][]*expr.Expr // by those
	for _, text := range where {
		e, err := expr.Parse(text)
		if err != nil {
			return nil, err
		}
		read := logic.Pick(schema, slices.Sorted(slices.Values(e.Columns(nil))))
		at := slices.IndexFunc(columns, func(other graph.Schema) bool { return slices.Equal(other, read) })
		if at < 0 {
			at = len(columns)
			columns, terms = append(columns, read), append(terms, nil)
		}
		terms[at] = append(terms[at], e)
	}
	for at, read := range columns {
		checked, err := logic.Scope(read, nil).CheckCondition(expr.Connect(expr.And, terms[at]))
		if err != nil {
			return nil, err
		}
		filters = append(filters, &conditionFilter{Compiler: eval.Compiler{Schema: read, Limits: limits}, checked: checked})
	}
	return filters, nil
}

func (c *conditionFilter) Columns() graph.Schema { return c.Schema }

func (c *conditionFilter) Excludes(bounds *column.Batch) bool {
	return c.Compiler.Excludes(c.checked, inner(bounds))
}

// Keep keeps every row should the condition fail after all, or its text be too large, and so leaves that to the step that tests it.
func (c *conditionFilter) Keep(rows []uint32, b *column.Batch) []uint32 {
	holds, ok := c.idle.Get().(*eval.Predicate)
	if !ok {
		compiled, err := c.Predicate(c.checked)
		if err != nil {
			return vec.Span(rows, 0, b.Len())
		}
		holds = &compiled
	}
	defer c.idle.Put(holds)
	kept, err := (*holds)(inner(b), nil)
	if err != nil {
		return vec.Span(rows, 0, b.Len())
	}
	return append(rows[:0], kept...)
}

// keyFilter keeps the rows whose value in a column is among those of one key of a join's table.
type keyFilter struct {
	rewrite.Key
	columns graph.Schema
	join    *task
	set     *keys.Set
	idle    sync.Pool // of *keys.Sieve
}

func (k *keyFilter) spilled() bool {
	return slices.ContainsFunc(k.join.operators, func(o op.Operator) bool { return o.(*op.HashJoin).Table.Spilled() })
}

// build is called once the join is ready, and before it can have ended.
func (k *keyFilter) build() {
	var cols []*vec.Vector
	for _, operator := range k.join.operators {
		if col := operator.(*op.HashJoin).Table.Key(k.Pair); !slices.Contains(cols, col) {
			cols = append(cols, col)
		}
	}
	k.set = keys.NewSet(cols)
}

func (k *keyFilter) Columns() graph.Schema { return k.columns }

func (k *keyFilter) Excludes(bounds *column.Batch) bool { return k.set.Excludes(inner(bounds).Cols[0]) }

func (k *keyFilter) Keep(rows []uint32, b *column.Batch) []uint32 {
	sieve, ok := k.idle.Get().(*keys.Sieve)
	if !ok {
		sieve = new(keys.Sieve)
	}
	defer k.idle.Put(sieve)
	return sieve.Keep(rows, k.set, inner(b).Cols[0])
}

// before returns what passes on to next the rows that the filter keeps, given the position of its column. It is for one goroutine.
func (k *keyFilter) before(next func(*vec.Batch) error, at int) func(*vec.Batch) error {
	var sieve keys.Sieve
	var rows []uint32
	return func(b *vec.Batch) error {
		rows = sieve.Keep(rows, k.set, b.Cols[at])
		if b.Sel != nil {
			rows = slices.DeleteFunc(rows, func(row uint32) bool {
				_, counts := slices.BinarySearch(b.Sel, row)
				return !counts
			})
		}
		switch len(rows) {
		case 0:
			return nil
		case b.N:
			return next(b)
		}
		return next(b.Only(rows))
	}
}
