package cores

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// The clock is synctest's, so that work takes just the time that it sleeps.
func TestJobsGetEqualTimeWhateverTheirWorkers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const cores, steps = 2, 2000
		pool, end := New(cores), time.Now().Add(steps*time.Millisecond)
		var mu sync.Mutex
		var working, most int
		var done [2]int
		var workers sync.WaitGroup
		for j, n := range []int{16, 1} {
			job := pool.Join(t.Context())
			for range n {
				workers.Go(func() {
					job.Acquire()
					defer job.Release()
					for ; time.Now().Before(end); job.Yield() {
						mu.Lock()
						working++
						most = max(most, working)
						mu.Unlock()
						time.Sleep(time.Millisecond)
						mu.Lock()
						working--
						done[j]++
						mu.Unlock()
					}
				})
			}
		}
		workers.Wait()
		if most != cores || done[1] < steps*9/10 || done[0] < steps*9/10 {
			t.Errorf("%d worked at once, and the jobs did %v steps", most, done)
		}
	})
}

func TestACoreIsLentOnlyWhileNoneChangesHands(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, start := New(1), time.Now()
		stuck, other := pool.Join(t.Context()), pool.Join(t.Context())
		stuck.Acquire()
		other.Acquire()
		if waited := time.Since(start); waited != stall {
			t.Errorf("it waited %v", waited)
		}
		stuck.Release()
		other.Release()
		if pool.free != 1 {
			t.Errorf("%d cores are free", pool.free)
		}
	})
}
