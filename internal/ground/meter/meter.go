// Package meter counts what planning uses, and stops it at a limit or when its context ends.
//
// Whatever can grow faster than the document is added to a meter, where possible before it is done. A meter that has
// stopped stays so. Each loop then leaves early, its result is worthless, and the pass returns [Meter.Err] in its place.
package meter

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// Kind is something that is counted.
type Kind int

// The kinds are the fields of graph.Limits, which says what each counts.
const (
	Steps Kind = iota
	Bytes
	Terms
	PatternSize
	Work
	kinds
)

// What some common operations add to Work, whose unit is about one comparison of two names.
const (
	Lookup = 16  // finding an entry in a map or a sorted list
	Insert = 64  // making one
	Column = 100 // carrying a column through a node or a step
)

// Limits has a limit for each kind. Zero means the default.
type Limits struct{ Steps, Bytes, Terms, PatternSize, Work int }

func (l Limits) resolve() [kinds]int {
	return [kinds]int{
		Steps:       cmp.Or(l.Steps, 500_000),
		Bytes:       cmp.Or(l.Bytes, 128<<20),
		Terms:       cmp.Or(l.Terms, 4_000_000),
		PatternSize: cmp.Or(l.PatternSize, 250_000),
		Work:        cmp.Or(l.Work, 1_000_000_000),
	}
}

// describe returns the name of a kind's field, what it counts, and how to need less of it.
func (k Kind) describe() (field, unit, fix string) {
	row := [kinds][3]string{
		Steps:       {"Steps", "nodes or steps", "group the outputs that share logic, store that logic in an output, or split the pipeline"},
		Bytes:       {"Bytes", "bytes", "carry fewer columns or markings, shorten the values that are repeated, or split the pipeline"},
		Terms:       {"Terms", "terms of expressions", "compute a repeated operand in an earlier select, or group its outputs"},
		PatternSize: {"PatternSize", "instructions of regular expressions", "use fewer or shorter patterns, with smaller counts in {n,m}"},
		Work:        {"Work", "units of work", "use fewer columns, keys, globs or markings, or split the pipeline"},
	}[k]
	return row[0], row[1], row[2]
}

// Refuse makes the error for a limit that is passed. The node is "" if there is none to blame.
type Refuse func(node, message, fix string) error

// Meter is for one goroutine. A nil Meter counts nothing, and never stops.
type Meter struct {
	ctx          context.Context
	refuse       Refuse
	limits, used [kinds]int
	node         string
	err          error
}

// New returns a meter that has counted nothing.
func New(ctx context.Context, limits Limits, refuse Refuse) *Meter {
	return &Meter{ctx: ctx, refuse: refuse, limits: limits.resolve()}
}

// Fresh returns another meter with the same context and limits, which has counted nothing.
func (m *Meter) Fresh() *Meter {
	if m == nil {
		return nil
	}
	return &Meter{ctx: m.ctx, refuse: m.refuse, limits: m.limits}
}

// At names the node to blame from now on, or none with "".
func (m *Meter) At(node string) {
	if m != nil {
		m.node = node
	}
}

// Add counts n more of a kind, and reports whether planning may go on. Adding Work also looks at the context.
func (m *Meter) Add(k Kind, n int) bool {
	switch {
	case m == nil:
		return true
	case m.err != nil:
		return false
	case n < 0 || n > m.limits[k]-m.used[k]: // A negative count is a product that has overflowed.
		m.err = m.refusal(k)
		return false
	}
	m.used[k] += n
	return k != Work || m.Err() == nil
}

// Fits holds a total that the caller keeps, such as one job's, to the limit of its kind. It counts nothing, and otherwise is as Add.
func (m *Meter) Fits(k Kind, total int) bool {
	if m == nil {
		return true
	}
	if m.err == nil && total > m.limits[k] {
		m.err = m.refusal(k)
	}
	return m.err == nil
}

// Used returns how much of a kind has been counted.
func (m *Meter) Used(k Kind) int {
	if m == nil {
		return 0
	}
	return m.used[k]
}

// Err returns the refusal or the context's error, whichever came first, or nil if planning may go on.
func (m *Meter) Err() error {
	if m == nil {
		return nil
	}
	if m.err != nil {
		return m.err
	}
	err := m.ctx.Err()
	if err != nil { // Nothing is written otherwise, so the meter of a finished compilation may be shared.
		m.err = err
	}
	return err
}

// Stopped reports whether Err is not nil.
func (m *Meter) Stopped() bool { return m.Err() != nil }

func (m *Meter) refusal(k Kind) error {
	field, unit, fix := k.describe()
	message := fmt.Sprintf("the pipeline needs more than %s %s, which is the limit Limits.%s", phrase.Number(m.limits[k]), unit, field)
	if m.node != "" {
		message += fmt.Sprintf("; it is passed at node %.200q", m.node)
	}
	return m.refuse(m.node, message, fix+"; or have the host raise Limits."+field)
}

// Names returns the Bytes of a list of names.
func Names(names []string) int {
	const header = 16
	total := header * len(names)
	for _, name := range names {
		total += len(name)
	}
	return total
}

// ReportBytes is about the most that the errors of one refusal may take. The error that
// passes it is kept, so there is always one, and the later ones are left out.
const ReportBytes = 2 << 20

// Diagnostic returns the Bytes of a diagnostic.
func Diagnostic(nodes []string, message, fix string) int {
	const header = 128
	return header + Names(nodes) + len(message) + len(fix)
}
