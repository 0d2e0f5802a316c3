package budget

import "context"

// Account is one holder's part of a Budget, for one goroutine at a time. A nil one counts nothing.
type Account struct {
	Budget *Budget

	kind           Kind
	step           *step
	held, reserved int64
}

// Another returns a new Account of the same step.
func (a *Account) Another(kind Kind) *Account {
	if a == nil {
		return nil
	}
	return &Account{Budget: a.Budget, kind: kind, step: a.step}
}

// Kind returns the one that it was opened with.
func (a *Account) Kind() Kind { return a.kind }

// Held returns what was last given to Hold.
func (a *Account) Held() int { return int(a.held) }

// Hold notes how many bytes the holder has, or is about to allocate. It fails with [Exceeded] if the job cannot afford that.
func (a *Account) Hold(bytes int) error {
	if a == nil || int64(bytes) == a.held {
		return nil
	}
	b := a.Budget
	b.mu.Lock()
	defer b.mu.Unlock()
	grows := int64(bytes) > a.held
	a.set(int64(bytes), a.reserved)
	switch {
	case grows && b.held.resident() > b.Limit:
		return b.exceeded(a.step, holdings.resident)
	case grows && b.held.total()-Allowance > b.Limit:
		return b.exceeded(a.step, holdings.total)
	}
	b.peak = max(b.peak, b.held.total())
	return nil
}

// Reserve asks for room to hold so many bytes in all, in place of any earlier reservation, and reports whether there is.
func (a *Account) Reserve(bytes int) bool {
	b := a.Budget
	b.mu.Lock()
	defer b.mu.Unlock()
	more := int64(bytes) - a.claim()
	if more > 0 && int64(bytes) > b.share() && b.claimed+more > b.Limit-b.keptBack() {
		return false
	}
	a.set(a.held, int64(bytes))
	return true
}

// Release gives back all that is held and reserved.
func (a *Account) Release() {
	if a == nil {
		return
	}
	a.Budget.mu.Lock()
	defer a.Budget.mu.Unlock()
	a.set(0, 0)
}

func (a *Account) claim() int64 { return max(a.held, a.reserved) }

// set is called with the budget's lock held.
func (a *Account) set(held, reserved int64) {
	b, before := a.Budget, a.claim()
	b.held[a.kind] += held - a.held
	a.step.held[a.kind] += held - a.held
	a.held, a.reserved = held, reserved
	b.claimed += a.claim() - before
	if a.kind == Spillable {
		b.spillers += min(a.claim(), 1) - min(before, 1)
	}
}

type contextKey struct{}

// With returns a context by which a built-in connector counts its buffers as those of an account's step.
func With(ctx context.Context, a *Account) context.Context {
	return context.WithValue(ctx, contextKey{}, a)
}

// From returns a new Account for a buffer, or nil if the context has none to count it in.
func From(ctx context.Context) *Account {
	a, _ := ctx.Value(contextKey{}).(*Account)
	return a.Another(Buffer)
}

// Gathering returns how many bytes a writer should gather before it encodes them: so many, or fewer if the job is short.
func (a *Account) Gathering(most int) int {
	if a == nil {
		return most
	}
	return min(a.Budget.WriterBytes/2, most) // Its buffer grows by doubling.
}
