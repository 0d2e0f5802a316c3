package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/pipeplan/pipeplan/plan"
)

func federateCommand(c *call) func(context.Context, []string) error {
	var opts plan.FederateOptions
	c.jsonFlag("where each step runs and what crosses")
	c.documentFlags()
	c.IntVar(&opts.Nodes, "nodes", 0, "how many nodes share the partitions")
	c.StringVar(&opts.Via, "via", "", "the `URI` that the nodes write under: a folder, or a connection and a prefix for topics")
	out := c.String("out", "", "the `folder` to write node-0.json, ... and merge.json in (default: write nothing)")
	dot := c.Bool("dot", false, "draw the nodes and the merge for Graphviz")
	mermaid := c.Bool("mermaid", false, "draw them as a Mermaid flowchart")
	return func(ctx context.Context, operands []string) error {
		if opts.Nodes < 1 || opts.Via == "" {
			return wrongCall("it needs -via, and -nodes of at least 1")
		}
		if *dot && *mermaid || c.asJSON && (*dot || *mermaid) {
			return wrongCall("choose one of -json, -dot and -mermaid")
		}
		spec, err := c.load(ctx, operands[0])
		if err != nil {
			return err
		}
		f, err := plan.Federate(ctx, spec, opts)
		if err != nil {
			return err
		}
		if *out != "" {
			if err := writeFederation(f, *out, operands[0]); err != nil {
				return err
			}
		}
		switch {
		case c.asJSON:
			return c.printJSON(f)
		case *dot:
			return c.print(f.DOT())
		case *mermaid:
			return c.print(f.Mermaid())
		}
		return c.print(f.Explain())
	}
}

func nodeDocument(dir string, node int) string {
	return filepath.Join(dir, fmt.Sprintf("node-%d.json", node))
}

// writeFederation replaces an earlier federation's documents in a folder, and removes those of its further nodes.
func writeFederation(f *plan.Federation, dir, source string) error {
	specs := map[string]plan.Spec{filepath.Join(dir, "merge.json"): f.Merge}
	for node, spec := range f.Nodes {
		specs[nodeDocument(dir, node)] = spec
	}
	var surplus []string
	for node := len(f.Nodes); ; node++ {
		if _, err := os.Lstat(nodeDocument(dir, node)); errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
		surplus = append(surplus, nodeDocument(dir, node))
	}
	for _, path := range append(slices.Collect(maps.Keys(specs)), surplus...) {
		if sameFile(path, source) {
			return fmt.Errorf("%s would be lost, since the federation's documents take that name: choose another -out", source)
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for path, spec := range specs {
		if err := writeDocument(path, spec); err != nil {
			return err
		}
	}
	for _, path := range surplus {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
