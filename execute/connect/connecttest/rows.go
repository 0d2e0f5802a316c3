package connecttest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/graph"
)

// plainSchema is that of most cases. A row is known by its id.
func plainSchema() graph.Schema {
	return graph.Schema{{Name: "id", Type: graph.Int64()}, {Name: "kind", Type: graph.String()}}
}

// row is a row's values, as [column.Batch.AppendRow] takes them.
type row []any

// numbered returns the rows of the plain schema that have the ids from first to last. Their kinds are odd and even.
func numbered(first, last int) (rows []row) {
	for id := first; id <= last; id++ {
		rows = append(rows, row{id, [...]string{"even", "odd"}[id%2]})
	}
	return rows
}

func typesSchema() graph.Schema {
	return graph.Schema{
		{Name: "id", Type: graph.Int64()}, {Name: "flag", Type: graph.Bool()}, {Name: "ratio", Type: graph.Float64()},
		{Name: "amount", Type: graph.Decimal(18, 2)}, {Name: "note", Type: graph.String()},
		{Name: "day", Type: graph.Date()}, {Name: "seen", Type: graph.Timestamp()},
	}
}

func typesRows() []row {
	day := func(year int, month time.Month, day int) time.Time {
		return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
	}
	return []row{
		{int64(math.MaxInt64), true, 0.1, "9999999999999999.99", "plain", day(2026, 1, 31), day(2026, 1, 31).Add(time.Microsecond)},
		{int64(math.MinInt64), false, -math.MaxFloat64, "-0.01", "", day(1969, 12, 31), day(1969, 12, 31).Add(-time.Microsecond)},
		{0, nil, nil, nil, nil, nil, nil},
		{1, true, 1e-300, "0.00", " it's \"x\", \\N;\n\t-- %s ? $1 é 😀 ", day(9999, 12, 31), day(2038, 1, 20).Add(13 * time.Hour)},
		{2, false, 9007199254740992.0, "1.50", "NULL", day(1600, 2, 29), day(2026, 3, 29).Add(90 * time.Minute)},
	}
}

func wideSchema() graph.Schema {
	return graph.Schema{{Name: "id", Type: graph.Int64()}, {Name: "amount", Type: graph.Decimal(38, 10)}}
}

func wideRows() []row {
	return []row{{1, "9999999999999999999999999999.9999999999"}, {2, "-0.0000000001"}, {3, nil}}
}

func batchOf(schema graph.Schema, rows []row) *column.Batch {
	b := column.NewBatch(schema)
	for _, r := range rows {
		_ = b.AppendRow(r...) // The kit's own rows fit.
	}
	return b
}

// linesOf returns a text for each row of a batch, by which rows are compared and shown.
func linesOf(b *column.Batch) []string {
	lines := make([]string, b.Len())
	for i := range lines {
		values := make([]string, len(b.Schema()))
		for c := range values {
			values[c] = "NULL"
			if !b.Column(c).IsNull(i) {
				values[c] = strconv.Quote(b.Column(c).Text(i))
			}
		}
		lines[i] = "(" + strings.Join(values, ", ") + ")"
	}
	return lines
}

// sameRows fails unless two lists have the same rows as many times each.
func sameRows(when string, got, want []string) error {
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	for _, line := range slices.Sorted(maps.Keys(surplus)) {
		if surplus[line] != 0 {
			fault := map[bool]string{true: "is there too often", false: "is missing"}[surplus[line] > 0]
			return fmt.Errorf("%s, there are %d rows where %d are expected, and %s %s", when, len(got), len(want), line, fault)
		}
	}
	return nil
}
