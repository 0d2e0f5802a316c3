package executetest

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/markings"
)

func conductCases() []testCase {
	return []testCase{
		{"conduct/all-or-nothing", allOrNothing}, {"conduct/labels", storedLabels},
		{"conduct/marked-errors", markedErrors}, {"conduct/root", underTheRoot},
	}
}

// mustFail builds a draft, which must publish nothing, and returns the build's error.
func (d *draft) mustFail(what string) (failure, err error) {
	p, err := d.compile()
	if err != nil {
		return nil, err
	}
	report, failure := d.build(d.ctx, p, "")
	switch {
	case report == nil:
		return nil, fmt.Errorf("%s was refused: %w", what, failure)
	case failure == nil:
		return nil, fmt.Errorf("%s succeeded", what)
	}
	for id := range p.Outputs {
		err = cmp.Or(err, d.holds(p, id, 0, "after "+what))
	}
	return failure, err
}

func allOrNothing(b *bench) error {
	d := b.draft()
	in := d.table("in", "n int64", "0")
	for _, id := range []string{"a", "b", "c"} { // The bad one is neither first nor last.
		from := in
		if id == "b" {
			from = d.step(graph.Select{Columns: []string{"1 / n AS e"}}, in)
		}
		d.publish(id, outputAt(id), from)
	}
	failure, err := d.mustFail("a job that divides by zero")
	if err == nil && !execute.IsPermanent(failure) {
		return fmt.Errorf("a division by zero is not marked as permanent: %w", failure)
	}
	return err
}

func secret() markings.Label { return markings.Label{Markings: []string{"secret"}} }

func storedLabels(b *bench) error {
	d := b.draft()
	d.spec.Markings.Labels = map[string]markings.Label{"in": secret()}
	d.publish("marked", outputAt("marked"), d.table("in", "n int64", "1"))
	p, err := d.compile()
	if err != nil {
		return err
	}
	if _, err := b.build(b.ctx, p, ""); err != nil {
		return err
	}
	if err := b.holds(p, "marked", 1, "for a reader with its label"); err != nil {
		return err
	}
	if _, err := b.get(p.Outputs["marked"], markings.Label{}, 0); err == nil {
		return errors.New("a marked output can be read without its label")
	}
	for i, uri := range []string{"out/marked/", "out/*ed/*.parquet"} {
		thief := b.draft()
		thief.spec.Name = fmt.Sprint("other", i)
		thief.publish("copy", outputAt("copy"), thief.Add("in", graph.Input{URI: uri, Schema: thief.schema("n int64")}))
		if _, err := thief.mustFail("a job that reads marked data without its label"); err != nil {
			return err
		}
	}
	return nil
}

func markedErrors(b *bench) error {
	const datum = "Swordfish"
	if err := b.write("in.csv", "s\n"+datum+"\n"); err != nil {
		return err
	}
	for _, kind := range []string{"string", "int64"} { // The cast fails, or else the reading.
		d := b.draft()
		d.spec.Name, d.spec.Markings.Labels = kind, map[string]markings.Label{"in": secret()}
		d.compute(d.Add("in", graph.Input{URI: "in.csv", Schema: d.schema("s " + kind)}), "CAST(s AS int64)")
		failure, err := d.mustFail("a job with a value that is not a number")
		if err != nil {
			return err
		}
		if strings.Contains(failure.Error(), datum) {
			return fmt.Errorf("the error of a marked job quotes its data: %w", failure)
		}
	}
	return nil
}

func underTheRoot(b *bench) error {
	inner := *b
	inner.root += "/inner"
	if err := cmp.Or(b.write("outside.csv", "n\n1\n"), inner.write("inside.csv", "n\n1\n")); err != nil {
		return err
	}
	for _, uri := range []string{"../outside.csv", b.root + "/outside.csv"} {
		d := inner.draft()
		d.compute(d.Add("in", graph.Input{URI: uri, Schema: d.schema("n int64")}))
		p, err := d.compile()
		if err != nil {
			continue // Then no executor is ever given it.
		}
		if _, err := inner.build(b.ctx, p, ""); err == nil {
			return fmt.Errorf("a job read %q, which is outside the root", uri)
		}
	}
	return nil
}
