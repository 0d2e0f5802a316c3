package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/file"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func planCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the plan")
	c.documentFlags()
	name := c.String("job", "", "explain only the job with this `name`, in full")
	dot, mermaid := c.Bool("dot", false, "draw the plan for Graphviz"), c.Bool("mermaid", false, "draw the plan for Mermaid")
	var around list
	c.Var(&around, "around", "draw only the neighbourhood of this `output` (may be repeated)")
	hops := c.Int("hops", 1, "with -around, how many jobs before and after to draw")
	return func(ctx context.Context, operands []string) error {
		switch draws := *dot || *mermaid; {
		case *dot && *mermaid, draws && (c.asJSON || *name != ""):
			return wrongCall("-dot and -mermaid go with neither each other, -json nor -job")
		case !draws && len(around) > 0:
			return wrongCall("-around goes with -dot or -mermaid")
		}
		p, err := c.compile(ctx, operands[0])
		if err != nil {
			return err
		}
		if *dot || *mermaid {
			draw := p.DOT
			if *mermaid {
				draw = p.Mermaid
			}
			picture, err := draw(plan.View{Outputs: around, Hops: *hops})
			if err != nil {
				return err
			}
			return c.print(picture)
		}
		switch job, found := p.Job(*name); {
		case *name != "" && !found:
			return fmt.Errorf("the plan has no job %q", *name)
		case found && c.asJSON:
			return c.printJSON(job)
		case found:
			return c.print(p.ExplainJob(job))
		case c.asJSON:
			return c.printPlan(p)
		}
		return c.print(p.Explain())
	}
}

func adviseCommand(c *call) func(context.Context, []string) error {
	var opts plan.AdviceOptions
	c.jsonFlag("the document, with the advice applied,")
	c.documentFlags()
	c.IntVar(&opts.MaxOutputs, "max-outputs", 25, "the most outputs to put in one job")
	c.Float64Var(&opts.Startup, "startup", 1, "what it costs to start a job")
	reportPath := c.String("report", "", "take the nodes' costs from this `file`, the JSON report of an earlier run")
	return func(ctx context.Context, operands []string) error {
		if opts.MaxOutputs < 1 {
			return wrongCall("-max-outputs must be at least 1")
		}
		spec, err := c.load(ctx, operands[0])
		if err == nil && *reportPath != "" {
			opts.Costs, err = readCosts(*reportPath)
		}
		if err != nil {
			return err
		}
		opts.Startup = cmp.Or(opts.Startup, -1) // To the library, zero means the default.
		advice, err := plan.Advise(spec, opts)
		if err != nil {
			return err
		}
		if !c.asJSON {
			return c.print(advice.String())
		}
		document, err := advice.Apply(spec).Document()
		if err != nil {
			return err
		}
		return c.print(string(document))
	}
}

func readCosts(path string) (map[string]float64, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var report execute.Report
	if err := json.Unmarshal(data, &report); err != nil || len(report.Costs()) == 0 {
		return nil, fmt.Errorf("%s is not the report of a run that computed anything; save one with pipectl run -json", path)
	}
	return report.Costs(), nil
}

func diffCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the changes")
	c.documentFlags()
	return func(ctx context.Context, operands []string) error {
		var documents [2]document
		blame := func(i int, err error) error {
			c.document = documents[i]
			fmt.Fprintf(c.log, "In %q:\n", operands[i])
			return err
		}
		var specs [2]plan.Spec
		var plans [2]*plan.Plan
		var err error
		for i, path := range operands {
			specs[i], err = c.load(ctx, path)
			documents[i] = c.document
			if err != nil {
				return blame(i, err)
			}
		}
		for i, spec := range specs {
			// An edit may add or drop a parameter, whose value is then for one side only.
			for name := range specs[1-i].Graph.Params() {
				if _, declared := spec.Graph.Params()[name]; !declared {
					delete(spec.Params, name)
				}
			}
			if plans[i], err = plan.CompileContext(ctx, spec); err != nil {
				return blame(i, err)
			}
		}
		return c.printChanges(plan.Diff(plans[0], plans[1]))
	}
}

func (c *call) printChanges(changes *plan.Changes) error {
	if c.asJSON {
		return c.printJSON(changes)
	}
	return c.print(changes.String())
}

func whyCommand(c *call) func(context.Context, []string) error {
	c.documentFlags()
	return func(ctx context.Context, operands []string) error {
		spec, err := c.load(ctx, operands[0])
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
	declared := labels.Declared(node)
	for _, label := range labels.Columns(node) {
		declared = markings.Combine(declared, label)
	}
	if declared.IsZero() {
		return c.print(fmt.Sprintf("%q declares no label. To see what passes through it, ask about an output that reads it.\n", node))
	}
	var text strings.Builder
	fmt.Fprintf(&text, "The label of %q (%s) reaches:\n", node, declared)
	found := false
	for _, r := range reached {
		// A reader who holds only that marking, or belongs only to that organization, is let in by just the parts that name it.
		if marking != "" && !r.Part.Allows(markings.Reader{Markings: []string{marking}, Organizations: []string{marking}}) {
			continue
		}
		how := "by data flow"
		found = true
		if r.Inherited {
			how = "only through a shared job"
		}
		if r.Column != "" {
			how = fmt.Sprintf("from the column %q, %s", r.Column, how)
		}
		fmt.Fprintf(&text, "  %s: %s, %s\n", r.Output, r.Part, how)
	}
	if !found {
		text.WriteString("  no output\n")
	}
	return c.print(printable(text.String()))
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
