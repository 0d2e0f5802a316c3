package expr_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
)

// Fingerprints hash these texts, so a change here voids every approval.
func TestCanonicalText(t *testing.T) {
	for text, want := range map[string]string{
		"a+b*c":                             "a + (b * c)",
		"((a)) - b - c":                     "(a - b) - c",
		"a or not b and c":                  "a OR ((NOT b) AND c)",
		"a and b and c":                     "a AND b AND c",
		"not a = b":                         "NOT (a = b)",
		"a != +1":                           "a <> 1",
		"a || b + 1":                        "a || (b + 1)",
		"- a % - 2":                         "(-(a)) % -2",
		"a is not null":                     "NOT (a IS NULL)",
		"a not between 1 and 2 and b":       "(NOT (a BETWEEN 1 AND 2)) AND b",
		"a in(1,'it''s',true,null)":         "a IN (1, 'it''s', TRUE, NULL)",
		"a not like 'x%'":                   "NOT (a LIKE 'x%')",
		`"a" + "end" + "é" + "x""y"`:        `((a + "end") + "é") + "x""y"`,
		"case a when 1 then 2 end":          "CASE a WHEN 1 THEN 2 ELSE NULL END",
		"cast(a as DECIMAL( 5 , 2 ))":       "CAST(a AS decimal(5,2))",
		"SUM( distinct A )":                 "sum(DISTINCT A)",
		"count( * )":                        "count(*)",
		"1.50 + 1E3":                        "1.50 + 1e3",
		"t + interval '90s'":                "t + INTERVAL '1m30s'",
		"timestamp '2026-01-31 10:30+01'":   "TIMESTAMP '2026-01-31T09:30:00Z'",
		"date < date '2026-01-31' or :flag": "(date < DATE '2026-01-31') OR :flag",
	} {
		if e, err := expr.Parse(text); err != nil || e.String() != want {
			t.Errorf("%s: got %s, %v; want %s", text, e, err, want)
		}
	}
}

func TestSyntaxFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                    "the text ends at character 1",
		"é +":                 "the text ends at character 4",
		"(a":                  "write ) there",
		"a b":                 `unexpected "b" at character 3`,
		"a == 1":              "no == at character 4",
		"a && b":              "AND, OR and NOT",
		"a < b < c":           `unexpected "<"`,
		"'open":               "never closed at character 1",
		`a = ""`:              "write '' for empty text",
		"1st":                 "double quotes",
		"end + 1":             "double quotes",
		"İN(1)":               "unexpected",
		"a -- note":           "no comments",
		"9223372036854775808": "too large for an int64",
		"1e999":               "too large",
		"DATE '2026-02-30'":   "is not a date",
		"INTERVAL '1ns'":      "is not an interval",
		"CAST(a AS int)":      `"int" is not a type`,
		"a IN ()":             "write a value there",
		"sum(a) OVER ()":      "an over node",
	} {
		if _, err := expr.Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestDepthIsLimited(t *testing.T) {
	deepest, err := expr.Parse("i" + strings.Repeat(" + 1", expr.MaxDepth-1))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := expr.Parse(deepest.String()); err != nil {
		t.Errorf("the canonical text of the deepest expression: %v", err)
	}
	if _, err := expr.Parse("b" + strings.Repeat(" OR b", 10*expr.MaxDepth)); err != nil {
		t.Errorf("a long chain of OR: %v", err)
	}
	for _, unit := range []string{"1 + ", "(", "NOT ", "- ", "+ ", "abs(", "CASE "} {
		if _, err := expr.Parse(strings.Repeat(unit, 100_000) + "i"); err == nil || !strings.Contains(err.Error(), "nests deeper than 1000") {
			t.Errorf("%q repeated: %v", unit, err)
		}
	}
}

func TestExpandPutsANameInItsPlace(t *testing.T) {
	var items []expr.Item
	for _, text := range []string{"1 AS first", "*", "a + 1 AS b", "a AS last"} {
		item, err := expr.ParseItem(text)
		if err != nil {
			t.Fatal(err)
		}
		items = append(items, item)
	}
	var got []string
	for _, item := range expr.Expand(items, []string{"a", "b", "c"}) {
		got = append(got, item.String())
	}
	if diff := cmp.Diff([]string{"1 AS first", "a AS a", "a + 1 AS b", "c AS c", "a AS last"}, got); diff != "" {
		t.Error(diff)
	}
	for _, wrong := range []string{"a + 1", "a AS", "* AS b"} {
		if _, err := expr.ParseItem(wrong); err == nil {
			t.Errorf("%q is accepted", wrong)
		}
	}
}
