// Federation cuts one stream into three nodes and a merge, runs them as four processes
// over ten partitions, and compares their totals with those of one machine.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

//go:embed pipeline.json
var pipeline []byte

const partitions, salesInEach = 10, 20_000

// documentVariable, in the environment, makes the process a machine that runs the document which it names.
const documentVariable = "PIPEPLAN_EXAMPLE_DOCUMENT"

func main() {
	var err error
	if document := os.Getenv(documentVariable); document != "" {
		err = runDocument(context.Background(), document)
	} else {
		err = run(context.Background(), os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, w io.Writer) error {
	dir, err := os.MkdirTemp("", "federation")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	spec, err := plan.ParseDocument(pipeline)
	if err != nil {
		return err
	}
	f, err := plan.Federate(ctx, spec, plan.FederateOptions{Nodes: 3, Via: "via/"})
	if err != nil {
		return err
	}
	fmt.Fprintln(w, f.Explain())

	together, err := totals(ctx, filepath.Join(dir, "federation"), append(f.Nodes, f.Merge)...)
	if err != nil {
		return err
	}
	alone, err := totals(ctx, filepath.Join(dir, "alone"), spec)
	if err != nil {
		return err
	}
	if len(alone) == 0 || !slices.Equal(together, alone) {
		return fmt.Errorf("the federation gave %q, and one machine %q", together, alone)
	}
	fmt.Fprintf(w, "Three nodes and a merge gave the same %d rows as one machine:\n%s\n", len(alone), strings.Join(alone, "\n"))
	return nil
}

// totals runs each spec in a process of its own, all at once and under one root, and returns the sorted rows of the output.
func totals(ctx context.Context, root string, specs ...plan.Spec) ([]string, error) {
	if err := writeSales(filepath.Join(root, "sales")); err != nil {
		return nil, err
	}
	machines, ctx := errgroup.WithContext(ctx) // If one fails, the merge would wait for it.
	for i, spec := range specs {
		machines.Go(func() error { return runProcess(ctx, spec, filepath.Join(root, fmt.Sprintf("machine-%d.json", i))) })
	}
	if err := machines.Wait(); err != nil {
		return nil, err
	}
	parts, err := filepath.Glob(filepath.Join(root, "totals.csv", "part-*"))
	if err != nil {
		return nil, err
	}
	var rows []string
	for _, part := range parts {
		text, err := os.ReadFile(part)
		if err != nil {
			return nil, err
		}
		rows = append(rows, strings.Fields(string(text))[1:]...)
	}
	slices.Sort(rows)
	return rows, nil
}

// runProcess saves a spec's document, and has another copy of this program run it.
func runProcess(ctx context.Context, spec plan.Spec, path string) error {
	document, errDocument := spec.Document()
	self, errSelf := os.Executable()
	if err := errors.Join(errDocument, errSelf); err != nil {
		return err
	}
	if err := os.WriteFile(path, document, 0o600); err != nil {
		return err
	}
	process := exec.CommandContext(ctx, self)
	process.Env = append(os.Environ(), documentVariable+"="+path)
	if said, err := process.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", spec.Name, err, said)
	}
	return nil
}

// runDocument is all that a machine does, whether it is a node or the merge.
func runDocument(ctx context.Context, path string) error {
	document, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	spec, err := plan.ParseDocument(document)
	if err != nil {
		return err
	}
	p, err := plan.Compile(spec)
	if err != nil {
		return err
	}
	root := filepath.Dir(path)
	runner := local.New(local.Config{Root: root, State: filepath.Join(root, "state"), SnapshotEvery: 100 * time.Millisecond})
	_, err = execute.Build(ctx, p, runner, execute.Options{})
	return err
}

// writeSales puts three hours of every shop's sales, and some refunds, in each partition.
func writeSales(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	opening := time.Date(2026, time.January, 31, 9, 0, 0, 0, time.UTC)
	for p := range partitions {
		rows := []byte("at,shop,customer,amount\n")
		for i := range salesInEach {
			at := opening.Add(3 * time.Hour / salesInEach * time.Duration(i))
			shop := [...]string{"east", "north", "west"}[(i+p)%3]
			rows = fmt.Appendf(rows, "%s,%s,%d,%d.25\n", at.Format(time.RFC3339), shop, i*(p+1)%997, (i+7*p)%50-2)
		}
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("p%d.csv", p)), rows, 0o600); err != nil {
			return err
		}
	}
	return nil
}
