package graph

import (
	"slices"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Builtin describes a function of the language, for an editor's palette. All but Name is for people, and its wording may change.
type Builtin struct {
	Name string `json:"name"`
	// Signatures has each way to call it, such as "round(x)" and "round(x, digits)".
	Signatures []string `json:"signatures"`
	Help       string   `json:"help"`
	// Aggregate means that it is a whole column of an [Aggregate] or an [Over], and OverOnly one of an Over alone.
	Aggregate bool `json:"aggregate"`
	OverOnly  bool `json:"over_only"`
}

// Builtins lists the functions, the aggregates, and then what only an [Over] has. Like ones are together.
// A graph's own [Graph.Functions] hide any of their names.
func Builtins() []Builtin {
	describe := func(b expr.Builtin) Builtin {
		return Builtin{Name: b.Name, Signatures: b.Signatures(), Help: b.Help, Aggregate: b.IsAggregate()}
	}
	overOnly := each(expr.WindowFunctions(), describe)
	for i := range overOnly {
		overOnly[i].OverOnly = true
	}
	return slices.Concat(each(expr.Catalogue(), describe), overOnly)
}
