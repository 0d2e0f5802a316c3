package executetest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/reference/sample"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

// random takes the first of a run of generated pipelines that the executor accepts.
func (b *bench) random(n int) error {
	const tries = 20
	var spec plan.Spec
	var err error
	for seed := n * tries; seed < (n+1)*tries; seed++ {
		if spec, err = onFiles(plantest.Pipelines(plantest.Options{Mode: b.Mode}).Example(seed)); err != nil {
			return err
		}
		if b.accepts(spec) {
			break
		}
	}
	inputs := sample.Inputs(spec.Graph).Example(n)
	for uri, table := range sample.Tables(spec, inputs).Example(n) {
		for p, rows := range table.Partitions {
			err = errors.Join(err, b.put(uri, p, table.Schema, rows))
		}
	}
	if err == nil {
		_, err = b.compare(spec, inputs, false)
	}
	if _, refused := errors.AsType[refusal](err); err == nil || refused {
		return err
	}
	document, _ := spec.Document()
	return fmt.Errorf("%w\nin the pipeline %s", err, document)
}

func (b *bench) accepts(spec plan.Spec) bool {
	checker, checks := b.New(b.root).(execute.Checker)
	p, err := plan.Compile(spec)
	for i := 0; checks && err == nil && i < len(p.Jobs); i++ {
		err = checker.Check(p.Jobs[i])
	}
	return err == nil
}

// onFiles moves a generated pipeline's data to folders. That changes its seals, so only its labels stay.
func onFiles(spec plan.Spec) (_ plan.Spec, err error) {
	var b graph.Builder
	for name, t := range spec.Graph.Params() {
		b.Param(name, t)
	}
	for i := range spec.Graph.Len() {
		n := spec.Graph.Node(i)
		switch op := n.Op.(type) {
		case graph.Input:
			op.URI = "in/" + strings.TrimPrefix(op.URI, "memory://") + "/"
			n.Op = op
		case graph.Output:
			op.URI, op.Options = outputAt(n.ID).URI, outputAt(n.ID).Options
			n.Op = op
		}
		b.AddNode(n)
	}
	spec.Markings = markings.Policy{Labels: spec.Markings.Labels}
	spec.Graph, err = b.Build()
	return spec, err
}
