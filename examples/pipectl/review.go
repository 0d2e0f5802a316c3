package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func planCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the plan")
	c.paramFlag()
	name := c.String("job", "", "explain only the job with this `name`, in full")
	return func(_ context.Context, operands []string) error {
		p, err := c.compile(operands[0])
		if err != nil {
			return err
		}
		switch job, found := p.Job(*name); {
		case *name != "" && !found:
			return fmt.Errorf("the plan has no job %q", *name)
		case found && c.asJSON:
			return c.printJSON(job)
		case found:
			return c.print(p.ExplainJob(job))
		case c.asJSON:
			return c.printJSON(p)
		}
		return c.print(p.Explain())
	}
}

func whyCommand(c *call) func(context.Context, []string) error {
	c.paramFlag()
	return func(_ context.Context, operands []string) error {
		spec, err := c.load(operands[0])
		if err != nil {
			return err
		}
		labels, err := plan.Labels(spec)
		if err != nil {
			return err
		}
		node, marking := operands[1], strings.Join(operands[2:], "")
		if _, isOutput := labels.Output(node); !isOutput {
			return c.printReach(labels, node, marking)
		}
		explanations, err := labels.Why(node, marking)
		if err != nil {
			return err
		}
		if len(explanations) == 0 {
			return c.print(fmt.Sprintf("Output %q is unmarked.\n", node))
		}
		var texts []string
		for _, e := range explanations {
			texts = append(texts, e.String())
		}
		return c.print(strings.Join(texts, "\n"))
	}
}

func (c *call) printReach(labels *markings.Result, node, marking string) error {
	reached, err := labels.Reach(node)
	if err != nil {
		return err
	}
	text := fmt.Sprintf("The label of %q (%s) reaches:\n", node, labels.Declared(node))
	found := false
	for _, r := range reached {
		// A reader who holds only that marking, or belongs only to that organization, is let in by just the parts that name it.
		if marking != "" && !r.Part.Allows(markings.Reader{Markings: []string{marking}, Organizations: []string{marking}}) {
			continue
		}
		how := "by data flow"
		if found = true; r.Inherited {
			how = "only through a shared job"
		}
		text += fmt.Sprintf("  %s: %s, %s\n", r.Output, r.Part, how)
	}
	if !found {
		text += "  no output\n"
	}
	return c.print(printable(text))
}

func schemaCommand(c *call) func(context.Context, []string) error {
	options := pairs{}
	c.Var(options, "option", "give the reader an option, as `name=value` (may be repeated)")
	return func(_ context.Context, operands []string) error {
		schema, err := file.InferSchema(operands[0], options)
		if err != nil {
			return err
		}
		return c.printJSON(schema)
	}
}
