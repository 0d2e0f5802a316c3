package expr

import "strings"

// instead says what to use for a function of other SQL dialects, or returns "".
func instead(function string) string {
	for names, advice := range map[string]string{
		"row_number rank dense_rank lag lead":                 "make it a column of an over node",
		"first_value last_value first last arg_min arg_max":   "use min_by or max_by, in an aggregate or an over node",
		"ntile percent_rank cume_dist":                        "compute it in a select, from row_number or rank and the count(*) of an over node with no order",
		"unnest explode flatten json_each":                    "use an explode node",
		"now today current_date current_timestamp getdate":    "pass the time as a parameter, so that a run can be repeated",
		"random rand uuid":                                    "declare a volatile function of the host's, or derive it from a key with sha256",
		"ifnull nvl isnull":                                   "use coalesce",
		"if iif decode":                                       "write CASE WHEN condition THEN a ELSE b END",
		"count_if countif":                                    "write count(*) FILTER (WHERE condition)",
		"extract date_part datepart dayofweek":                "use year, quarter, month, week, day, isodow, hour, minute or second",
		"dateadd add_months date_sub timestampadd":            "use date_add(unit, n, t)",
		"to_char date_format format_date":                     "use strftime",
		"to_date to_timestamp parse_date":                     "use strptime for text, and from_epoch for a number",
		"epoch epoch_ms unix_timestamp from_unixtime":         "use to_epoch(t, unit) or from_epoch(n, unit)",
		"position instr locate contains":                      "use strpos(s, part), which is 0 if the part is not there",
		"listagg group_concat array_agg list collect_list":    "use string_agg(x, separator); there is no type of lists",
		"json_extract json_value get_json_object":             "use json_extract_string",
		"percentile percentile_cont quantile percentile_disc": "use quantile_cont(x, q)",
		"log log2":        "use ln or log10, and divide by that of the base",
		"pow":             "use power",
		"mod":             "write a % b",
		"stddev variance": "use stddev_samp or stddev_pop, and var_samp or var_pop",
	} {
		if strings.Contains(" "+names+" ", " "+function+" ") {
			return advice
		}
	}
	return ""
}
