package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/pipeplan/pipeplan/plan"
)

// edit is one that takes at least so many operands and at most so many. One that is left out is "".
type edit struct {
	least, most int
	apply       func(spec plan.Spec, first, second string) (plan.Spec, error)
}

const editForms = "assign OUTPUT GROUP, ungroup OUTPUT, profile JOB [PROFILE], color GROUP [COLOR], rename NODE ID or remove NODE"

func edits() map[string]edit {
	return map[string]edit{
		"assign":  {least: 2, most: 2, apply: plan.Spec.Assign},
		"ungroup": {least: 1, most: 1, apply: func(s plan.Spec, output, _ string) (plan.Spec, error) { return s.Ungroup(output) }},
		"profile": {least: 1, most: 2, apply: plan.Spec.SetProfile},
		"color":   {least: 1, most: 2, apply: plan.Spec.SetColor},
		"rename":  {least: 2, most: 2, apply: plan.Spec.Rename},
		"remove":  {least: 1, most: 1, apply: func(s plan.Spec, id, _ string) (plan.Spec, error) { return s.Remove(id) }},
	}
}

func editCommand(c *call) func(context.Context, []string) error {
	c.jsonFlag("the changes")
	c.documentFlags()
	out := c.String("out", "", "the `file` to write the edited document to, which may be FILE (default: write nothing)")
	return func(ctx context.Context, operands []string) error {
		e, known := edits()[operands[1]]
		args := operands[2:]
		if !known || len(args) < e.least || len(args) > e.most {
			return wrongCall("an edit is " + editForms)
		}
		spec, err := c.parse(ctx, operands[0])
		if err != nil {
			return err
		}
		written := maps.Clone(spec.Params)
		maps.Copy(spec.Params, c.params)
		args = append(slices.Clip(args), "")
		edited, err := e.apply(spec, args[0], args[1])
		if err == nil {
			err = c.showChanges(ctx, spec, edited)
		}
		if err != nil {
			c.document = document{} // The faults are not in its text.
			return err
		}
		edited.Params = written
		return writeDocument(*out, edited)
	}
}

// showChanges refuses an edit after which a pipeline no longer compiles. One that did not may be edited freely.
func (c *call) showChanges(ctx context.Context, spec, edited plan.Spec) error {
	before, err := plan.CompileContext(ctx, spec)
	if err != nil {
		_, err = fmt.Fprintln(c.log, "note: the pipeline did not compile, so there is no plan to compare with; pipectl check says why")
		return err
	}
	after, err := plan.CompileContext(ctx, edited)
	if err != nil {
		return err
	}
	return c.printChanges(plan.Diff(before, after))
}

// writeDocument writes nothing if it has no path.
func writeDocument(path string, spec plan.Spec) error {
	if path == "" {
		return nil
	}
	text, err := spec.Document()
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}
