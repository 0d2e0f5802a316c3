package main

import (
	"strings"
	"testing"
)

// The cart's three clicks in 09:01 are two from before the stop and one from after it.
func TestRestartLosesAndRepeatsNothing(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	const want = `
Stopped, with 09:01 still open:
  09:00  home  2
late, and left out: home at 09:00:30
Restarted from the snapshot, and run to the end:
  09:00  home  2
  09:01  cart  3
  09:02  help  1
`
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("the output does not end with:%s\nIt is:\n%s", want, &out)
	}
}

// Two prices are one deviation from their mean. By 09:01:20 the first trade has left the frame, and by 09:01:40 the second.
func TestBandsFollowTheRate(t *testing.T) {
	var out strings.Builder
	if err := runBands(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	const want = `
  09:00:10  ACME  90.00  90.00 to 90.00
  09:00:30  ACME  99.00  85.50 to 103.50
  09:01:20  ACME  88.00  82.50 to 104.50
  09:01:40  ACME  92.00  86.00 to 94.00
`
	if !strings.HasSuffix(out.String(), want) {
		t.Errorf("the output does not end with:%s\nIt is:\n%s", want, &out)
	}
}
