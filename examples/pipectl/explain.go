package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/rewrite"
)

func explainCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the jobs and their rewrites")
	c.documentFlags()
	root := c.String("root", "", "the `folder` that URIs lie under (default: the document's)")
	only := c.String("job", "", "explain only the job of this `name`")
	return func(ctx context.Context, operands []string) error {
		p, err := c.compile(ctx, operands[0])
		if err != nil {
			return err
		}
		jobs := p.Jobs
		if *only != "" {
			job, found := p.Job(*only)
			if !found {
				return fmt.Errorf("the plan has no job %q; pipectl plan lists them", *only)
			}
			jobs = []plan.Job{job}
		}
		type explained struct {
			Job      plan.Job         `json:"job"`
			Rewrites []rewrite.Change `json:"rewrites"`
		}
		var all []explained
		var texts []string
		runner := local.New(local.Config{Root: cmp.Or(*root, filepath.Dir(operands[0]))})
		for _, job := range jobs {
			result, err := runner.Rewrite(ctx, job)
			if err != nil {
				return err
			}
			all = append(all, explained{Job: result.Job, Rewrites: append([]rewrite.Change{}, result.Changes...)})
			texts = append(texts, result.Explain())
		}
		if c.asJSON {
			return c.printJSON(all)
		}
		return c.print(strings.Join(texts, "\n"))
	}
}
