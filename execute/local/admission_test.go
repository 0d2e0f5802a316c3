package local

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/pipeplan/pipeplan/profiles"
)

// Jobs come and go in any order. The pool is never overdrawn, a small job waits only for other small ones, and all get in.
func TestAdmissionIsSafeAndFair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := &Pool{memory: 100}
		var jobs []*admission
		waits := func(a *admission) bool { return slices.Contains(p.queue, a) }
		leave := func(i int) {
			p.leave(jobs[i])
			jobs = slices.Delete(jobs, i, i+1)
		}
		t.Repeat(map[string]func(*rapid.T){
			"come": func(t *rapid.T) {
				memory := profiles.Size(rapid.IntRange(1, 75).Draw(t, "memory"))
				jobs = append(jobs, p.enqueue(memory, false))
			},
			"go": func(t *rapid.T) {
				if len(jobs) == 0 {
					t.Skip()
				}
				leave(rapid.IntRange(0, len(jobs)-1).Draw(t, "which"))
			},
			"": func(t *rapid.T) {
				var used, small profiles.Size
				for _, a := range jobs {
					if !waits(a) {
						used += a.memory
					}
					if !a.large {
						small += a.memory
					}
				}
				smallWaits := slices.ContainsFunc(p.queue, func(a *admission) bool { return !a.large })
				if used > p.memory || smallWaits && small <= p.forSmall() {
					t.Fatalf("%d is in use, the small jobs want %d, and that one of them waits is %t", used, small, smallWaits)
				}
			},
		})
		for len(jobs) > 0 {
			running := slices.IndexFunc(jobs, func(a *admission) bool { return !waits(a) })
			if running < 0 {
				t.Fatalf("%d jobs wait in an empty pool", len(jobs))
			}
			leave(running)
		}
	})
}

func TestSmallJobsPassALargeOneThatWaitsButDoNotStarveIt(t *testing.T) {
	p := &Pool{memory: 100}
	first, second, large := p.enqueue(15, true), p.enqueue(15, true), p.enqueue(75, false)
	passing, surplus := p.enqueue(25, false), p.enqueue(1, false)
	if !slices.Equal(p.queue, []*admission{large, surplus}) {
		t.Fatalf("%d jobs wait", len(p.queue))
	}
	p.leave(first)
	p.leave(second)
	if !slices.Equal(p.queue, []*admission{surplus}) || !passing.passed {
		t.Errorf("%d jobs wait", len(p.queue))
	}
}
