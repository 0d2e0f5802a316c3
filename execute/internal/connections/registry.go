// Package connections is where a job meets its connectors, on every executor: it finds
// them by URI, puts the plan's requests to them, and takes the outputs through a commit.
package connections

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/execute/internal/commit"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/ground/uri"
	"github.com/pipeplan/pipeplan/internal/planning/diag"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/plan"
)

// Registry is the places that an executor may reach, and its log of commits to them.
type Registry struct {
	root    string
	files   *file.Connector
	sources map[string]connect.Source
	sinks   map[string]connect.Sink
	log     *commit.Log
}

// New takes the fields of an executor's configuration. With no root, paths are refused.
func New(root string, sources map[string]connect.Source, sinks map[string]connect.Sink, log *commit.Log) *Registry {
	return &Registry{root, file.New(root), maps.Clone(sources), maps.Clone(sinks), log}
}

// Root returns the folder whose .pipeplan holds the log of commits. It has no path if that is in memory.
func (r *Registry) Root() disk.Root { return r.log.Root }

// find looks a URI up by its scheme and connection, and then by its scheme. A path belongs to files.
func find[C any](r *Registry, location string, registered map[string]C, files C, role string) (none C, err error) {
	scheme := uri.Scheme(location)
	switch {
	case location == "":
		return none, errors.New("it has no URI; give it one")
	case scheme == "" && r.root == "":
		return none, fmt.Errorf("%q is a path, and the executor has no root; set Config.Root", location)
	case scheme == "":
		return files, nil
	}
	name, _, _ := strings.Cut(location[len(scheme)+3:], "/")
	for _, key := range []string{scheme + "://" + name, scheme} {
		if c, ok := registered[key]; ok {
			return c, nil
		}
	}
	return none, fmt.Errorf("no %s is registered for %q; register one with the executor, as that or as %q (it has %q)",
		role, scheme+"://"+name, scheme, diag.Keys(registered))
}

// Source returns the connector that reads a URI.
func (r *Registry) Source(location string) (connect.Source, error) {
	return find[connect.Source](r, location, r.sources, r.files, "source")
}

// Sink returns the connector that writes a URI.
func (r *Registry) Sink(location string) (connect.Sink, error) {
	return find[connect.Sink](r, location, r.sinks, r.files, "sink")
}

// Optional returns the source of a URI as one of the optional interfaces, or else its sink.
func Optional[T any](r *Registry, location string) (T, bool) {
	source, _ := r.Source(location) // One that is missing implements nothing.
	if t, ok := source.(T); ok {
		return t, true
	}
	sink, _ := r.Sink(location)
	t, ok := sink.(T)
	return t, ok
}

// CheckRead says why a source's step cannot be read, without looking at data. The request is as for [ReadRequest].
func (r *Registry) CheckRead(step plan.Step, req connect.ReadRequest) error {
	source, err := r.Source(logic.URI(step.Op))
	if err == nil {
		err = claimed(source, step)
	}
	switch checker, ok := source.(connect.ReadChecker); {
	case err != nil:
		return err
	case step.Dataset.Schema == nil && step.Dataset.Contribution == "":
		return errors.New("its columns are not known; give it a schema")
	case ok:
		return checker.CheckRead(ReadRequest(step, req))
	}
	return nil
}

// CheckWrite says why the output of step s cannot be written.
func (r *Registry) CheckWrite(job plan.Job, s int, writers Writers) error {
	sink, err := r.Sink(logic.URI(job.Steps[s].Op))
	if err == nil {
		err = claimed(sink, job.Steps[s])
	}
	if checker, ok := sink.(connect.WriteChecker); ok && err == nil && job.Steps[s].Dataset.Schema != nil {
		return checker.CheckWrite(writeRequest(job, s, writers, ""))
	}
	return err
}

// CanAppend reports whether the place of step s's output could be added to, as far as its connector tells.
func (r *Registry) CanAppend(job plan.Job, s int, writers Writers) bool {
	sink, _ := r.Sink(logic.URI(job.Steps[s].Op)) // One that is missing checks nothing.
	checker, ok := sink.(connect.WriteChecker)
	req := writeRequest(job, s, writers, "")
	req.Append = true
	return !ok || checker.CheckWrite(req) == nil
}

// claimed fails unless a dataset's connector claims the newer fields that it has.
func claimed(connector any, step plan.Step) error {
	op, err := logic.Parse(step.Op)
	if err != nil {
		return err
	}
	var features []string
	if step.IsSink() { // What is read is only rows, however they were written.
		features = slices.DeleteFunc(op.Features(), func(feature string) bool { return feature == operator.ContributionFeature })
	}
	if logic.HasWide(step.Dataset.Schema) {
		features = append(features, logic.WideFeature)
	}
	return logic.Claimed(connector, "connector", features)
}
