package spark_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipeplan/pipeplan/plan"
)

func (s site) federate(spec plan.Spec) *plan.Federation {
	s.Helper()
	f, err := plan.Federate(s.Context(), spec, plan.FederateOptions{Nodes: 2, Via: "via/"})
	s.must(err)
	return f
}

func TestANodeAndAMergeOfGatheredRows(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	s.write("in-0.csv", "k,v\na,1\na,5\n")
	s.write("in-1.csv", "k,v\na,2\nb,-1\n")
	f := s.federate(s.spec(nodes(input("in", "in-*.csv", "k string; v int64"),
		`{"id": "kept", "op": "filter", "from": ["in"], "where": "v > 0"}`,
		`{"id": "usual", "op": "aggregate", "from": ["kept"], "columns": ["median(v) AS v"]}`,
		output("out", "usual", "out.csv", "")), `"sources": {"in": {"partitions": 2}}`))
	merge := s.compile(f.Merge)
	s.build(on, s.compile(f.Nodes[0]))
	if _, err := s.try(on, merge); err == nil || !strings.Contains(err.Error(), "node-1 is missing") {
		t.Errorf("without a node, the merge gave %v", err)
	}
	s.build(on, s.compile(f.Nodes[1]))
	s.build(on, merge)
	if diff := cmp.Diff([]string{`"2.0"`}, s.outputs(merge)["out"]); diff != "" {
		t.Error(diff)
	}
}

// One node is a cluster and the other is not, and the merge must not be able to tell.
func TestPartialStatesMergeWithLocalOnes(t *testing.T) {
	s := newSite(t)
	on := s.onSpark()
	const columns = "k int64; n int64; d decimal(18,9); f float64; s string; b bool; day date; t timestamp"
	long := strings.Repeat("é", 200)
	s.store("in/0.parquet", columns, []string{
		`{"k": 1, "n": 9223372036854775807, "d": 999999999.999999999, "f": 1e15, "s": "", "b": true, "day": "0001-01-01", "t": "1969-12-31T23:59:59.5Z"}`,
		`{"k": 1, "n": 9223372036854775806, "d": 999999999.999999998, "f": 1000000000000002, "s": "` + long + `", "t": "2026-01-01T00:00:00Z"}`,
		`{"k": 2, "n": -9223372036854775808, "d": -0.000000001, "f": -0.0, "s": "a", "b": false, "t": "2026-01-01T00:00:00Z"}`,
		`{"k": 2, "n": -64, "d": -0.000000001, "f": 2.5, "s": "a", "t": "2026-01-01T00:30:00Z"}`,
		`{"k": 3, "t": "2026-01-01T00:00:00Z"}`,
		`{"n": 64, "f": "NaN", "t": "2026-01-01T00:00:00Z"}`,
	})
	s.store("in/1.parquet", columns, []string{
		`{"k": 1, "n": -9223372036854775807, "d": -999999999.999999999, "f": 1000000000000007, "s": "", "t": "2026-01-01T00:00:00Z"}`,
		`{"k": 2, "n": 100, "d": 5, "f": 0, "s": "a", "b": true, "day": "9999-12-31", "t": "2026-01-01T02:00:00Z"}`,
		`{"k": 3, "n": 1, "d": 1, "f": 1, "t": "2026-01-01T00:00:00Z"}`,
	})
	var calls []string
	for i, call := range strings.Split("count(*)|count(s)|sum(n)|sum(d)|sum(f)|avg(n)|avg(d)|avg(f)|min(s)|max(s)|min(b)|max(day)|min(t)|max(f)|"+
		"min(d)|min_by(s, n)|max_by(day, f)|max_by(n, s)|var_samp(f)|stddev_samp(d)|corr(f, d)|count(DISTINCT s)|count(DISTINCT f)|"+
		"sum(DISTINCT d)|count(DISTINCT t)|var_pop(d)|bool_or(b)|count(*) FILTER (WHERE n > 0)|sum(WIDE)|avg(WIDE)|min(WIDE)|sum(DISTINCT WIDE)", "|") {
		call = strings.Replace(call, "WIDE", "CAST(n AS decimal(19,0)) * abs(d)", 1)
		calls = append(calls, fmt.Sprintf(`"%s AS a%d"`, call, i))
	}
	spec := s.spec(nodes(input("in", "in/", columns),
		`{"id": "keyed", "op": "aggregate", "from": ["in"], "by": ["k"], "columns": [`+nodes(calls...)+`]}`,
		`{"id": "hourly", "op": "aggregate", "from": ["in"], "window": {"column": "t", "size": "1h"}, "columns": ["count(n) AS n"]}`,
		`{"id": "none", "op": "filter", "from": ["in"], "where": "k > 9"}`,
		`{"id": "empty", "op": "aggregate", "from": ["none"], "columns": ["sum(n) AS n", "var_samp(f) AS f", "count(DISTINCT s) AS s"]}`,
		output("a", "keyed", "a.parquet", ""), output("b", "hourly", "b.parquet", ""), output("c", "empty", "c.parquet", "")),
		`"sources": {"in": {"partitions": 2}}`, oneJob("job", "a", "b", "c"))
	whole, f := s.compile(spec), s.federate(spec)
	s.build(s.locally(), whole)
	want := s.outputs(whole)
	s.wantDirect(s.build(on, s.compile(f.Nodes[0])))
	s.build(s.locally(), s.compile(f.Nodes[1]))
	s.build(s.locally(), s.compile(f.Merge))
	alike := func(a, b string) bool { return slices.EqualFunc(strings.Fields(a), strings.Fields(b), nearlyEqual) }
	if diff := cmp.Diff(want, s.outputs(whole), cmp.Comparer(alike)); diff != "" {
		t.Errorf("the rows differ (-one machine +federated):\n%s", diff)
	}
}

// nearlyEqual lets floats differ in their last bits. Other cells, which have more digits or no point, must be equal.
func nearlyEqual(a, b string) bool {
	x, errX := strconv.ParseFloat(strings.Trim(a, `"`), 64)
	y, errY := strconv.ParseFloat(strings.Trim(b, `"`), 64)
	floats := errX == nil && errY == nil && x != y && strings.Contains(a, ".")
	return a == b || floats && math.Abs(x-y) <= 1e-12*math.Abs(x)
}
