package sqlgen

import (
	"fmt"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// A wide decimal is text to Flink: its held bytes in hexadecimal, which order as the numbers do. So keys, sorts
// and extremes need nothing more, and none of Flink's rules for the precision of a DECIMAL can round one.

// typed is the SQL of a value.
type typed struct {
	sql string
	value.Type
}

// wide returns an exact number's digits as a wide decimal holds them.
func (x typed) wide() string {
	if x.Wide() {
		return x.sql
	}
	return "pipeplan_widen(" + x.sql + ")"
}

// exact writes an operation on exact numbers of any width. A failure blames the step, or gives NULL if that is -1.
func exact(step int, op string, a, b typed, result value.Type) string {
	const operands = "(%d, '%s', %s, %d, %s, %d, %d, %d)"
	if !a.Wide() && !b.Wide() && !result.Wide() {
		return fmt.Sprintf("pipeplan_exact"+operands, step, op, a.sql, a.Scale(), b.sql, b.Scale(), result.Precision(), result.Scale())
	}
	sql := fmt.Sprintf("pipeplan_wide"+operands, step, op, a.wide(), a.Scale(), b.wide(), b.Scale(), result.Precision(), result.Scale())
	if result.Wide() {
		return sql
	}
	return "pipeplan_narrow(" + sql + ")"
}
