package main

import (
	"strings"
	"testing"
)

func TestQuickstart(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	if want := "totals.csv:\ncustomer,total\nbob,95\nada,42\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("the output does not end with\n%s\nIt is:\n%s", want, &out)
	}
	for _, want := range []string{"sales", "checkpoint", "rollup", "succeeded"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &out)
		}
	}
}
