package op

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Expectations counts, over all the shards of an output, the rows that break what it expects.
type Expectations struct {
	declared graph.Expect
	rows     atomic.Int64
	broken   []atomic.Int64 // by check

	mu    sync.Mutex
	seen  *ledger // of whether each key has come once, or its rows are among the twins
	twins int64   // rows whose key is not theirs alone
}

// NewExpectations returns the Expectations of an output that has no rows yet.
func NewExpectations(declared graph.Expect) *Expectations {
	return &Expectations{declared: declared, broken: make([]atomic.Int64, len(declared.Checks))}
}

// Observer returns the function to which one shard shows its batches.
func (x *Expectations) Observer(e Env) (func(*vec.Batch) error, error) {
	conditions, err := e.conditions()
	if err != nil {
		return nil, err
	}
	checks, errChecks := e.compiler().CompileAll(conditions[:len(x.declared.Checks)]) // An upsert's delete_where follows them.
	unique, errUnique := vec.Pick(e.In[0], x.declared.Unique)
	if err := errors.Join(errChecks, errUnique); err != nil {
		return nil, err
	}
	if x.seen == nil {
		x.seen = newLedger(e, unique.Schema, x.repeat)
	}
	var kept []uint32
	return func(b *vec.Batch) error {
		x.rows.Add(int64(b.Rows()))
		for i, check := range checks {
			err := eval.InParts(b, b.Sel, func(_ int, sel []uint32) error {
				holds, err := check(b, sel)
				if err == nil {
					kept = eval.True(kept, holds, nil)
					x.broken[i].Add(int64(holds.Len() - len(kept)))
				}
				return err
			})
			if err != nil {
				return err
			}
		}
		if len(unique.Schema) == 0 {
			return nil
		}
		return x.count(unique.Dense(b))
	}, nil
}

func (x *Expectations) count(b *vec.Batch) error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.seen.note(b, 1)
}

// repeat counts the rows of a key that has come again, but for those that are counted already.
func (x *Expectations) repeat(old, more int32, _ []*vec.Vector, _ int) (int32, error) {
	const once, counted = 1, 2
	for _, times := range [...]int32{old, more} {
		if times == once {
			x.twins++
		}
	}
	return counted, nil
}

// Broken is the error of an expectation that does not hold.
type Broken struct{ What string }

func (b Broken) Error() string {
	return fmt.Sprintf("%v: %s; mend the data or the logic, or loosen the expectation", fault.ErrBroken, b.What)
}

func (Broken) Unwrap() error { return fault.ErrBroken }

// Verify says which expectations the rows so far break. No shard is running. Final means that no more rows will come.
func (x *Expectations) Verify(final bool) error {
	if final && x.seen != nil {
		if err := x.seen.finish(); err != nil {
			return err
		}
		x.seen = nil
	}
	var faults []error
	fail := func(format string, args ...any) { faults = append(faults, Broken{fmt.Sprintf(format, args...)}) }
	rows := x.rows.Load()
	if x.twins > 0 {
		fail("%s of %s are not unique in %s", phrase.Number(x.twins), phrase.Count(rows, "row"), phrase.Names(x.declared.Unique))
	}
	for i, check := range x.declared.Checks {
		if n := x.broken[i].Load(); n > 0 {
			fail("the check `%s` is not true for %s of %s", check, phrase.Number(n), phrase.Count(rows, "row"))
		}
	}
	switch r := x.declared.Rows; {
	case r != nil && rows < r.Min:
		fail("it has %s, and the least expected is %s", phrase.Count(rows, "row"), phrase.Number(r.Min))
	case r != nil && r.Max != nil && rows > *r.Max:
		fail("it has %s, and the most expected is %s", phrase.Count(rows, "row"), phrase.Number(*r.Max))
	}
	return errors.Join(faults...)
}
