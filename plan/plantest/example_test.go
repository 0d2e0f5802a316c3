package plantest_test

import (
	"fmt"
	"log"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
	"github.com/pipeplan/pipeplan/plan/plantest"
)

func Example() {
	// In a test, draw it instead: plantest.Pipelines(options).Draw(t, "spec") inside rapid.Check.
	spec := plantest.Pipelines(plantest.Options{Mode: graph.Stream}).Example(1)
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("as compiled:", plantest.Check(spec, p))

	p.Jobs[0].Profile.Parallelism = 100
	fmt.Println("still right once edited:", plantest.Check(spec, p) == nil)
	// Output:
	// as compiled: <nil>
	// still right once edited: false
}
