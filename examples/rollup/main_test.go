package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/partition"
)

func TestThreeStrategiesGiveOneAnswer(t *testing.T) {
	var out strings.Builder
	got, err := run(t.Context(), &out)
	if err != nil {
		t.Fatal(err)
	}
	// Sensor s reads s, s+8, ... s+992, a hundred times each.
	rows := "sensor,readings,mean,peak\n"
	for s := range sensors {
		rows += fmt.Sprintf("%d,12500,%d.0,%d\n", s, s+496, s+992)
	}
	want := []outcome{{partition.Local, 0, rows}, {partition.Rollup, sensors, rows}, {partition.Gather, readings, rows}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, refusal, _ := strings.Cut(out.String(), "not safe:"); !strings.Contains(refusal, "stats") {
		t.Errorf("no refusal that names the node:\n%s", &out)
	}
}
