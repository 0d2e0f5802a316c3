package main

import (
	"context"
	"database/sql"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// digest stands for a result's rows, in any order. Floats may differ in their last bits,
// so they are not hashed but summed, each with a weight that the rest of its row decides.
type digest struct {
	columns []string
	rows    int64
	exact   string
	sums    []float64
}

func (d digest) equal(e digest, tolerance float64) bool {
	near := func(x, y float64) bool { return math.Abs(x-y) <= tolerance*math.Abs(x) }
	return slices.Equal(d.columns, e.columns) && d.rows == e.rows && d.exact == e.exact && slices.EqualFunc(d.sums, e.sums, near)
}

// digests reads the results that a trial has kept.
func digests(ctx context.Context, db *sql.DB, w workload, scratch string) (all []digest, err error) {
	for i := range w.queries {
		folder := filepath.Join(scratch, resultName(i))
		from := dataset{format: "parquet"}.scan(filepath.Join(folder, "[!.]*.parquet"), false)
		if w.stream != nil {
			from = w.stream.scan(filepath.Join(folder, "part*"), false)
		}
		d, err := digestOf(ctx, db, from)
		if err != nil {
			return nil, err
		}
		all = append(all, d)
	}
	return all, nil
}

func digestOf(ctx context.Context, db *sql.DB, from string) (d digest, err error) {
	var names, types string
	described := "SELECT string_agg(column_name, ' '), string_agg(column_type, '|') FROM (DESCRIBE FROM " + from + ")"
	if err := db.QueryRowContext(ctx, described).Scan(&names, &types); err != nil {
		return d, err
	}
	d.columns = strings.Fields(names)
	var hashed []string
	var sums string
	for i, typ := range strings.Split(types, "|") {
		if name := d.columns[i]; typ == "DOUBLE" {
			hashed, d.sums = append(hashed, "isfinite("+name+")"), append(d.sums, 0)
			sums += fmt.Sprintf(", coalesce(fsum(%s * (h %% 1024 + 1)) FILTER (isfinite(%[1]s)), 0)", name)
		} else {
			hashed = append(hashed, name)
		}
	}
	into := []any{&d.rows, &d.exact}
	for i := range d.sums {
		into = append(into, &d.sums[i])
	}
	query := fmt.Sprintf("SELECT count(*), coalesce(sum(h), 0)::TEXT %s FROM (SELECT *, hash(%s) AS h FROM %s)", sums, strings.Join(hashed, ", "), from)
	if err := db.QueryRowContext(ctx, query).Scan(into...); err != nil {
		return d, err
	}
	if d.rows == 0 {
		return d, fmt.Errorf("%s has no rows, so comparing it would show nothing", from)
	}
	return d, nil
}
