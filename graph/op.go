package graph

import (
	"encoding/json"
	"time"
)

// Op is what a node does: one of [Input], [Select], [Filter], [Join], [Union],
// [Aggregate], [Sort], [Custom] and [Output]. Later releases may add more.
type Op interface {
	// Name returns the operator's name in documents, such as "filter".
	Name() string
	isOp()
}

// Input reads a source. It has no parent. A pipeline that is only planned may
// leave out the URI, and the Schema too if no expression needs it.
type Input struct {
	// URI is a path under the runner's root (a file, a glob or a folder), or names
	// a connection that the host registered, as in "memory://orders". In it,
	// ${name} stands for a parameter.
	URI string `json:"uri,omitempty"`
	// Schema lists the columns to find in the source, by name. Others are ignored.
	Schema Schema `json:"schema,omitempty"`
	// Options are for the connector.
	Options map[string]string `json:"options,omitempty" doc:"scalars"`
	// MaxBadRows is how many unreadable rows may be set aside before the job fails.
	MaxBadRows int `json:"max_bad_rows,omitempty"`
	// Time gives a stream's rows their event time. A batch ignores it.
	Time *EventTime `json:"time,omitempty"`
	// Static makes this a bounded table in a stream pipeline.
	Static bool `json:"static,omitempty"`
}

// EventTime says how far out of order a stream's rows may be.
type EventTime struct {
	Column string `json:"column" doc:"required"`
	// Delay is how much older than its partition's newest row a row may be without being late.
	Delay time.Duration `json:"delay" doc:"required"`
	// Idle, unless zero, is how long a partition may be quiet before it stops holding back the others.
	Idle time.Duration `json:"idle,omitempty"`
	// MaxAhead, unless zero, sets aside a row dated more than this past its arrival.
	MaxAhead time.Duration `json:"max_ahead,omitempty"`
}

// Select computes columns from each row of its parent.
type Select struct {
	// Columns are each "*", a column, or "expression AS name". Beside "*", a name
	// that the parent has replaces that column in place.
	Columns []string `json:"columns"`
}

// Filter keeps the rows of its parent for which a condition is true.
type Filter struct {
	Where string `json:"where"`
}

// Join pairs the rows of two parents, left and right. It gives the left columns,
// then the right ones less the keys. A NULL key matches nothing.
type Join struct {
	Type JoinType `json:"type,omitempty"`
	// On lists the keys, as {left column, right column}.
	On [][2]string `json:"on"`
	// Within, unless nil, also requires two times to be close.
	Within *Within `json:"within,omitempty"`
}

// JoinType says which rows a [Join] gives. The zero value is InnerJoin.
type JoinType string

// The types of join.
const (
	InnerJoin JoinType = "inner" // the pairs that match
	LeftJoin  JoinType = "left"  // those, and unmatched left rows
	FullJoin  JoinType = "full"  // those, and unmatched right rows
	SemiJoin  JoinType = "semi"  // the left rows that have a match, with only their own columns
	AntiJoin  JoinType = "anti"  // the left rows that have none
)

// Within requires a left and a right timestamp to be at most Span apart.
type Within struct {
	Left  string        `json:"left" doc:"required"`
	Right string        `json:"right" doc:"required"`
	Span  time.Duration `json:"span" doc:"required"`
}

// Union gives all the rows of all its parents. Their columns are matched by name,
// and have the first parent's order.
type Union struct{}

// Aggregate gives a row for each group of its parent's rows: window_start and
// window_end if it has a Window, then the keys, then the Columns.
type Aggregate struct {
	// By lists the key columns. With none, all rows are one group.
	By []string `json:"by,omitempty"`
	// Columns are each "function(expression) AS name".
	Columns []string `json:"columns,omitempty"`
	Window  *Window  `json:"window,omitempty"`
	// Phase, unless empty, makes this one half of an aggregate that is split between pipelines.
	Phase Phase `json:"phase,omitempty"`
	// Of gives a Merge the columns that the Partial read, where that is in another
	// pipeline. They settle the type of a sum, min, max, min_by or max_by.
	Of Schema `json:"of,omitempty"`
}

// The columns that a windowed [Aggregate] adds. A window is [start, end).
const (
	WindowStart = "window_start"
	WindowEnd   = "window_end"
)

