// Finance is a nightly revenue pipeline: tables that take only each night's changes, exact money, each region's own
// business day, and a masked extract whose approval holds from one day to the next. It runs some nights, takes
// a late correction, and builds that day again.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	_ "time/tzdata" // Zones must work on machines that have no database of them.

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func main() {
	dir, err := os.MkdirTemp("", "finance")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(run(context.Background(), dir, os.Stdout), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, w io.Writer) error {
	if err := writeLookups(dir); err != nil {
		return err
	}
	for day := 7; day <= 9; day++ {
		if err := writeNight(dir, day); err != nil {
			return err
		}
		if err := build(ctx, dir, fmt.Sprintf("2026-03-%02d", day), w, "The night after"); err != nil {
			return err
		}
	}
	if err := printRevenue(dir, w); err != nil {
		return err
	}
	if err := writeCorrection(dir); err != nil {
		return err
	}
	// A backfill is the same build for an earlier day. It replaces that partition of the sales, and no other.
	if err := build(ctx, dir, "2026-03-07", w, "After a late correction, a backfill of"); err != nil {
		return err
	}
	return printRevenue(dir, w)
}

func printRevenue(dir string, w io.Writer) error {
	data, err := os.ReadFile(filepath.Join(dir, "revenue.csv"))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s\n", data)
	return err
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

func build(ctx context.Context, dir, day string, w io.Writer, title string) error {
	p, err := compile(day)
	if err != nil {
		return err
	}
	runner := local.New(local.Config{
		Root:      dir,
		State:     filepath.Join(dir, "state"), // With this, unchanged jobs are skipped.
		Functions: map[string]local.Function{"mask": mask([]byte("from a secret store"))},
	})
	report, err := execute.Build(ctx, p, runner, execute.Options{})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s %s:\n%s\n", title, day, report)
	return err
}
