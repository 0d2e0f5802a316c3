package op

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/eval"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Expectations counts, over all the shards of an output, the rows that break what it expects.
type Expectations struct {
	declared graph.Expect
	rows     atomic.Int64
	broken   []atomic.Int64 // by check

	mu       sync.Mutex
	memory   *Account
	seen     *keys.Table
	repeated []bool // by key
	twins    int64  // rows whose key is not theirs alone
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
	checks, errChecks := e.compiler().CompileAll(conditions)
	unique, errUnique := vec.Pick(e.In[0], x.declared.Unique)
	if err := errors.Join(errChecks, errUnique); err != nil {
		return nil, err
	}
	if x.seen == nil {
		x.seen, x.memory = keys.NewTable(keys.Types(unique.Schema)), e.Memory
	}
	var kept []uint32
	return func(b *vec.Batch) error {
		x.rows.Add(int64(b.Rows()))
		for i, check := range checks {
			holds, err := check(b, b.Sel)
			if err != nil {
				return err
			}
			kept = eval.True(kept, holds, nil)
			x.broken[i].Add(int64(b.Rows() - len(kept)))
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
	for _, key := range x.seen.Find(b.Cols, b.N) {
		switch {
		case int(key) == len(x.repeated):
			x.repeated = append(x.repeated, false)
		case x.repeated[key]:
			x.twins++
		default:
			x.repeated[key], x.twins = true, x.twins+2
		}
	}
	return x.memory.Hold(x.seen.Size() + cap(x.repeated))
}

// Broken is the error of an expectation that does not hold.
type Broken struct{ What string }

func (b Broken) Error() string {
	return "an expectation is broken: " + b.What + "; mend the data or the logic, or loosen the expectation"
}

// Verify says which expectations the rows so far break. No shard is running.
func (x *Expectations) Verify() error {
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
