package logic

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Features names what a node uses that the first release lacked.
func Features(g *graph.Graph, node int) []string {
	op := Of(g, node)
	features := op.Features()
	wide := HasWide(g.Schema(node))
	for _, parent := range g.Parents(node) {
		wide = wide || HasWide(g.Schema(parent))
	}
	op.Parsed().Walk(func(e *expr.Expr) {
		hosts := e.Op == expr.Call && slices.ContainsFunc(g.Calls(node), func(f graph.Function) bool { return f.Name == e.Name })
		if feature := e.Feature(); feature != "" && !hosts {
			features = append(features, feature)
		}
		wide = wide || e.Type.Wide()
	})
	if slices.ContainsFunc(op.Parsed().Columns, func(item expr.Item) bool { return item.Except != nil }) {
		features = append(features, "syntax EXCLUDE")
	}
	if slices.ContainsFunc(op.Parsed().Order, func(term expr.Order) bool { return term.NullsFirst }) {
		features = append(features, "syntax NULLS FIRST")
	}
	if wide {
		features = append(features, WideFeature)
	}
	return features
}

// WideFeature is that of a job with a decimal of over 18 digits. The connector of a dataset that has one must claim it too.
const WideFeature = "type wide decimal"

// HasWide reports whether one of some columns is a wide decimal.
func HasWide(schema graph.Schema) bool {
	return slices.ContainsFunc(schema, func(c graph.Column) bool { return value.Type(c.Type).Wide() })
}

// DiskFeature is that of a job whose profile limits what it spills.
const DiskFeature = "profile disk"

// ColumnLabelsFeature is that of a job with an input that has labels by column. Its errors need more guarding than its rows.
const ColumnLabelsFeature = "markings columns"

// Tabled reports whether a feature is part of the language of steps. Our executors
// refuse by name what they lack of that, so they can claim it all.
func Tabled(feature string) bool {
	family, _, _ := strings.Cut(feature, " ")
	return slices.Contains([]string{"function", "operator", "syntax", "type", "join", "window"}, family)
}

// Written reports whether a feature is a way to write an output.
func Written(feature string) bool { return strings.HasPrefix(feature, "write ") }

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
