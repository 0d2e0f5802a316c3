package flink

import (
	"cmp"
	"context"
	"fmt"
	"time"
)

const (
	// pollEvery is how often the host looks for what it waits on.
	pollEvery = 25 * time.Millisecond
	// healthEvery is how often it meanwhile checks that the job has not ended, restarted or stalled.
	healthEvery = 200 * time.Millisecond
)

// poll calls done until that says so, or fails.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		ok, err := done()
		if ok || err != nil {
			return err
		}
		select {
		case <-time.After(pollEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// await polls until done says so, or the job ends, restarts or stalls. The function
// awaited says what Flink has yet to do, or gives "" while the host waits only for input.
func (s *stream) await(ctx context.Context, awaited func() string, done func() (bool, error)) error {
	watch := watchdog{timeout: s.remote.timeout}
	checked := time.Now()
	return poll(ctx, func() (bool, error) {
		ok, err := done()
		if ok || err != nil || time.Since(checked) < healthEvery {
			return ok, err
		}
		if err := cmp.Or(s.remote.ended(ctx), s.refresh()); err != nil {
			return false, err
		}
		err = watch.check(awaited(), func() (progress, error) { return s.progress(ctx) })
		checked = time.Now()
		return false, err
	})
}

// drain waits until Flink has read every file that it was sent.
func (s *stream) drain(ctx context.Context) error {
	return s.await(ctx, s.unread, func() (bool, error) {
		err := s.refresh()
		return s.unread() == "", err
	})
}

// refresh finds how far Flink has read each stream.
func (s *stream) refresh() error {
	for _, f := range s.feeds {
		if err := f.refresh(); err != nil {
			return err
		}
	}
	return nil
}

// unread says which stream the host waits for Flink to read, or gives "" if it has read them all.
func (s *stream) unread() string {
	for _, from := range s.driver.Streams() {
		f := s.feeds[from]
		switch {
		case f.read == 0:
			return "the job to start, which needs free slots"
		case f.backlog() > 0:
			return fmt.Sprintf("the job to read what %q has sent it", from.Step.ID)
		}
	}
	return ""
}
