package local

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/fault"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

// asideFile keeps the rows that a job could not read, when the host does not take them.
// It lies where no pipeline can read it, and each of its lines has the job's label.
type asideFile struct {
	mu   sync.Mutex
	file *os.File
}

type asideLine struct {
	Label  markings.Label `json:"label"`
	Node   string         `json:"node"`
	Place  string         `json:"place"`
	Column string         `json:"column,omitempty"`
	Cause  string         `json:"cause"`
	Value  string         `json:"value,omitempty"`
	Row    string         `json:"row,omitempty"`
}

func (a *attempt) asidePath() string {
	return path.Join(ownFolder, "set-aside", fileName(a.Job.Name+" "+connections.Key(a.Job))+".jsonl")
}

func (a *attempt) setAside(ctx context.Context, step plan.Step, bad *connect.RowError) error {
	var err error
	if a.config.SetAside != nil {
		err = fromHost(fault.Guard(func() error { return a.config.SetAside(ctx, BadRow{a.Job.Name, step.ID, a.errorLabel, bad}) }))
	} else if a.config.Root != "" {
		err = a.keepAside(asideLine{a.errorLabel, step.ID, bad.Place, bad.Column, bad.Cause, bad.Value, bad.Row})
	}
	if a.guarded() {
		bad = fault.Censor(bad)
	}
	a.note("set aside: %v", bad)
	return err
}

func (a *attempt) keepAside(line asideLine) error {
	a.aside.mu.Lock()
	defer a.aside.mu.Unlock()
	err := a.openAside()
	if err == nil {
		err = json.NewEncoder(a.aside.file).Encode(line)
	}
	if err != nil {
		return fmt.Errorf("keeping a row that was set aside: %w", err)
	}
	return nil
}

func (a *attempt) openAside() error {
	if a.aside.file != nil {
		return nil
	}
	root, err := os.OpenRoot(a.config.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(a.asidePath()), 0o777); err != nil {
		return err
	}
	if a.aside.file, err = root.OpenFile(a.asidePath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err == nil {
		a.note("the rows that were set aside are in %s, under the root", a.asidePath())
	}
	return err
}

// clearAside drops what an earlier run of a batch job set aside. A stream's rows add up.
func (a *attempt) clearAside() error {
	if a.config.Root == "" || a.Job.Mode == graph.Stream {
		return nil
	}
	root, err := os.OpenRoot(a.config.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.Remove(a.asidePath()); err != nil && !disk.Missing(err) {
		return err
	}
	return nil
}

// sync makes the rows so far durable. It comes before each commit, which moves on past them.
func (f *asideFile) sync() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	return f.file.Sync()
}

func (f *asideFile) close() error {
	if f.file == nil {
		return nil
	}
	return f.file.Close()
}
