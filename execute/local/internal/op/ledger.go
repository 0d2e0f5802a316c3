package op

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/graph"
)

// ledger keeps a number for each key, for a check. In a batch job it spills, and then learns of some keys' numbers only at the end.
type ledger struct {
	Env
	schema graph.Schema // the keys, and then the number
	// combine returns the number of a key that comes again, given the keys and the row for an error.
	combine func(old, more int32, keyCols []*vec.Vector, row int) (int32, error)

	table   *keys.Table
	numbers []int32 // by key
	taken   int     // rows, since it was empty
	spilled *partitioner
	entries vec.Batch
	same    *vec.Vector
}

func newLedger(e Env, key graph.Schema, combine func(old, more int32, keyCols []*vec.Vector, row int) (int32, error)) *ledger {
	l := &ledger{Env: e.another(), schema: append(slices.Clone(key), graph.Column{Type: graph.Int64()}), combine: combine}
	l.table, l.same = keys.NewTable(keys.Types(key)), vec.NewBatch(l.schema).Cols[len(key)]
	return l
}

// note gives one number to the keys of a dense batch.
func (l *ledger) note(b *vec.Batch, number int) error {
	l.same.Ints = vec.Resize(l.same.Ints, b.N)
	for i := range l.same.Ints {
		l.same.Ints[i] = int64(number)
	}
	l.entries.Cols, l.entries.N = append(append(l.entries.Cols[:0], b.Cols...), l.same), b.N
	return l.add(&l.entries)
}

// add takes a dense batch of keys and numbers.
func (l *ledger) add(b *vec.Batch) error {
	if l.spilled == nil && !l.admits(&l.taken, b, 2*l.Memory.Held()+b.FlatBound()) {
		if err := l.spill(); err != nil {
			return err
		}
	}
	last := len(b.Cols) - 1
	keyCols, numbers := b.Cols[:last], b.Cols[last].Ints
	if l.spilled != nil {
		return l.spilled.add(b, keyCols)
	}
	for i, key := range l.table.Find(keyCols, b.N) {
		if int(key) == len(l.numbers) {
			l.numbers = append(l.numbers, int32(numbers[i]))
			continue
		}
		number, err := l.combine(l.numbers[key], int32(numbers[i]), keyCols, i)
		if err != nil {
			return err
		}
		l.numbers[key] = number
	}
	if l.table.Len() == 1 { // One key cannot be divided, and does not grow.
		l.taken = 0
	}
	return l.Memory.Hold(l.table.Size() + 4*cap(l.numbers))
}

func (l *ledger) spill() error {
	l.spilled = l.newPartitioner(l.schema, keys.NewHasher())
	b, last := vec.NewBatch(l.schema), len(l.schema)-1
	defer l.free()
	return l.inSpans(l.table.Len(), func(some []uint32) error {
		b.Reset()
		b.N = len(some)
		l.table.Keys(b.Cols[:last], some)
		for _, key := range some {
			b.Cols[last].AppendInt(int64(l.numbers[key]))
		}
		return l.spilled.add(b, b.Cols[:last])
	})
}

func (l *ledger) free() {
	l.table, l.numbers = nil, nil
	l.Memory.Release()
}

// finish combines the numbers that are on disk. The ledger is then spent.
func (l *ledger) finish() error {
	if l.spilled == nil {
		l.free()
		return nil
	}
	if err := l.spilled.Flush(); err != nil {
		return err
	}
	for _, run := range l.spilled.Runs {
		if run.Rows() == 0 {
			continue
		}
		part := newLedger(l.Env, l.schema[:len(l.schema)-1], l.combine)
		if err := l.replay(run, part.add); err != nil {
			return err
		}
		if err := part.finish(); err != nil {
			return err
		}
	}
	return l.spilled.Close()
}
