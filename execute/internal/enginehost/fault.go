package enginehost

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
)

// Fault is a failure that an engine reported.
type Fault struct {
	Engine string
	// Step is the position of the step at fault, or -1.
	Step int
	// Kind is the engine's name for the failure, and holds no data. Detail may hold some.
	Kind, Detail string
	// Permanent means that another attempt would meet it again.
	Permanent bool
}

func (r *Run) withholds() bool { return !r.job.ErrorLabel().IsZero() && !r.host.showMarkedValues }

// Explain turns an engine's failure into the job's error.
func (r *Run) Explain(f Fault) error {
	const longest = 500
	detail, _, _ := strings.Cut(strings.TrimSpace(f.Detail), "\n")
	if len(detail) > longest {
		detail = strings.ToValidUTF8(detail[:longest], "") + "..."
	}
	if detail != "" && r.withholds() {
		detail = "its message is withheld, since the job is marked; see the engine's log"
	}
	err := errors.New(strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", f.Engine, f.Kind, detail), ": "))
	if f.Step >= 0 && f.Step < len(r.job.Steps) {
		err = fault.Blame(r.job.Steps[f.Step], err)
	}
	if f.Permanent {
		return execute.Permanent(err)
	}
	return err
}

// conclude marks a bad row or a panic as permanent, and withholds its data if need be.
func (r *Run) conclude(err error) error {
	row, bad := errors.AsType[*connect.RowError](err)
	switch _, panicked := errors.AsType[fault.Panic](err); {
	case !bad && !panicked:
		return err
	case panicked && r.withholds():
		err = fault.Instead(err, errors.New("a connector panicked, and its message is withheld because the job is marked"))
	case r.withholds():
		err = fault.Instead(err, fault.Censor(row))
	}
	return execute.Permanent(err)
}

// refusal marks what a connector said of an input's files as permanent: a label that
// was not assumed, say. The operating system's errors may pass.
func refusal(err error) error {
	if _, system := errors.AsType[*fs.PathError](err); system {
		return err
	}
	return execute.Permanent(err)
}
