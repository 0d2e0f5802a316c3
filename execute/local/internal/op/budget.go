package op

import (
	"cmp"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Budget is the memory of a job.
type Budget struct {
	Limit   int64
	Profile string
	used    atomic.Int64
	holders []*holder
}

// holder is a step, on all its shards.
type holder struct {
	step, remedy string
	bytes        atomic.Int64
}

// Used returns the bytes that the job's operators hold.
func (b *Budget) Used() int64 { return b.used.Load() }

// Open returns an Account of a step, given how that could do with less. It is called before the job runs.
func (b *Budget) Open(step, remedy string) *Account {
	i := slices.IndexFunc(b.holders, func(h *holder) bool { return h.step == step && h.remedy == remedy })
	if i < 0 {
		i = len(b.holders)
		b.holders = append(b.holders, &holder{step: step, remedy: remedy})
	}
	return &Account{Budget: b, holder: b.holders[i]}
}

// Account is one operator's share of a Budget.
type Account struct {
	Budget *Budget
	holder *holder
	held   int
}

// OverBudget is the error of an operator that holds more than its job has left.
type OverBudget struct {
	budget  *Budget
	largest *holder // which need not be the one that asked last
}

func (o OverBudget) Error() string {
	return fmt.Sprintf("it needs more memory than the %s of profile %q; give the job a profile with more or, for %q, which holds most, %s",
		phrase.Bytes(o.budget.Limit), o.budget.Profile, o.largest.step, o.largest.remedy)
}

// Hold notes how many bytes the operator has now, and fails if that takes the job past its limit.
func (a *Account) Hold(bytes int) error {
	grown := int64(bytes - a.held)
	if grown == 0 {
		return nil
	}
	a.held = bytes
	a.holder.bytes.Add(grown)
	if used := a.Budget.used.Add(grown); used <= a.Budget.Limit || grown < 0 {
		return nil
	}
	largest := slices.MaxFunc(a.Budget.holders, func(x, y *holder) int { return cmp.Compare(x.bytes.Load(), y.bytes.Load()) })
	return OverBudget{budget: a.Budget, largest: largest}
}

// Another returns a new Account of the same step.
func (a *Account) Another() *Account { return &Account{Budget: a.Budget, holder: a.holder} }
