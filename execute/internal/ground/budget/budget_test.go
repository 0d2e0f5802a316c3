package budget_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
)

func TestAReservationLeavesAShareForLatecomers(t *testing.T) {
	b := &budget.Budget{Limit: 1000}
	first, second := b.Open("first", "", budget.Spillable), b.Open("second", "", budget.Spillable)
	for _, step := range []struct {
		account *budget.Account
		bytes   int
		granted bool
	}{
		{first, 751, false}, {first, 750, true}, {second, 251, false}, {second, 250, true},
		{first, 400, true}, {second, 350, true}, {first, 401, false},
	} {
		if got := step.account.Reserve(step.bytes); got != step.granted {
			t.Fatalf("%+v: got %t", step, got)
		}
	}
	second.Release()
	if !first.Reserve(750) || b.Peak() != 0 {
		t.Errorf("what was released is not free, or what was only reserved counts as held: %d", b.Peak())
	}
}

func TestOnlyResidentStateFailsAtTheLimit(t *testing.T) {
	b := &budget.Budget{Limit: 1000, Profile: "tiny"}
	state, small, buffer := b.Open("state", "hold less", budget.Resident), b.Open("small", "", budget.Resident), b.Open("file", "read less", budget.Buffer)
	for _, err := range []error{buffer.Hold(budget.Allowance), state.Hold(900), small.Hold(100)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if b.Peak() != budget.Allowance+1000 || b.State() != 1000 {
		t.Errorf("the peak is %d, and the state %d", b.Peak(), b.State())
	}
	if err := buffer.Hold(budget.Allowance + 1); err == nil || !strings.HasSuffix(err.Error(), `"file", which holds most, read less`) {
		t.Errorf("past the allowance: %v", err)
	}
	if err := small.Hold(101); err == nil || !strings.HasSuffix(err.Error(), `"state", which holds most, hold less`) {
		t.Errorf("past the limit: %v", err)
	}
}
