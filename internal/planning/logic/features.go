package logic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Features names what a node uses that the first release lacked.
func Features(g *graph.Graph, node int) []string {
	op := Of(g, node)
	features := op.Features()
	op.Parsed().Walk(func(e *expr.Expr) {
		declared := func(f graph.Function) bool { return f.Name == e.Name }
		if e.Op == expr.Call && !expr.IsTaken(e.Name) && !slices.ContainsFunc(g.Calls(node), declared) {
			features = append(features, "function "+e.Name)
		}
	})
	return features
}

// DiskFeature is that of a job whose profile limits what it spills.
const DiskFeature = "profile disk"

// Tabled reports whether a feature is a function or an operator. Our executors have tables
// of those, and refuse by name what they lack, so they can claim them all.
func Tabled(feature string) bool {
	return strings.HasPrefix(feature, "function ") || strings.HasPrefix(feature, "operator ")
}

// ErrUnclaimed is in the error of [Claimed].
var ErrUnclaimed = errors.New("a newer feature is not claimed")

// Claimed fails unless an executor or a connector claims each of some features.
func Claimed(by any, role string, features []string) error {
	claimer, ok := by.(interface{ Claims(feature string) bool })
	for _, feature := range features {
		if !ok || !claimer.Claims(feature) {
			return fmt.Errorf("%w: it uses %q, which its %s might pass over; upgrade that, or do without it", ErrUnclaimed, feature, role)
		}
	}
	return nil
}
