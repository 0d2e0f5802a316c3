package main

import (
	"strings"
	"testing"
)

func TestLimitFlag(t *testing.T) {
	enter(t)
	commands := []string{
		"plan shop.json", "explain shop.json", "run shop.json", "why shop.json totals", "advise shop.json", "diff shop.json shop.json",
	}
	for _, command := range commands {
		for flags, want := range map[string]struct {
			status int
			says   string
		}{
			"-limit Steps=3":                   {1, "Limits.Steps"},
			"-limit work=10 -limit Steps=1000": {1, "Limits.Work"},
			"-limit Steps=3 -limit Steps=1000": {0, ""},
			"-limit Rows=3":                    {2, "where the name is"},
			"-limit Steps=0":                   {2, "above 0"},
			"-limit Steps":                     {2, "above 0"},
		} {
			var out, log strings.Builder
			status := run(t.Context(), strings.Fields(command+" "+flags), &out, &log)
			if status != want.status || !strings.Contains(log.String(), want.says) {
				t.Errorf("%s %s: status %d, and %s", command, flags, status, &log)
			}
		}
	}
}
