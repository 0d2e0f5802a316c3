package plan_test

import (
	"fmt"
	"testing"

	"github.com/pipeplan/pipeplan/plan"
)

// reviewSpec reads a document from its nodes and any further members.
func reviewSpec(t testing.TB, nodes string, members ...string) plan.Spec {
	t.Helper()
	text := fmt.Sprintf(`{"version": 1, "nodes": [%s]`, nodes)
	for _, member := range members {
		text += ", " + member
	}
	spec, err := plan.ParseDocument([]byte(text + "}"))
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func reviewPlan(t interface{ Fatal(...any) }, spec plan.Spec) *plan.Plan {
	p, err := plan.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return p
}
