package op

import (
	"fmt"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Budget is the memory of a job.
type Budget struct {
	Limit   int64
	Profile string
	used    atomic.Int64
}

// Used returns the bytes that the job's operators hold.
func (b *Budget) Used() int64 { return b.used.Load() }

// Account is one holder's share of a Budget.
type Account struct {
	Budget *Budget
	// Remedy says how the holder could do with less.
	Remedy string
	held   int
}

// OverBudget is the error of an operator that holds more than its job has left.
type OverBudget struct{ *Account }

func (o OverBudget) Error() string {
	limit := phrase.Bytes(o.Budget.Limit)
	return fmt.Sprintf("it needs more memory than the %s of profile %q; give the job a profile with more, or %s", limit, o.Budget.Profile, o.Remedy)
}

// Hold notes how many bytes the holder has now, and fails if that takes the job past its limit.
func (a *Account) Hold(bytes int) error {
	grown := bytes - a.held
	a.held = bytes
	if grown != 0 && a.Budget.used.Add(int64(grown)) > a.Budget.Limit && grown > 0 {
		return OverBudget{a}
	}
	return nil
}

// Another returns a new Account in the same Budget.
func (a *Account) Another() *Account { return &Account{Budget: a.Budget, Remedy: a.Remedy} }
