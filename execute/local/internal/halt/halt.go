// Package halt tells a job's long loops, for the cost of one load, that the job has failed or been cancelled.
package halt

import "sync/atomic"

// Signal holds the first error of a job. It is safe for concurrent use. A nil one is never raised.
type Signal struct{ err atomic.Pointer[error] }

// Raise sets the error, unless there is one.
func (s *Signal) Raise(err error) { s.err.CompareAndSwap(nil, &err) }

// Raised reports whether there is an error.
func (s *Signal) Raised() bool { return s != nil && s.err.Load() != nil }

// Err returns the error, or nil.
func (s *Signal) Err() error {
	if !s.Raised() {
		return nil
	}
	return *s.err.Load()
}
