// Planonly plans a document and runs nothing, so it should link almost no module.
package main

import (
	"log"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/plan"
)

const document = `{"version": 1, "nodes": [
	{"id": "raw", "op": "input"},
	{"id": "clean", "op": "custom", "kind": "sql", "from": ["raw"]},
	{"id": "a", "op": "output", "from": ["clean"]},
	{"id": "b", "op": "output", "from": ["clean"]}
], "markings": {"labels": {"raw": {"markings": ["pii"]}}}}`

func main() {
	spec, err := plan.ParseDocument([]byte(document))
	must(err)
	before, err := plan.Compile(spec)
	must(err)
	advice, err := plan.Advise(spec, plan.AdviceOptions{})
	must(err)
	after, err := plan.Compile(advice.Apply(spec))
	must(err)
	if len(before.Jobs) != 2 || len(after.Jobs) != 1 {
		log.Fatalf("the advice did not merge the jobs:\n%s", advice)
	}
	if !slices.Equal(after.Outputs["b"].Label.Markings, []string{"pii"}) || plan.Diff(before, after).WidensAccess() {
		log.Fatalf("the marking was lost:\n%s", after.Explain())
	}
	picture, err := after.DOT(plan.View{})
	must(err)
	if !strings.Contains(picture, "clean") {
		log.Fatalf("the picture lacks a node:\n%s", picture)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