// Window groups rows by a timestamp. Set Size, or else Gap.
type Window struct {
	Column string `json:"column" doc:"required"`
	// Size is each window's length. Windows are aligned to 1970.
	Size time.Duration `json:"size,omitempty"`
	// Slide is the time between two windows' starts. Zero means Size.
	Slide time.Duration `json:"slide,omitempty"`
	// Zone, an IANA name, makes a Size and Slide of whole days count local days.
	Zone string `json:"zone,omitempty"`
	// Gap makes sessions, each of which ends this long after its last row.
	Gap time.Duration `json:"gap,omitempty"`
}

// Phase is half of an [Aggregate].
type Phase string

// The phases.
const (
	// Partial gives each column's state, as versioned text, in place of its result.
	Partial Phase = "partial"
	// Merge finishes the rows of Partials that have the same By, Columns and Window.
	Merge Phase = "merge"
)

// Sort orders its parent's rows, with NULLs last and ties broken by the remaining
// columns. An output that reads a sort without Per keeps its order.
type Sort struct {
	// Order lists columns, each optionally followed by ASC or DESC.
	Order []string `json:"order"`
	// Limit, unless zero, keeps only the first so many rows of each group.
	Limit int `json:"limit,omitempty" doc:"positive"`
	// Per lists the columns that make the groups. With none, all rows are one group.
	Per []string `json:"per,omitempty"`
}

// Custom is a step of the host's own, which its executor implements. It may have
// any number of parents.
type Custom struct {
	Kind string `json:"kind"`
	// Version names the implementation. Change it when the step's results change.
	Version string `json:"version,omitempty" doc:"scalars"`
	// Config is any JSON, for the implementation.
	Config json.RawMessage `json:"config,omitempty"`
	// Schema is what the step gives. A pipeline that is only planned may leave it out.
	Schema Schema       `json:"schema,omitempty"`
	State  Statefulness `json:"state,omitempty"`
	// Key lists the columns by which a Keyed step keeps state. Each parent has them.
	Key []string `json:"key,omitempty"`
	// Preserves lists the columns that each row it gives copies from the rows that it came from.
	Preserves []string `json:"preserves,omitempty"`
	// Volatile means that the same rows may give other results on another run.
	Volatile bool `json:"volatile,omitempty"`
}

// Statefulness says which rows a [Custom] step must see together. The zero value is Global.
type Statefulness string

// The kinds of state.
const (
	Stateless Statefulness = "none"   // each row on its own
	Keyed     Statefulness = "keyed"  // all the rows of one key
	Global    Statefulness = "global" // all rows
)

// Output stores its parent's rows. Further nodes may read them from it.
type Output struct {
	// URI is a file, a folder (ending in "/"), or a connection; see [Input].
	URI     string            `json:"uri,omitempty"`
	Options map[string]string `json:"options,omitempty" doc:"scalars"`
	Write   WriteMode         `json:"write,omitempty"`
	// Expect, unless nil, is checked before the rows are published.
	Expect *Expect `json:"expect,omitempty"`
}

// WriteMode says what becomes of what an [Output] held before. The zero value is
// Replace in a batch and Append in a stream.
type WriteMode string

// The ways to write.
const (
	Replace WriteMode = "replace"
	Append  WriteMode = "append"
)

// Expect is what must hold of the rows that one run writes.
type Expect struct {
	// Unique lists columns in which no two rows are equal. NULLs equal each other.
	Unique []string  `json:"unique,omitempty"`
	Rows   *RowRange `json:"rows,omitempty"`
	// Checks are conditions that must be true, and so not NULL, for every row.
	Checks []string `json:"checks,omitempty"`
}

// RowRange bounds a count of rows. A nil Max sets no upper bound.
type RowRange struct {
	Min int64  `json:"min,omitempty"`
	Max *int64 `json:"max,omitempty"`
}

// Name returns "input".
func (Input) Name() string { return "input" }

// Name returns "select".
func (Select) Name() string { return "select" }

// Name returns "filter".
func (Filter) Name() string { return "filter" }

// Name returns "join".
func (Join) Name() string { return "join" }

// Name returns "union".
func (Union) Name() string { return "union" }

// Name returns "aggregate".
func (Aggregate) Name() string { return "aggregate" }

// Name returns "sort".
func (Sort) Name() string { return "sort" }

// Name returns "custom".
func (Custom) Name() string { return "custom" }

// Name returns "output".
func (Output) Name() string { return "output" }

func (Input) isOp()     {}
func (Select) isOp()    {}
func (Filter) isOp()    {}
func (Join) isOp()      {}
func (Union) isOp()     {}
func (Aggregate) isOp() {}
func (Sort) isOp()      {}
func (Custom) isOp()    {}
func (Output) isOp()    {}
