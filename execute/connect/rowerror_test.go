package connect_test

import (
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect"
)

func TestRowErrorAsText(t *testing.T) {
	long := strings.Repeat("x", 120)
	for want, fault := range map[string]connect.RowError{
		`a.csv, line 3, column "v": not an int64: "1\n"; mend it`: {Place: "a.csv, line 3", Column: "v", Cause: "not an int64", Value: "1\n", Row: "all of it", Fix: "mend it"},
		`column "v": overflow`:        {Column: "v", Cause: "overflow"},
		`too long: "` + long + `"...`: {Cause: "too long", Value: long + "y"},
	} {
		if got := fault.Error(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
