package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/plan"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readRows returns those of the CSV files that match a pattern, less their headers.
func readRows(t *testing.T, pattern ...string) (all [][]string) {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(pattern...))
	check(t, err)
	for _, name := range names {
		data, err := os.ReadFile(name)
		check(t, err)
		rows, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
		check(t, err)
		all = append(all, rows[1:]...)
	}
	return all
}

// latest keeps, for each value of the first column, the row with the greatest second column.
func latest(rows [][]string) map[string][]string {
	kept := map[string][]string{}
	for _, row := range rows {
		if old := kept[row[0]]; old == nil || old[1] < row[1] {
			kept[row[0]] = row
		}
	}
	return kept
}

// expected works a day out row by row, in rational numbers.
func expected(t *testing.T, dir, day string) (revenue [][]string, extract []string) {
	number := func(text string) *big.Rat {
		r, ok := new(big.Rat).SetString(text)
		if !ok {
			t.Fatalf("%q is not a number", text)
		}
		return r
	}
	zones := map[string]*time.Location{}
	for region, name := range map[string]string{"americas": "America/New_York", "asia": "Asia/Tokyo", "europe": "Europe/Paris"} {
		zone, err := time.LoadLocation(name)
		check(t, err)
		zones[region] = zone
	}
	inForce := latest(slices.DeleteFunc(readRows(t, dir, "rates.csv"), func(row []string) bool { return row[1] > day }))
	refunds := latest(readRows(t, dir, "in/refunds/*"))
	counts, totals := map[string]int{}, map[string]*big.Rat{"americas": {}, "asia": {}, "europe": {}}
	for id, order := range latest(readRows(t, dir, "in/orders/*")) {
		placed, err := time.Parse(time.RFC3339, order[2])
		check(t, err)
		customer, region, currency, net := order[3], order[4], order[5], number(order[6])
		if order[7] != "paid" || placed.In(zones[region]).Format(time.DateOnly) != day {
			continue
		}
		if refund := refunds[id]; refund != nil {
			net.Sub(net, number(refund[2]))
		}
		euros := net.Mul(net, number(inForce[currency][2])).FloatString(2) // Halves go away from zero.
		counts[region]++
		totals[region].Add(totals[region], number(euros))
		h := hmac.New(sha256.New, []byte("from a secret store"))
		fmt.Fprintf(h, "customer%s@example.com", customer)
		extract = append(extract, fmt.Sprintf("%x,%s,%s", h.Sum(nil)[:16], region, euros))
	}
	for _, region := range []string{"americas", "asia", "europe"} {
		revenue = append(revenue, []string{day, region, fmt.Sprint(counts[region]), totals[region].FloatString(2)})
	}
	return revenue, extract
}

func TestTotalsToTheCent(t *testing.T) {
	dir := t.TempDir()
	var out strings.Builder
	check(t, run(t.Context(), dir, &out))
	var revenue [][]string
	var extract, got []string
	for _, day := range []string{"2026-03-07", "2026-03-08", "2026-03-09"} {
		totals, rows := expected(t, dir, day)
		revenue, extract = append(revenue, totals...), append(extract, rows...)
	}
	if diff := cmp.Diff(revenue, readRows(t, dir, "revenue.csv")); diff != "" {
		t.Errorf("revenue (-want +got):\n%s", diff)
	}
	for _, row := range readRows(t, dir, "extract.csv") {
		got = append(got, strings.Join(row, ","))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(extract)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("extract (-want +got):\n%s", diff)
	}
	_, backfill, _ := strings.Cut(out.String(), "a backfill")
	for _, want := range []string{"refunds: unchanged", `"orders" touch 1 partition`, "to extract (finance)"} {
		if !strings.Contains(backfill, want) {
			t.Errorf("the backfill's report lacks %q:\n%s", want, backfill)
		}
	}
}

func TestMissingRatePublishesNoSales(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(writeLookups(dir), writeNight(dir, 8), write(dir, "rates.csv", []byte(strings.ReplaceAll(rates, "JPY", "GBP")))))
	if err := build(t.Context(), dir, "2026-03-08", io.Discard, ""); err == nil || !strings.Contains(err.Error(), "euros >= 0") {
		t.Errorf("got %v, want a broken expectation", err)
	}
	for _, pattern := range []string{"sales.parquet/*/part-*", "revenue.csv", "extract.csv"} {
		if names, _ := filepath.Glob(filepath.Join(dir, pattern)); len(names) > 0 {
			t.Errorf("%s was published", names)
		}
	}
}

func TestForgedApprovalIsRefused(t *testing.T) {
	spec, err := pipeline()
	check(t, err)
	check(t, approve(&spec))
	spec.Markings.Removals[0].Approval.By = "the author"
	_, err = plan.Compile(spec)
	if !slices.ContainsFunc(graph.Diagnostics(err), func(d graph.Diagnostic) bool { return strings.Contains(d.Code, "ceiling") }) {
		t.Errorf("got %v, want the ceiling to refuse the plan", err)
	}
}
