package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAdvisedJobsReachTheWarehouse(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	parts := strings.Split(out.String(), "BEGIN;")
	if advice := parts[0]; !strings.Contains(advice, "would inherit pii") {
		t.Errorf("the advice does not say why the buyers stay apart:\n%s", advice)
	}
	var got []string
	for _, transaction := range parts[1:] {
		_, statements, _ := strings.Cut(transaction, "\n")
		got = append(got, statements)
	}
	want := []string{`  CREATE TEMP TABLE paid AS SELECT * FROM orders WHERE amount > 0;
  CREATE TEMP VIEW by_day AS SELECT day, sum(amount) AS total FROM paid GROUP BY day;
  CREATE TEMP VIEW by_item AS SELECT item, count(*) AS sold FROM paid GROUP BY item;
  CREATE OR REPLACE TABLE daily AS SELECT * FROM by_day; -- unmarked
  CREATE OR REPLACE TABLE items AS SELECT * FROM by_item; -- unmarked
COMMIT;
`, `  CREATE TEMP VIEW paid AS SELECT * FROM orders WHERE amount > 0;
  CREATE TEMP VIEW by_buyer AS SELECT email, amount FROM paid JOIN customers USING (customer);
  CREATE OR REPLACE TABLE buyers AS SELECT * FROM by_buyer; -- pii
COMMIT;
`}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
