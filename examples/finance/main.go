// Finance is a nightly revenue pipeline: exact money, each region's own business day,
// expectations, and a masked extract whose approval holds from one day to the next.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	_ "time/tzdata" // Zones must work on machines that have no database of them.

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func main() {
	day := flag.String("day", "2026-03-08", "the business `day` to build, from 2026-03-06 to 2026-03-10")
	flag.Parse()
	dir, err := os.MkdirTemp("", "finance")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(context.Background(), dir, *day, os.Stdout), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir, day string, w io.Writer) error {
	if err := writeData(dir); err != nil {
		return err
	}
	p, err := compile(day)
	if err != nil {
		return err
	}
	if err := build(ctx, dir, p, w, "The first build"); err != nil {
		return err
	}
	for _, id := range []string{"revenue", "extract"} {
		output := p.Outputs[id]
		data, err := os.ReadFile(filepath.Join(dir, output.URI))
		if err != nil {
			return err
		}
		lines := strings.SplitAfter(string(data), "\n")
		fmt.Fprintf(w, "%s (%s) begins:\n%s\n", output.URI, output.Label, strings.Join(lines[:min(4, len(lines))], ""))
	}
	if err := writeCustomers(dir, "mail.example.com"); err != nil {
		return err
	}
	return build(ctx, dir, p, w, "After the customers have changed")
}

func compile(day string) (*plan.Plan, error) {
	spec, err := pipeline()
	if err != nil {
		return nil, err
	}
	if err := approve(&spec); err != nil {
		return nil, err
	}
	spec.Params = map[string]string{"day": day}
	return plan.Compile(spec)
}

// approve stands for a review, which happens once and on some other day. A platform
// would keep the approval in its own records, and consult those in the authorizer.
func approve(spec *plan.Spec) error {
	spec.Params = map[string]string{"day": "2026-01-01"}
	labels, err := plan.Labels(*spec)
	if err != nil {
		return err
	}
	reviewed, _ := labels.Output("extract")
	approved := markings.Removal{
		Output: "extract", Marking: "pii", Scope: markings.Data, Reason: "addresses are masked with a keyed hash",
		Approval: markings.Approval{By: "privacy", Seal: reviewed.Seal},
	}
	spec.Markings.Removals = []markings.Removal{approved}
	spec.Markings.Authorizer = func(claimed markings.Removal) error {
		if claimed != approved {
			return errors.New("privacy has no record of it")
		}
		return nil
	}
	return nil
}

func build(ctx context.Context, dir string, p *plan.Plan, w io.Writer, title string) error {
	runner := local.New(local.Config{
		Root:      dir,
		State:     filepath.Join(dir, "state"), // With this, unchanged jobs are skipped.
		Functions: map[string]local.Function{"mask": mask([]byte("from a secret store"))},
	})
	report, err := execute.Build(ctx, p, runner, execute.Options{})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s:\n%s\n", title, report)
	return err
}
