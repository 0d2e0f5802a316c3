package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/disk"
	"github.com/pipeplan/pipeplan/execute/local/internal/flow"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/diag"
	"github.com/pipeplan/pipeplan/internal/logic"
	"github.com/pipeplan/pipeplan/internal/place"
	"github.com/pipeplan/pipeplan/internal/suggest"
	"github.com/pipeplan/pipeplan/plan"
)

// ownFolder is a name that the file connector keeps every pipeline away from, wherever under the root it is.
const ownFolder = ".pipeplan"

// connector finds what the host registered for a URI. A path belongs to files.
func connector[C any](r *Runner, uri string, registered map[string]C, files C, role string) (none C, err error) {
	scheme := place.Scheme(uri)
	if uri == "" {
		return none, errors.New("it has no URI; give it one")
	} else if scheme == "" && r.config.Root == "" {
		return none, fmt.Errorf("%q is a path, and the runner has no root; set Config.Root", uri)
	} else if scheme == "" {
		return files, nil
	}
	name, _, _ := strings.Cut(uri[len(scheme)+3:], "/")
	for _, key := range []string{scheme + "://" + name, scheme} {
		if c, ok := registered[key]; ok {
			return c, nil
		}
	}
	return none, fmt.Errorf("no %s is registered for %q; register one with the runner (%s)",
		role, scheme+"://"+name, suggest.Fix(scheme+"://"+name, "registered ones", diag.Keys(registered)))
}

func (r *Runner) source(uri string) (connect.Source, error) {
	return connector[connect.Source](r, uri, r.config.Sources, r.files, "source")
}

func (r *Runner) sink(uri string) (connect.Sink, error) {
	return connector[connect.Sink](r, uri, r.config.Sinks, r.files, "sink")
}

// readRequest completes a request with what the plan says of a source.
func readRequest(step plan.Step, req connect.ReadRequest) connect.ReadRequest {
	d := step.Dataset
	req.URI, req.Schema, req.Partitions, req.Label = logic.URI(step.Op), d.Schema, d.Source.Partitions, d.Label
	req.ReadOnce = d.Source.Rewindable != nil && !*d.Source.Rewindable
	switch declared := step.Op.(type) {
	case graph.Input:
		req.Options = declared.Options
	case graph.Output:
		req.Options, req.Stored = declared.Options, true
	}
	return req
}

func writeRequest(job plan.Job, s int, build string) connect.WriteRequest {
	step, stream := job.Steps[s], job.Mode == graph.Stream
	declared, d := step.Op.(graph.Output), step.Dataset
	oneFile := place.Scheme(declared.URI) == "" && !strings.HasSuffix(declared.URI, "/")
	return connect.WriteRequest{
		URI: declared.URI, Options: declared.Options, Schema: d.Schema, Append: stream || declared.Write == graph.Append,
		Writers: flow.Writers(job, s), Partitioned: d.Source.Partitions > 0 && !oneFile, Key: d.Source.Key,
		Label: d.Label, Stream: stream, Build: build,
	}
}

// eachOutput calls f for each open output, in the order of their steps, until it fails.
func (a *attempt) eachOutput(f func(plan.Step, connect.Output) error) error {
	for s, step := range a.Job.Steps {
		if out := a.outputs[s]; out != nil {
			if err := f(step, out); err != nil {
				return flow.Blame(step, err)
			}
		}
	}
	return nil
}

// claim takes charge of the job's outputs, and finishes any commit that a dead process
// had decided on for the places that the job reads or writes.
func (a *attempt) claim(ctx context.Context) error {
	var uris []string
	for s, step := range a.Job.Steps {
		if step.Dataset != nil {
			uris = append(uris, logic.URI(step.Op))
		}
		if !step.IsSink() {
			continue
		}
		sink, err := a.sink(logic.URI(step.Op))
		if err != nil {
			return flow.Blame(step, err)
		}
		out, err := sink.Create(ctx, writeRequest(a.Job, s, a.Build))
		if err != nil {
			return flow.Blame(step, err)
		}
		a.outputs[s] = out
	}
	return a.log.Recover(ctx, a.sink, uris)
}

// sweep discards what an earlier writer staged and never decided to commit.
func (a *attempt) sweep(ctx context.Context) error {
	a.littered = true
	return a.eachOutput(func(_ plan.Step, out connect.Output) error { return out.Abort(ctx) })
}

func (a *attempt) prepare(ctx context.Context, req connect.PrepareRequest) (entries []commit.Entry, err error) {
	if err := a.aside.sync(); err != nil {
		return nil, err
	}
	err = a.eachOutput(func(step plan.Step, out connect.Output) error {
		token, err := out.Prepare(ctx, req)
		entries = append(entries, commit.Entry{URI: logic.URI(step.Op), Token: token})
		return err
	})
	return entries, err
}

func (a *attempt) closeOutputs(ctx context.Context) error {
	var faults []error
	for s, out := range a.outputs {
		if a.littered {
			// The next writer of the place sweeps too, so this failure adds nothing to the job's own.
			_ = flow.Guard(func() error { return out.Abort(context.WithoutCancel(ctx)) })
		}
		faults = append(faults, flow.Blame(a.Job.Steps[s], out.Close()))
	}
	return errors.Join(faults...)
}

// scratch returns a file under the root, or else the system's temporary folder. It has
// no name from the start where the system allows that, so no crash can leave it behind.
func (a *attempt) scratch() (op.Scratch, error) {
	folder, name := os.TempDir(), "pipeplan-"+disk.NewID()
	if a.config.Root != "" {
		folder, name = a.config.Root, ownFolder+"/"+name
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	if a.config.Root != "" {
		err = root.MkdirAll(ownFolder, 0o777)
	}
	var f *os.File
	if err == nil {
		f, err = root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	if root.Remove(name) == nil {
		name = ""
	}
	return scratchFile{f, root, name}, nil
}

type scratchFile struct {
	*os.File
	root *os.Root
	name string // if it still has one
}

func (s scratchFile) Close() error {
	err := s.File.Close()
	if s.name != "" {
		err = errors.Join(err, s.root.Remove(s.name))
	}
	return errors.Join(err, s.root.Close())
}
