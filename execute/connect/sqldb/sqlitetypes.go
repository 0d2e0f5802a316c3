package sqldb

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// The affinities of SQLite's columns, each as a type that has it. INTEGER stores values just as NUMERIC does.
const (
	textAffinity    = "TEXT"    // turns numbers into text
	numericAffinity = "NUMERIC" // turns text that looks like a number into one, and a whole float into an integer
	realAffinity    = "REAL"    // turns all those into floats
	noAffinity      = "BLOB"
)

func affinityOf(declared string) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToUpper(declared), part) })
	}
	switch {
	case has("INT"):
		return numericAffinity
	case has("CHAR", "CLOB", "TEXT"):
		return textAffinity
	case has("BLOB") || declared == "":
		return noAffinity
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as SQLite spells them
		return realAffinity
	}
	return numericAffinity
}

// fold lowers only ASCII, as SQLite does.
func (sqlite) fold(name string) string {
	return strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, name)
}

func (sqlite) nameBytes() int { return math.MaxInt }

func (sqlite) typeFor(t value.Type) string {
	switch t.Kind() {
	case value.Bool:
		return "BOOLEAN"
	case value.Int64:
		return "INTEGER"
	case value.Float64:
		return "" // A REAL loses the sign of zero.
	case value.Date:
		return "DATE"
	case value.Timestamp:
		return "TIMESTAMP"
	}
	return "TEXT"
}

// stagingType has the target's affinity, without which no index could join the two.
func (sqlite) stagingType(t value.Type, target tableColumn) (string, bool) {
	affinity := affinityOf(target.declared)
	// Drivers parse the values of these as times.
	if slices.Contains([]string{"DATE", "DATETIME", "TIMESTAMP"}, strings.ToUpper(target.declared)) {
		return affinity, t.Temporal()
	}
	switch t.Kind() {
	case value.Bool:
		return affinity, affinity == numericAffinity || affinity == noAffinity
	case value.Int64, value.Float64:
		return affinity, affinity != textAffinity
	}
	return affinity, true
}

// checkStaged fails if the table has a key in another form than the sink's, such as a time without its T, since no
// staged key would match it. The loader has checked the values.
func (sqlite) checkStaged(ctx context.Context, s *session, st *staging) error {
	if st.Clear {
		return nil
	}
	for _, b := range st.key() {
		if b.isNew {
			continue
		}
		stored := "t." + quote(b.target.name)
		query := fmt.Sprintf("SELECT 1 FROM %s AS t WHERE %s IS NOT NULL AND NOT (%s)", st.target.sql(), stored, inOwnForm(b, stored))
		foreign, err := s.exists(ctx, query)
		if err != nil {
			return err
		}
		if foreign {
			const cause = "the key's column %q holds values that are not stored as the sink stores %s, " +
				"so new rows would not replace them: convert them, or replay the job"
			return s.refuse(cause, b.name, b.typ)
		}
	}
	return nil
}

// inOwnForm returns the condition that a stored value is as the loader would have given it.
func inOwnForm(b binding, stored string) string {
	const number, text = "typeof(@) IN ('integer', 'real')", "typeof(@) = 'text'"
	const date = "####-##-##"
	condition := text
	switch kind := b.typ.Kind(); {
	case kind == value.Float64:
		condition = number + " OR @ = 'NaN'"
	case kind == value.Bool, kind == value.Int64, kind == value.Decimal && storesNumbers(b):
		condition = number
	case kind == value.Decimal:
		fraction := ""
		if b.typ.Scale() > 0 {
			fraction = "." + strings.Repeat("#", b.typ.Scale())
		}
		condition += fmt.Sprintf(" AND @ GLOB '*#%s'", fraction)
		condition += fmt.Sprintf(" AND ltrim(substr(@, 1, length(@) - %d), '-0123456789') = ''", len(fraction))
		condition += " AND NOT ltrim(@, '-') GLOB '0#*'"
	case kind == value.Date:
		condition += " AND @ GLOB '" + date + "'"
	case kind == value.Timestamp:
		condition += " AND @ GLOB '" + date + "T##:##:##.######Z'"
	}
	return strings.NewReplacer("#", "[0-9]", "@", stored).Replace(condition)
}

func storesNumbers(b binding) bool {
	return b.stagedType == numericAffinity || b.stagedType == realAffinity
}
