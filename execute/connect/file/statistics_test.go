package file_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/rewrite"
)

func (r root) statistics(req reading) (rewrite.Statistics, error) {
	req.Schema, req.Columns = harness.Schema(), harness.Schema()
	return r.Statistics(r.t.Context(), req)
}

func (r root) size(pattern string) (bytes int64) {
	for _, name := range r.glob(pattern) {
		info, err := os.Stat(r.path(name))
		harness.OK(r.t, err)
		bytes += info.Size()
	}
	return bytes
}

func TestStatistics(t *testing.T) {
	r := newRoot(t)
	r.write(writing{URI: "x.parquet/"}, rows{4, -3, 5}, rows{70, 6})
	r.write(writing{URI: "mixed/a.parquet"}, rows{1, 2})
	r.put("mixed/b.csv", 3)
	for i := range 40 {
		r.put(fmt.Sprintf("many/%d.csv", i), 1, 2, 3, 4)
	}
	r.put("long.csv", make(rows, 99_999)...)
	// A text file's header counts as a row.
	for uri, want := range map[string]rewrite.Statistics{
		"x.parquet/": {Rows: 5, Bytes: r.size("x.parquet/part*"), Skips: true, Rereads: true, Columns: map[string]rewrite.Column{"n": {Min: "-3", Max: "70"}}},
		"mixed/":     {Rows: 4, Bytes: r.size("mixed/[ab].*"), Columns: map[string]rewrite.Column{"n": {Min: "1", Max: "2"}}},
		"many/":      {Rows: 200, Bytes: 400},
		"long.csv":   {Rows: 100_000, Bytes: 200_000},
	} {
		got, err := r.statistics(reading{URI: uri})
		harness.OK(t, err)
		harness.Equal(t, got, want)
	}
}

func TestStatisticsRefuseWhatOpenDoes(t *testing.T) {
	r := newRoot(t)
	pii := harness.Label("pii")
	r.write(writing{URI: "x.parquet", Label: pii}, rows{1})
	r.write(writing{URI: "x.csv/", Label: pii}, rows{1})
	for i := range 40 {
		r.put(fmt.Sprintf("many/%d.csv", 2*i), 1)
	}
	r.write(writing{URI: "many/1.csv", Label: pii}, rows{1}) // It is not among the files that are sampled.
	for _, uri := range []string{"x.parquet", "x.csv/", "many/"} {
		_, err := r.statistics(reading{URI: uri})
		harness.Refused(t, err, "stored with the label")
		_, err = r.statistics(reading{URI: uri, Label: pii})
		harness.OK(t, err)
	}
}
