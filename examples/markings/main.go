// Markings shows an output inheriting a marking merely by sharing a job, asks why, and
// removes it. It then shows that the label holds for the stored files too.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
	"github.com/pipeplan/pipeplan/plan"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func text(column string) graph.Schema { return graph.Schema{{Name: column, Type: graph.String()}} }

// nightly has two branches that never meet, in one group.
func nightly() (plan.Spec, error) {
	var b graph.Builder
	b.Add("contacts", graph.Output{URI: "contacts.csv"}, b.Add("customers", graph.Input{URI: "customers.csv", Schema: text("email")}))
	b.Add("catalogue", graph.Output{URI: "catalogue.csv"}, b.Add("products", graph.Input{URI: "products.csv", Schema: text("product")}))
	g, err := b.Build()
	return plan.Spec{
		Graph:    g,
		Groups:   map[string][]string{"nightly": {"contacts", "catalogue"}},
		Markings: markings.Policy{Labels: map[string]markings.Label{"customers": {Markings: []string{"pii"}}}},
	}, err
}

func run(ctx context.Context, w io.Writer) error {
	spec, err := nightly()
	if err != nil {
		return err
	}
	if _, err := review(w, "As declared", spec); err != nil {
		return err
	}

	labels, err := plan.Labels(spec)
	if err != nil {
		return err
	}
	why, err := labels.Why("catalogue", "pii")
	if err != nil {
		return err
	}
	fmt.Fprintln(w, why[0])

	// This needs no approval: it lapses if the customers' data ever reaches the catalogue.
	spec.Markings.Removals = []markings.Removal{{Output: "catalogue", Marking: "pii", Scope: markings.Group}}
	p, err := review(w, "With a group removal", spec)
	if err != nil {
		return err
	}
	return store(ctx, w, p)
}

// review says whether a reader who holds no marking may read each output.
func review(w io.Writer, title string, spec plan.Spec) (*plan.Plan, error) {
	p, err := plan.Compile(spec)
	if err != nil {
		return nil, err
	}
	fmt.Fprintln(w, title+":")
	for _, id := range p.Jobs[0].Outputs {
		label := p.Outputs[id].Label
		fmt.Fprintf(w, "  %s is %s; open to all: %t\n", id, label, label.Allows(markings.Reader{}))
	}
	fmt.Fprintln(w)
	return p, nil
}

// store builds the outputs, and then has a pipeline that declares no label copy each.
func store(ctx context.Context, w io.Writer, p *plan.Plan) error {
	dir, err := os.MkdirTemp("", "markings")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "customers.csv"), []byte("email\nada@example.com\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "products.csv"), []byte("product\nkettle\n"), 0o600),
	); err != nil {
		return err
	}
	runner := local.New(local.Config{Root: dir})
	if _, err := execute.Build(ctx, p, runner, execute.Options{}); err != nil {
		return err
	}

	var b graph.Builder
	b.Add("copy_catalogue", graph.Output{URI: "a.csv"}, b.Add("catalogue", graph.Input{URI: "catalogue.csv", Schema: text("product")}))
	b.Add("copy_contacts", graph.Output{URI: "b.csv"}, b.Add("contacts", graph.Input{URI: "contacts.csv", Schema: text("email")}))
	g, err := b.Build()
	if err != nil {
		return err
	}
	copies, err := plan.Compile(plan.Spec{Graph: g})
	if err != nil {
		return err
	}
	report, err := execute.Build(ctx, copies, runner, execute.Options{})
	if report == nil {
		return err
	}
	_, err = fmt.Fprintf(w, "A second pipeline, which declares no label, reads the files:\n%s", report)
	return err
}
