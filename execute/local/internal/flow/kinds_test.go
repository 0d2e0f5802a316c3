package flow

import (
	"testing"

	"github.com/pipeplan/pipeplan/graph"
)

func TestKindsHasEveryOperatorButTheInput(t *testing.T) {
	for _, declared := range graph.Operators().All() {
		_, isInput := declared.(graph.Input)
		if !isInput && kinds[declared.Name()].create == nil {
			t.Errorf("the local runner lacks the operator %s: add it to kinds in package flow", declared.Name())
		}
	}
}
