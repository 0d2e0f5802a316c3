// Package fault shapes a job's errors alike on every executor: each names its node, and a panic is one too.
package fault

import (
	"errors"
	"fmt"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/plan"
)

// NodeError is the failure of one step.
type NodeError struct {
	Op, Node string
	Err      error
}

func (e *NodeError) Error() string { return fmt.Sprintf("%s %q: %v", e.Op, e.Node, e.Err) }
func (e *NodeError) Unwrap() error { return e.Err }

// Blame returns err as the failure of a step, unless it is nil or another step's.
func Blame(step plan.Step, err error) error {
	if _, blamed := errors.AsType[*NodeError](err); err == nil || blamed {
		return err
	}
	return &NodeError{step.Op.Name(), step.ID, err}
}

// Instead returns another cause in place of an error, as the failure of the same step.
func Instead(err, cause error) error {
	if node, ok := errors.AsType[*NodeError](err); ok {
		return &NodeError{node.Op, node.Node, cause}
	}
	return cause
}

// ErrBroken is in the error of an expectation that does not hold.
var ErrBroken = errors.New("an expectation is broken")

// Panic is the error of a job in which something panicked: most likely the host's code.
type Panic struct{ Value any }

func (p Panic) Error() string { return fmt.Sprintf("panic: %v", p.Value) }

// Guard calls f, and turns a panic into an error.
func Guard(f func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = Panic{p}
		}
	}()
	return f()
}

// Censor returns a marked job's bad row without its data.
func Censor(bad *connect.RowError) *connect.RowError {
	bare := *bad
	bare.Value, bare.Row = "", ""
	if bad.Value != "" {
		bare.Cause += " (the value is withheld, because the job is marked)"
	}
	return &bare
}

// WithoutFolderValues returns a marked job's error without those in its paths. errors.Is and errors.As still reach it.
func WithoutFolderValues(err error) error {
	if err == nil || uri.Redact(err.Error()) == err.Error() {
		return err
	}
	return redacted{err}
}

type redacted struct{ error }

func (r redacted) Error() string { return uri.Redact(r.error.Error()) }
func (r redacted) Unwrap() error { return r.error }

// RedactNotes does the same to its notes, in place.
func RedactNotes(notes []string) {
	for i, note := range notes {
		notes[i] = uri.Redact(note)
	}
}
