package expr_test

import (
	"errors"
	"testing"

	"github.com/pipeplan/pipeplan/internal/ground/expr"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// FuzzParse holds that canonical text parses back to itself and checks alike, and
// that every fault says what to do.
func FuzzParse(f *testing.F) {
	for _, text := range []string{
		"i + 1 * -2 AS x", "-(i) - -9223372036854775808 AS x", `"odd name" || 'it''s' AS "a""b"`, "*", "s",
		"NOT b OR i IS NOT NULL AND f <> 1e3 AS x", "i NOT IN (1, NULL, 2.5) AS x", "d BETWEEN .5 AND 1. AS x",
		"CASE WHEN s LIKE 'a%' THEN 1.5 ELSE d END AS x", "CASE i WHEN 1 THEN d * (0.5 + 1) END AS x",
		"TRY_CAST(s AS decimal(5,2)) AS x", "t - INTERVAL '1d12h' > TIMESTAMP '2026-01-31 09:30+01' AS x",
		"date_diff('day', day, DATE '2026-01-31') AS x", "hour(t, 'Europe/Berlin') AS x", "round(d, 1) % :n AS x",
		"regexp_extract(s, '(a)', 1) AS x", "coalesce(nullif(i, 0), floor(d)) AS x", "mask(s) AS x", "count(*) AS x",
		"sum(DISTINCT d) AS x", "approx_quantile(f, 0.5) AS x", "min_by(s, t) AS x", "mode(i) AS x", "İN(1) AS x", `""`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if order, err := expr.ParseOrder(text); err == nil {
			if again, err := expr.ParseOrder(order.String()); err != nil || again != order {
				t.Errorf("the order %q came back as %v, %v", order, again, err)
			}
		}
		item, err := expr.ParseItem(text)
		if err != nil {
			outcome(t, value.Type{}, err)
			return
		}
		again, err := expr.ParseItem(item.String())
		if err != nil || again.String() != item.String() {
			t.Fatalf("%q came back as %q, %v", item, again, err)
		}
		if item.Expr == nil {
			return
		}
		if a, b := checkEveryWay(t, item.Expr), checkEveryWay(t, again.Expr); a != b {
			t.Errorf("%q checks as %q, and its canonical text as %q", text, a, b)
		}
	})
}

func checkEveryWay(t *testing.T, e *expr.Expr) (outcomes [4]string) {
	for i, check := range []func(*expr.Expr) (*expr.Expr, error){scope().Check, scope().CheckCondition} {
		var typ value.Type
		checked, err := check(e)
		if err == nil {
			typ = checked.Type
		}
		outcomes[i] = outcome(t, typ, err)
	}
	merge := func(e *expr.Expr) (*expr.Aggregate, error) { return scope().CheckMerge(e, nil) }
	for i, check := range []func(*expr.Expr) (*expr.Aggregate, error){scope().CheckAggregate, merge} {
		var typ value.Type
		call, err := check(e)
		if err == nil {
			if typ = call.Type; len(call.State) == 0 {
				t.Errorf("%s has no state", e)
			}
		}
		outcomes[2+i] = outcome(t, typ, err)
	}
	return outcomes
}

func outcome(t *testing.T, typ value.Type, err error) string {
	if err == nil {
		if !typ.Valid() {
			t.Errorf("the type %s is not valid", typ)
		}
		return typ.String()
	}
	if fault, ok := errors.AsType[*expr.Error](err); !ok || fault.Message == "" || fault.Fix == "" {
		t.Errorf("the fault %#v lacks a message or a fix", err)
	}
	return err.Error()
}
