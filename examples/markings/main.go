// Markings groups two outputs, sees one inherit a marking merely by sharing the job, asks why, and removes it. It then labels
// one column in place of a whole input, and shows that the labels hold for the stored files too.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"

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

func text(columns ...string) (schema graph.Schema) {
	for _, name := range columns {
		schema = append(schema, graph.Column{Name: name, Type: graph.String()})
	}
	return schema
}

// shop has a catalogue that never meets its customers, and a count of those by country.
func shop() (plan.Spec, error) {
	var b graph.Builder
	customers := b.Add("customers", graph.Input{URI: "customers.csv", Schema: text("email", "country")})
	counts := b.Add("counts", graph.Aggregate{By: []string{"country"}, Columns: []string{"count(*) AS customers"}}, customers)
	b.Add("contacts", graph.Output{URI: "contacts.csv"}, customers)
	b.Add("countries", graph.Output{URI: "countries.csv"}, counts)
	b.Add("catalogue", graph.Output{URI: "catalogue.csv"}, b.Add("products", graph.Input{URI: "products.csv", Schema: text("product")}))
	g, err := b.Build()
	return plan.Spec{Graph: g, Markings: markings.Policy{Labels: map[string]markings.Label{"customers": pii()}}}, err
}

func pii() markings.Label { return markings.Label{Markings: []string{"pii"}} }

func run(ctx context.Context, w io.Writer) error {
	spec, err := shop()
	if err != nil {
		return err
	}
	declared, err := review(w, "As declared", spec)
	if err != nil {
		return err
	}

	for _, output := range []string{"contacts", "catalogue"} {
		spec, err = spec.Assign(output, "nightly")
		if err != nil {
			return err
		}
	}
	grouped, err := plan.Compile(spec)
	if err != nil {
		return err
	}
	fmt.Fprintf(w, "Grouping two outputs would do this:\n%s\n", plan.Diff(declared, grouped))
	if err := explain(w, spec, "catalogue"); err != nil {
		return err
	}

	// This needs no approval: it lapses if the customers' data ever reaches the catalogue.
	spec.Markings.Removals = []markings.Removal{{Output: "catalogue", Marking: "pii", Scope: markings.Group}}
	if _, err := review(w, "With a group removal", spec); err != nil {
		return err
	}

	// The count never reads an address, so it needs no removal at all.
	spec.Markings.Labels = nil
	spec.Markings.Columns = map[string]map[string]markings.Label{"customers": {"email": pii()}}
	p, err := review(w, "With only the email labelled", spec)
	if err != nil {
		return err
	}
	if err := explain(w, spec, "contacts"); err != nil {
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
	for _, id := range slices.Sorted(maps.Keys(p.Outputs)) {
		label := p.Outputs[id].Label
		fmt.Fprintf(w, "  %s is %s; open to all: %t\n", id, label, label.Allows(markings.Reader{}))
	}
	fmt.Fprintln(w)
	return p, nil
}

func explain(w io.Writer, spec plan.Spec, output string) error {
	labels, err := plan.Labels(spec)
	if err != nil {
		return err
	}
	why, err := labels.Why(output, "pii")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, why[0])
	return err
}

// store builds the outputs, and then has a pipeline that declares no label copy two.
func store(ctx context.Context, w io.Writer, p *plan.Plan) error {
	dir, err := os.MkdirTemp("", "markings")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "customers.csv"), []byte("email,country\nada@example.com,uk\n"), 0o600),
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
