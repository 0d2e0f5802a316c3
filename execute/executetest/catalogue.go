package executetest

import "github.com/pipeplan/pipeplan/internal/ground/expr"

// catalogueCases run the example of each built-in. One that came after the first release has a case to
// itself, so that an executor can refuse it alone.
func catalogueCases() (cases []testCase) {
	var first []expr.Builtin
	for _, b := range expr.Catalogue() {
		if expr.IsTaken(b.Name) {
			first = append(first, b)
		} else {
			cases = append(cases, examples("functions/"+b.Name, b))
		}
	}
	return append(cases, examples("functions/first-release", first...))
}

func examples(name string, builtins ...expr.Builtin) testCase {
	calls := map[bool][]string{}
	for _, b := range builtins {
		calls[b.IsAggregate()] = append(calls[b.IsAggregate()], b.Example)
	}
	return rowsCase(name, func(d *draft) {
		rows := atNoon("x|banana|1|2.25|-1.50", "x| Añb |3|0.5|7.25", "x|~|~|~|~", "x||2|0|0.00", "y|~|~|~|~")
		in := d.table("in", "t timestamp; k string; s string; i int64; f float64; d decimal(7,2)", rows...)
		if len(calls[false]) > 0 {
			d.compute(in, calls[false]...)
		}
		if len(calls[true]) > 0 {
			d.summarize(in, calls[true]...)
		}
	})
}
