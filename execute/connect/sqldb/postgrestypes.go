package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// postgresNameBytes is where PostgreSQL cuts a name, with no more than a notice.
const postgresNameBytes = 63

func (postgres) fold(name string) string { return name }
func (postgres) nameBytes() int          { return postgresNameBytes }

// typeFor spells a type as the catalogue does.
func (postgres) typeFor(t value.Type) string {
	switch t.Kind() {
	case value.Bool:
		return "boolean"
	case value.Int64:
		return "bigint"
	case value.Float64:
		return "double precision"
	case value.Decimal:
		return fmt.Sprintf("numeric(%d,%d)", t.Precision(), t.Scale())
	case value.Date:
		return "date"
	case value.Timestamp:
		return "timestamp with time zone"
	}
	return "text"
}

// stagingType keeps each kind of value to its own family of types, from which the source reads it back.
func (p postgres) stagingType(t value.Type, target tableColumn) (string, bool) {
	own := p.typeFor(t)
	among := func(bases ...string) bool { return slices.Contains(bases, target.base) }
	if target.declared == own {
		return own, true
	}
	switch t.Kind() {
	case value.Bool:
		return own, among("bool")
	case value.Int64, value.Decimal:
		return "numeric", among("int2", "int4", "int8", "numeric")
	case value.Float64:
		return own, among("float4", "float8")
	case value.Date:
		return own, among("date")
	case value.Timestamp:
		if among("timestamp") { // It gets the time in UTC, whatever the session's zone.
			return "timestamp without time zone", true
		}
		return own, among("timestamptz")
	}
	const stringTypes, enums, addresses = "S", "E", "I"
	return own, among("uuid", "json", "jsonb") || slices.Contains([]string{stringTypes, enums, addresses}, target.category)
}

func (postgres) assigned(b binding) string {
	return fmt.Sprintf("CAST(s.%s AS %s)", b.staged, b.target.declared)
}

// readBack returns what the source makes of a value of a column's type, in the staged type.
func (postgres) readBack(b binding, stored string) string {
	const byText = "CASE WHEN %[1]s IS NOT NULL THEN CAST(concat(%[1]s) AS %[2]s) END" // A cast would trim a char, and widen a real.
	result := fmt.Sprintf("CAST(%s AS %s)", stored, b.stagedType)
	isString := b.typ.Kind() == value.String
	if b.target.declared != b.stagedType && (isString || b.isFloat()) {
		result = fmt.Sprintf(byText, stored, b.stagedType)
	}
	if isString { // The column's own collation may take different strings for equal.
		result += ` COLLATE "C"`
	}
	return result
}

// sameKey compares arrays, whose NULLs are equal. Unlike IS NOT DISTINCT FROM, that can be hashed.
func (p postgres) sameKey(b binding, nullable bool) string {
	stored := p.readBack(b, "t."+quote(b.target.name))
	if nullable {
		return fmt.Sprintf("ARRAY[%s] = ARRAY[s.%s]", stored, b.staged)
	}
	return fmt.Sprintf("%s = s.%s", stored, b.staged)
}

// checkStaged has the server convert each value to its column's type and back.
func (p postgres) checkStaged(ctx context.Context, s *session, st *staging) error {
	for _, b := range st.columns {
		if b.target.declared == b.stagedType {
			continue
		}
		const query = "SELECT concat(s.%[1]s) FROM %[2]s AS s WHERE s.%[1]s IS NOT NULL AND %[3]s <> s.%[1]s LIMIT 1"
		changed, err := s.texts(ctx, fmt.Sprintf(query, b.staged, st.sql(), p.readBack(b, p.assigned(b))))
		switch state := sqlState(err); {
		case strings.HasPrefix(state, "22"), strings.HasPrefix(state, "23"): // Only the server's message says which value.
			return b.changed(st.Table, "")
		case err != nil:
			return err
		case len(changed) > 0:
			return b.changed(st.Table, changed[0])
		}
	}
	return nil
}
