package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"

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
}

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
	order := func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Severity, b.Severity), slices.Compare(a.Nodes, b.Nodes),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	}
	sorted := slices.SortedFunc(slices.Values(diagnostics), order)
	all := &multierror.Error{ErrorFormat: listFaults}
	for _, d := range slices.CompactFunc(sorted, func(a, b Diagnostic) bool { return order(a, b) == 0 }) {
		if d.Nodes == nil {
			d.Nodes = []string{} // In JSON it is then always an array.
		}
		all = multierror.Append(all, d)
	}
	return all.ErrorOrNil()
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
