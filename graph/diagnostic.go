package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Severity says whether a [Diagnostic] stops a pipeline from being planned.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is a fault in a pipeline, or a surprise worth knowing of. It never
// holds row data. Errors from planning wrap one for each fault: reach the first
// with errors.As, or all of them with [Diagnostics].
type Diagnostic struct {
	Severity Severity `json:"severity"`
	// Code names the kind of fault, and is stable. docs/diagnostics.md lists the codes.
	Code string `json:"code"`
	// Nodes are the IDs of the nodes concerned, the chief one first.
	Nodes []string `json:"nodes"`
	// Message and Fix are for people, and their wording may change.
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// At is the field at fault. If it is zero, the fault is of the first node, or of the pipeline, as a whole.
	At Place `json:"at,omitzero"`
	// Line, Column and EndColumn are where a document has that, if the pipeline was read from one. They count from 1,
	// the columns in characters, and the fault ends before EndColumn.
	Line      int `json:"line,omitempty"`
	Column    int `json:"column,omitempty"`
	EndColumn int `json:"end_column,omitempty"`
}

// Place is a part of a node's declaration, or of a setting.
type Place struct {
	// Field is as a document names it: of the diagnostic's first node, such as "where" or "window.column";
	// or of the settings, such as "groups.nightly".
	Field string `json:"field"`
	// Index is the element, if the field is a list.
	Index int `json:"index"`
	// Start and End are the bytes at fault, if that is an expression or a name. If both are 0, all of it is.
	Start int `json:"start"`
	End   int `json:"end"`
}

func field(path string) Place { return Place{Field: path} }

// named returns the place of the name that is all of a field, or of its i'th element.
func named(path string, i int, name string) Place {
	return Place{Field: path, Index: i, End: len(name)}
}

// placeOf returns that of a whole expression.
func placeOf(item expr.Item) Place { return named(item.Field, item.Index, item.Text) }

// word returns the last name in a field's path, which is how messages call it.
func word(path string) string { return path[strings.LastIndexByte(path, '.')+1:] }

// Error returns two lines that are safe to print: the message, and the fix.
func (d Diagnostic) Error() string {
	return fmt.Sprintf("%s [%s]: %s\n  fix: %s", d.Severity, d.Code, phrase.Printable(d.Message), phrase.Printable(d.Fix))
}

// Refusal returns an error that holds the diagnostics in a fixed order, or nil if none of
// them is an [Error]. With it a host's own checks of a pipeline report as the planner's do.
func Refusal(diagnostics []Diagnostic) error {
	if !slices.ContainsFunc(diagnostics, func(d Diagnostic) bool { return d.Severity == Error }) {
		return nil
	}
	all := &multierror.Error{ErrorFormat: listFaults}
	for _, d := range sorted(diagnostics) {
		all = multierror.Append(all, d)
	}
	return all.ErrorOrNil()
}

// sorted returns the diagnostics in a fixed order, with the errors first and no message twice.
func sorted(diagnostics []Diagnostic) []Diagnostic {
	order := func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), slices.Compare(a.Nodes, b.Nodes),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	}
	all := append([]Diagnostic{}, diagnostics...) // In JSON, it and the nodes are then always arrays.
	slices.SortStableFunc(all, order)
	all = slices.CompactFunc(all, func(a, b Diagnostic) bool { return order(a, b) == 0 })
	for i := range all {
		if all[i].Nodes == nil {
			all[i].Nodes = []string{}
		}
	}
	return all
}

func listFaults(faults []error) string {
	lines := make([]string, len(faults))
	for i, fault := range faults {
		lines[i] = fault.Error()
	}
	return strings.Join(lines, "\n")
}

// Diagnostics returns all the diagnostics that err holds, if any.
func Diagnostics(err error) []Diagnostic {
	faults := []error{err}
	if all, ok := errors.AsType[*multierror.Error](err); ok {
		faults = all.WrappedErrors()
	}
	var found []Diagnostic
	for _, fault := range faults {
		if d, ok := errors.AsType[Diagnostic](fault); ok {
			found = append(found, d)
		}
	}
	return found
}
