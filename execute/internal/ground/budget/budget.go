// Package budget counts the memory of a job against its profile.
//
// An operator that can spill reserves memory before it grows, and spills when it is
// refused. All else says what it holds, and fails the job if that is too much.
package budget

import (
	"fmt"
	"sync"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Allowance is how far past its limit a job may go for what it can neither spill nor make smaller.
const Allowance = 64 << 20

// Kind is what becomes of an account's memory when the job is short.
type Kind int

const (
	// Buffer is working memory: batches, vectors, and the buffers of connectors.
	Buffer Kind = iota
	// Spillable is state that goes to disk when a reservation is refused.
	Spillable
	// Resident is state that must stay in memory. Together it may not pass the limit.
	Resident
)

// Budget is the memory of a job. It is safe for concurrent use.
type Budget struct {
	Limit   int64
	Profile string
	// WriterBytes is how much each writer of an output may hold.
	WriterBytes int

	mu       sync.Mutex
	held     holdings
	claimed  int64 // by all accounts, each the greater of what it holds and has reserved
	spillers int64 // the spillable accounts that have a claim
	peak     int64
	steps    map[string]*step
}

// holdings are bytes, by kind.
type holdings [Resident + 1]int64

func (h holdings) resident() int64 { return h[Resident] }
func (h holdings) total() int64    { return h[Buffer] + h[Spillable] + h[Resident] }

// step is what one holds, on all its shards.
type step struct {
	id, remedy string
	held       holdings
}

// Open returns the first Account of an operator or a connector, given how its step could do with less.
func (b *Budget) Open(id, remedy string, kind Kind) *Account {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.steps == nil {
		b.steps = map[string]*step{}
	}
	key := id + "\x00" + remedy
	if b.steps[key] == nil {
		b.steps[key] = &step{id: id, remedy: remedy}
	}
	return &Account{Budget: b, kind: kind, step: b.steps[key]}
}

// State returns the bytes that the job's operators hold.
func (b *Budget) State() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held[Spillable] + b.held[Resident]
}

// Peak returns the most that the job has held at once.
func (b *Budget) Peak() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.peak
}

// Share returns what a spillable account can reserve however much the others have.
func (b *Budget) Share() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int(b.share())
}

// A quarter of the limit is kept back for those shares, so that an operator which starts late is not starved.
func (b *Budget) keptBack() int64 { return b.Limit / 4 }

func (b *Budget) share() int64 { return b.keptBack() / max(b.spillers, 1) }

// MaxAdded returns how much longer one function may make a text. Each step, exchange and writer may copy the result.
func (b *Budget) MaxAdded() int { return int(b.Limit/16 + Allowance/16) }

// Exceeded is the error of a job that needs more memory than it has.
type Exceeded struct {
	limit                 int64
	profile, step, remedy string
}

func (e Exceeded) Error() string {
	return fmt.Sprintf("it needs more memory than the %s of profile %q; give the job a profile with more or, for %q, which holds most, %s",
		phrase.Bytes(e.limit), e.profile, e.step, e.remedy)
}

// exceeded blames the step that holds most by some measure, which need not be the one that asked last.
func (b *Budget) exceeded(asking *step, measure func(holdings) int64) Exceeded {
	largest := asking
	for _, s := range b.steps {
		if measure(s.held) > measure(largest.held) {
			largest = s
		}
	}
	return Exceeded{limit: b.Limit, profile: b.Profile, step: largest.id, remedy: largest.remedy}
}
