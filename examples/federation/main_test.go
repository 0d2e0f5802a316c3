package main

import (
	"os"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(documentVariable) != "" {
		main()
		return
	}
	m.Run()
}

func TestFourProcessesGiveOneMachinesTotals(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"3 nodes and a merge", `states of "hourly"`, "the same 9 rows as one machine"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q is not in:\n%s", want, &out)
		}
	}
}
