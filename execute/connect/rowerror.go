package connect

import (
	"fmt"
	"strings"
)

// RowError is a fault in the data. It keeps the data apart from the rest of the
// message, so that the runner can withhold it when the job is marked. No other
// error from a connector may quote data.
type RowError struct {
	Place  string // where the row is: `orders.csv, line 3`
	Column string // the column at fault, if it is one column
	Cause  string // what is wrong, without quoting data: "not an int64"
	Fix    string // what the user can do

	Value string // the text at fault, if any
	Row   string // the whole row as it was found, if the source can give it
}

// Error gives all but the Row, and shortens a long Value.
func (e *RowError) Error() string {
	const most = 120
	var s strings.Builder
	s.WriteString(e.Place)
	if e.Place != "" && e.Column != "" {
		s.WriteString(", ")
	}
	if e.Column != "" {
		fmt.Fprintf(&s, "column %q", e.Column)
	}
	if s.Len() > 0 {
		s.WriteString(": ")
	}
	s.WriteString(e.Cause)
	if len(e.Value) > most {
		fmt.Fprintf(&s, ": %q...", e.Value[:most])
	} else if e.Value != "" {
		fmt.Fprintf(&s, ": %q", e.Value)
	}
	if e.Fix != "" {
		s.WriteString("; " + e.Fix)
	}
	return s.String()
}
