package flink_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipeplan/pipeplan/execute"
)

// onStandIn runs a subtest on a fake clock.
func onStandIn(t *testing.T, name string, test func(*testing.T, *standIn)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) { test(t, newStandIn(t)) })
	})
}

func TestHangingCallFailsTheAttempt(t *testing.T) {
	for _, hangs := range []string{"GET jars", "POST run", "GET execution-result", "POST savepoints", "GET request"} {
		onStandIn(t, hangs, func(t *testing.T, s *standIn) {
			s.config.StallTimeout = 0
			s.intercept = func(call string, _ http.ResponseWriter, r *http.Request) bool {
				if call == hangs {
					<-r.Context().Done()
				}
				return call == hangs
			}
			s.mustFail("no progress on Flink for 5m0s (Config.StallTimeout), while waiting for the JobManager to answer")
			if submitted := hangs != "GET jars"; s.cancelled != submitted {
				t.Errorf("cancelling the job is %t", s.cancelled)
			}
		})
	}
}

func TestStallFailsTheAttempt(t *testing.T) {
	const declined = `{"operation": {"failure-cause": {"stack-trace": "java.io.IOException: the disk is full"}}}`
	for awaited, stall := range map[string]func(*standIn){
		"the job to start, which needs free slots": func(s *standIn) {
			s.a.wait = func(int) bool { return true }
			s.b.wait = s.a.wait
			s.answerWhile("GET execution-result", http.StatusOK, "{}", always)
		},
		`the job to read what "a" has sent it`: func(s *standIn) {
			s.config.SnapshotEvery = 24 * time.Hour
			s.answerWhile("GET execution-result", http.StatusOK, "{}", func() bool { return s.next["in-0"] == 2 })
		},
		"a savepoint": func(s *standIn) {
			s.answerWhile("GET request", http.StatusOK, "{}", always)
		},
		"a savepoint (the last try failed: Flink: IOException: the disk is full)": func(s *standIn) {
			s.answerWhile("GET request", http.StatusOK, declined, func() bool {
				if s.savepoints%3 == 0 { // Its files come and go.
					return os.RemoveAll(s.state) == nil
				}
				s.grow("part")
				return true
			})
		},
	} {
		onStandIn(t, awaited, func(t *testing.T, s *standIn) {
			stall(s)
			s.mustFail("no progress on Flink for 5s (Config.StallTimeout), while waiting for " + awaited)
			if !s.cancelled {
				t.Error("the job was left on the cluster")
			}
			if s.savepoints > 10 {
				t.Errorf("it asked for %d savepoints", s.savepoints)
			}
		})
	}
}

func TestSlowJobHasNotStalled(t *testing.T) {
	// Each takes several time-outs in all.
	for name, slow := range map[string]func(s *standIn, start time.Time){
		"reading files": func(s *standIn, last time.Time) {
			s.answerWhile("GET execution-result", http.StatusOK, "{}", func() bool {
				busy := time.Since(last) < 3*time.Second
				if !busy {
					last = time.Now()
				}
				return busy
			})
		},
		"passing records": func(s *standIn, start time.Time) {
			s.intercept = func(call string, w http.ResponseWriter, _ *http.Request) bool {
				if call != "GET job" && call != "GET execution-result" || time.Since(start) > 20*time.Second {
					return false
				}
				fmt.Fprintf(w, `{"vertices": [{"metrics": {"write-records": %d}}]}`, time.Since(start)/time.Second)
				return true
			}
		},
		"writing a savepoint": func(s *standIn, start time.Time) {
			s.answerWhile("GET request", http.StatusOK, "{}", func() bool {
				s.grow("part")
				return time.Since(start) < 20*time.Second
			})
		},
		"with a slow source": func(s *standIn, _ time.Time) {
			s.a.wait = func(int) bool {
				time.Sleep(6 * time.Second)
				return false
			}
		},
	} {
		onStandIn(t, name, func(t *testing.T, s *standIn) {
			slow(s, time.Now())
			if err := s.run(t.Context()); err != nil || s.a.acknowledged != "8" {
				t.Errorf("got %v, and %q splits were committed", err, s.a.acknowledged)
			}
		})
	}
}

func TestQuietStreamHasNotStalled(t *testing.T) {
	onStandIn(t, "after some rows", func(t *testing.T, s *standIn) {
		s.a.wait = func(next int) bool { return next == 2 }
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		if err := s.run(ctx); !errors.Is(err, context.DeadlineExceeded) || s.a.acknowledged != "2" {
			t.Errorf("got %v, and %q splits were committed", err, s.a.acknowledged)
		}
	})
}

func TestNegativeStallTimeoutIsRefused(t *testing.T) {
	s := newStandIn(t)
	s.config.StallTimeout = -time.Second
	if err := s.run(t.Context()); !execute.IsPermanent(err) {
		t.Errorf("got %v, want a refusal", err)
	}
}
