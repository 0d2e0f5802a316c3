package executetest

import (
	"fmt"
	"strings"

	"github.com/pipeplan/pipeplan/graph"
)

// faultCases each have a node "culprit" that must fail its job, and be named.
func faultCases(mode graph.Mode) []testCase {
	fails := func(name string, declare func(d *draft, in string)) testCase {
		return testCase{"faults/" + name, func(b *bench) error {
			d := b.draft()
			declare(d, d.table("in", "t timestamp; k int64; n int64; m decimal(18,0); f float64; s string",
				atNoon("0|9223372036854775807|999999999999999999|1e308|x", "0|1|1|1|1")...))
			report, err := d.check()
			if err == nil && !strings.Contains(report.Jobs[0].Error, `"culprit"`) {
				return fmt.Errorf("the error %q does not name the node at fault", report.Jobs[0].Error)
			}
			return err
		}}
	}
	computing := func(name, expression string) testCase {
		return fails(name, func(d *draft, in string) {
			d.publish("out", outputAt("out"), d.Add("culprit", graph.Select{Columns: []string{expression + " AS e"}}, in))
		})
	}
	expecting := func(name string, expect graph.Expect) testCase {
		return fails(name, func(d *draft, in string) {
			op := outputAt("out")
			op.Expect = &expect
			d.publish("culprit", op, in)
		})
	}
	cases := []testCase{
		computing("integer-overflow", "n + 1"), computing("decimal-overflow", "m * 10"), computing("float-overflow", "f * 10"),
		computing("division", "n / k"), computing("remainder", "n % k"), computing("cast", "CAST(s AS int64)"),
		computing("year-10000", "TIMESTAMP '9999-12-31' + INTERVAL '1d'"),
		fails("sum", func(d *draft, in string) {
			op := graph.Aggregate{Columns: []string{"sum(n) AS e"}, Window: &graph.Window{Column: "t", Size: 1e9}}
			d.publish("out", outputAt("out"), d.Add("culprit", op, in))
		}),
		expecting("check", graph.Expect{Checks: []string{"k = 0", "nullif(n, 1) > 0"}}),
	}
	if mode == graph.Stream {
		return cases
	}
	return append(cases, expecting("unique", graph.Expect{Unique: []string{"k"}}), expecting("row-count", graph.Expect{Rows: &graph.RowRange{Min: 3}}))
}
