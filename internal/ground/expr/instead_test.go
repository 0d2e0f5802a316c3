package expr

import (
	"errors"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

func TestSQLThatWeLackIsAnsweredWithWhatToUse(t *testing.T) {
	scope := Scope{Columns: []value.Field{{Name: "x", Type: value.Of(value.Int64)}}}
	for text, want := range map[string]string{
		"sum(x) OVER (ORDER BY x)": "over node", "row_number()": "over node", "lag(x IGNORE NULLS)": "max_by", "ntile(4)": "row_number",
		"x IN (SELECT 1)": "semi", "NOT EXISTS (SELECT * FROM t)": "anti", "(select max(x) from t)": "cross",
		"string_agg(x ORDER BY x)": "min_by", "percentile_cont(0.5) WITHIN GROUP (ORDER BY x)": "quantile_cont",
		"extract(year FROM x)": "year(t)", "position('a' IN x)": "strpos", "x AT TIME ZONE 'UTC'": "last argument",
		"x + INTERVAL 1 MONTH": "date_add", "x + INTERVAL '1 month'": "date_add", "CURRENT_DATE": "parameter", "now()": "parameter",
		"x > 0 IS NOT TRUE": "DISTINCT FROM", "x SIMILAR TO 'a'": "regexp_like", "x !~ 'a'": "regexp_like", "x COLLATE nocase": "lower",
		"x::int64": "CAST", "x ^ 2": "power", "x ** 2": "power", "x // 2": "divide", "x == 2": "write =",
		"x->>'a'": "json_extract_string", "x[1]": "explode", "unnest(x)": "explode",
		"CAST(x AS timestamp)": "from_epoch", "divide(x, 3, 20)": "CAST", "try_strptime('2026', 'yyyy')": "%Y", "last_day(x)": "date_add",
		"x +": "a value",
	} {
		e, err := Parse(text)
		if err == nil {
			_, err = scope.Check(e)
		}
		if fault, _ := errors.AsType[*Error](err); fault == nil || !strings.Contains(fault.Fix, want) {
			t.Errorf("%s: got %#v, want a fix with %q", text, err, want)
		}
	}
}
