package main

import (
	"io"
	"os"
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

// The command itself fails if two engines' results differ.
func TestEveryWorkloadAgreesWithItsPeer(t *testing.T) {
	home := os.Getenv("PIPEPLAN_FLINK_HOME")
	if home == "" {
		t.Log("PIPEPLAN_FLINK_HOME is not set, so the Nexmark results are not compared with Flink's")
	}
	var out strings.Builder
	if err := run(t.Context(), []string{"-data", t.TempDir(), "-rows", "150000", "-repeats", "1", "-flink", home}, &out); err != nil {
		t.Fatal(err)
	}
	for _, w := range workloads() {
		if w.name != "copy" && !strings.Contains(out.String(), w.name+" ") { // That one needs Spark.
			t.Errorf("there is no line for %s in:\n%s", w.name, &out)
		}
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
