package flink

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"
)

// samplesPerTimeout is how often, within the stall time-out, the progress of a job that keeps the host waiting is measured.
const samplesPerTimeout = 10

func stallError(timeout time.Duration, awaited string) error {
	return fmt.Errorf("no progress on Flink for %v (Config.StallTimeout), while waiting for %s", timeout, awaited)
}

// progress counts the work that a job has done. One step can take long, as when a watermark
// closes many windows or a savepoint is large, and then only some of the counts rise.
type progress struct {
	files   int64 // that it has read
	records int64 // that its tasks have passed on
	bytes   int64 // of its outputs and snapshots
}

func (s *stream) progress(ctx context.Context) (p progress, err error) {
	for _, f := range s.feeds {
		p.files += int64(f.read)
	}
	p.bytes = bytesUnder(s.run.Path(s.snapshots()))
	for _, out := range s.run.Outputs {
		p.bytes += bytesUnder(s.run.Path(s.results(out)))
	}
	p.records, err = s.remote.records(ctx)
	return p, err
}

// bytesUnder sums the sizes of the files under a folder. Flink changes it meanwhile, so what cannot be read is left out.
func bytesUnder(folder string) (total int64) {
	_ = filepath.Walk(folder, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			total += info.Size()
		}
		return nil
	})
	return total
}

// watchdog times one wait for Flink.
type watchdog struct {
	timeout time.Duration
	// most has the highest value of each count, so that a savepoint which fails again and again is not progress.
	most    progress
	rose    time.Time // when one last did, or the wait began; zero while nothing is awaited
	sampled time.Time
}

// check fails if something has been awaited for the time-out, and no count has risen.
func (w *watchdog) check(awaited string, measure func() (progress, error)) error {
	now := time.Now()
	if awaited == "" {
		w.rose = time.Time{}
		return nil
	}
	if w.rose.IsZero() {
		w.rose, w.sampled = now, now
	}
	if now.Sub(w.sampled) < w.timeout/samplesPerTimeout {
		return nil
	}
	w.sampled = now
	p, err := measure()
	if err != nil {
		return err
	}
	most := progress{files: max(p.files, w.most.files), records: max(p.records, w.most.records), bytes: max(p.bytes, w.most.bytes)}
	if most != w.most {
		w.most, w.rose = most, now
	}
	if now.Sub(w.rose) >= w.timeout {
		return stallError(w.timeout, awaited)
	}
	return nil
}
