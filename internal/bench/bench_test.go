package main

import (
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestMain(m *testing.M) {
	if os.Getenv(childVariable) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// The comparison itself fails if two engines' results differ.
func TestEveryWorkloadAgreesWithItsPeer(t *testing.T) {
	home := os.Getenv("PIPEPLAN_FLINK_HOME")
	if home == "" {
		t.Log("PIPEPLAN_FLINK_HOME is not set, so the Nexmark results are not compared with Flink's")
	}
	s, err := parse([]string{"-data", t.TempDir(), "-rows", "150000", "-flink", home})
	if err != nil {
		t.Fatal(err)
	}
	s.repeats = 0 // Only the first round is checked.
	b, err := newBench(s, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer b.close()
	if err := b.compare(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestEveryWorkloadIsInATable(t *testing.T) {
	for _, w := range workloads() {
		if !slices.ContainsFunc(comparisons(), func(c comparison) bool { return c.covers(w.name) }) {
			t.Errorf("nothing runs %s", w.name)
		}
	}
}

func TestTheCommandPrintsItsFigures(t *testing.T) {
	var out strings.Builder
	if err := run(t.Context(), []string{"-data", t.TempDir(), "-rows", "150000", "-repeats", "1", "-run", "csv/q1$|latency"}, &out); err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(out.String(), "csv/q1 ") || !strings.Contains(out.String(), "geometric mean") {
		t.Errorf("it printed:\n%s", &out)
	}
}

func TestTPCHOnSparkGivesTheLocalRows(t *testing.T) {
	endpoint := os.Getenv("PIPEPLAN_SPARK")
	if endpoint == "" {
		t.Skip("PIPEPLAN_SPARK is not set")
	}
	s, err := parse([]string{"-data", t.TempDir(), "-rows", "150000", "-spark", endpoint})
	if err != nil {
		t.Fatal(err)
	}
	b, err := newBench(s, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer b.close()
	for _, w := range tpch() {
		if err := b.check(t.Context(), w, []variant{{Engine: pipeplan}, {Engine: viaSpark, ToFiles: true}}); err != nil {
			t.Errorf("%s: %v", w.name, err)
		}
	}
}

func TestDigestsTellResultsApart(t *testing.T) {
	db, err := openDuckDB("")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	of := func(rows string) digest {
		d, err := digestOf(t.Context(), db, "(SELECT k, v::DOUBLE AS v FROM (VALUES "+rows+") t(k, v))")
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	base := of("('a', 1), ('b', 2), ('c', 0)")
	for rows, same := range map[string]bool{
		"('c', 0), ('b', 2.0000000000001), ('a', 1)": true,
		"('a', 2), ('b', 1), ('c', 0)":               false,
		"('a', 1), ('b', 2.000001), ('c', 0)":        false,
		"('a', 1), ('b', 2), ('c', NULL)":            false,
		"('a', 1), ('b', 2), ('d', 0)":               false,
		"('a', 1), ('b', 2), ('c', 0), ('c', 0)":     false,
	} {
		if got := base.equal(of(rows), variant{}.tolerance()); got != same {
			t.Errorf("%s: equal is %t", rows, got)
		}
	}
}
