package expr

import (
	"regexp"
	"strings"
)

// This file says what to use in place of SQL that we lack.

// foreign is some syntax of other dialects. It is known by patterns for the text before a fault, and from there on.
type foreign struct{ before, from, cause, fix string }

// foreignForm returns what has made a fault at some offset, if that is one of them.
func foreignForm(text string, at int) (foreign, bool) {
	const json = "use json_extract_string(x, path), or an explode node for each element"
	for _, form := range []foreign{
		{`(^|\()\s*select\b[^()]*`, ``, "there are no subqueries", "use a join: semi for IN, anti for NOT EXISTS, and cross for a single value"},
		{``, `over\b`, "an expression has no OVER", "write the call alone, as a column of an over node, which has per, order and frame"},
		{``, `within\s+group`, "WITHIN GROUP is not supported", "write quantile_cont(x, q), or string_agg(x, separator), which sorts by x"},
		{``, `order\s+by`, "a call has no ORDER BY", "use min_by or max_by, or an over node; string_agg is in the order of its values"},
		{``, `ignore\s+nulls`, "IGNORE NULLS is not supported",
			"in an over node, max_by(x, t) FILTER (WHERE x IS NOT NULL) is the latest value; for the one before the row, lag that in another"},
		{`\([^()]*`, `from\b`, "a call has no FROM", "write a plain call, such as year(t) or substring(s, 2, 3)"},
		{`\bposition\s*\(.*\bin\s*`, ``, "a call has no IN", "write strpos(s, part)"},
		{``, `at\s+time\s+zone`, "AT TIME ZONE is not supported", "give the zone as a last argument, as in hour(t, 'Europe/Berlin')"},
		{`\binterval\s*('[^']*'\s*)?`, `\w`, "an interval has no unit after it", "write INTERVAL '7d', or date_add('month', 1, t)"},
		{`\bis\s+(not\s+)?`, `(true|false)\b`, "IS takes only NULL or DISTINCT FROM", "write x IS NOT DISTINCT FROM TRUE"},
		{``, `(similar|rlike|regexp)\b|!?~`, "there is no operator for patterns", "write regexp_like(text, pattern)"},
		{``, `collate\b`, "text is compared only by its bytes", "compare lower(s), or use ILIKE"},
		{``, `::`, "there is no ::", "write CAST(x AS type)"},
		{``, `\^`, "there is no ^", "write power(x, y)"},
		{`\*`, `\*`, "there is no **", "write power(x, y)"},
		{`/`, `/`, "there is no //", "write divide(a - a % b, b, 0), or trunc(a / b) for a float"},
		{`=`, `=`, "there is no ==", "write ="},
		{`-`, `>`, "there is no ->", json},
		{``, `\[`, "there is no type of lists", json},
	} {
		before, from := regexp.MustCompile(`(?is)(`+form.before+`)$`), regexp.MustCompile(`(?i)^(`+form.from+`)`)
		if from.MatchString(text[at:]) && before.MatchString(text[:at]) {
			return form, true
		}
	}
	return foreign{}, false
}

// clockAdvice is for the names by which SQL reads the clock, which look like columns. It is "" for others.
func clockAdvice(name string) string {
	name = strings.ToLower(name)
	if strings.HasPrefix(name, "current_") {
		return instead(name)
	}
	return ""
}

// instead says what to use for a function of other SQL dialects, or returns "".
func instead(function string) string {
	for names, advice := range map[string]string{
		"row_number rank dense_rank lag lead":                 "make it a column of an over node",
		"first_value last_value first last arg_min arg_max":   "use min_by or max_by, in an aggregate or an over node",
		"ntile percent_rank cume_dist":                        "compute it from row_number or rank, and the count(*) of an over node with no order",
		"unnest explode flatten json_each":                    "use an explode node",
		"now today current_date current_timestamp getdate":    "pass the time as a parameter, so that a run can be repeated",
		"random rand uuid":                                    "declare a volatile function of the host's, or derive it from a key with sha256",
		"ifnull nvl isnull":                                   "use coalesce",
		"if iif decode":                                       "write CASE WHEN condition THEN a ELSE b END",
		"count_if countif":                                    "write count(*) FILTER (WHERE condition)",
		"extract date_part datepart dayofweek":                "use year, quarter, month, week, day, isodow, hour, minute or second",
		"dateadd add_months date_sub timestampadd":            "use date_add(unit, n, t)",
		"to_char date_format format_date":                     "use strftime, whose formats are like '%Y-%m-%d'",
		"to_date to_timestamp parse_date":                     "use strptime(s, '%Y-%m-%d') for text, and from_epoch for a number",
		"epoch epoch_ms unix_timestamp from_unixtime":         "use to_epoch(t, unit) or from_epoch(n, unit)",
		"position instr locate contains":                      "use strpos(s, part), which is 0 if the part is not there",
		"listagg group_concat array_agg list collect_list":    "use string_agg(x, separator); there is no type of lists",
		"json_extract json_value get_json_object":             "use json_extract_string",
		"percentile percentile_cont quantile percentile_disc": "use quantile_cont(x, q), which interpolates between two values",
		"regexp_matches rlike":                                "use regexp_like(text, pattern)",
		"split string_split":                                  "use regexp_extract for one part; there is no type of lists",
		"dayofyear":                                           "write CAST(strftime(t, '%j') AS int64)",
		"last_day":                                            "write date_add('day', -1, date_add('month', 1, date_trunc('month', t)))",
		"json_array_length":                                   "use an explode node, and count its rows",
		"log log2":                                            "use ln or log10, and divide by that of the base",
		"btrim":                                               "write ltrim(rtrim(s, characters), characters)",
		"pow":                                                 "use power",
		"mod":                                                 "write a % b",
		"stddev variance":                                     "use stddev_samp or stddev_pop, and var_samp or var_pop",
	} {
		if strings.Contains(" "+names+" ", " "+function+" ") {
			return advice
		}
	}
	return ""
}
