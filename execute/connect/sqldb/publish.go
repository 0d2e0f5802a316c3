package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// publish changes the table. It deletes rows and never truncates, so a reader's snapshot stays whole.
func (st *staging) publish(ctx context.Context, s *session) error {
	if err := st.createColumns(ctx, s); err != nil {
		return err
	}
	isNew := st.target.kind == missingTable
	if st.Clear && !isNew {
		if err := st.clear(ctx, s); err != nil {
			return err
		}
	}
	if len(st.Key) > 0 && !st.Clear && !isNew {
		return st.merge(ctx, s)
	}
	return st.insert(ctx, s, "s.deleted = 0", st.Rows)
}

func (st *staging) createColumns(ctx context.Context, s *session) error {
	define := func(b binding) string { return quote(b.target.name) + " " + b.target.declared }
	if st.target.kind == missingTable {
		return s.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", st.target.sql(), commas(st.columns, define)))
	}
	for _, b := range st.columns {
		if !b.isNew {
			continue
		}
		if err := s.exec(ctx, fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s", st.target.sql(), define(b))); err != nil {
			return err
		}
	}
	return nil
}

func (st *staging) clear(ctx context.Context, s *session) error {
	cascades, err := s.dialect.cascades(ctx, s, st.target)
	if err != nil {
		return err
	}
	deleted, err := s.change(ctx, "DELETE FROM "+st.target.sql())
	if err != nil {
		return err
	}
	if cascades && deleted > 0 {
		return s.refuse("replacing its rows would change another table, through a foreign key's ON DELETE: upsert them instead")
	}
	left, err := s.exists(ctx, "SELECT 1 FROM "+st.target.sql())
	if err == nil && left {
		return s.refuse("rows are left after deleting them all: remove the trigger or rule that keeps them, or stop what adds them")
	}
	return err
}

// insert adds the staged rows that meet a condition.
func (st *staging) insert(ctx context.Context, s *session, condition string, want int64) error {
	names := commas(st.columns, func(b binding) string { return quote(b.target.name) })
	statement := fmt.Sprintf("%s INTO %s (%s) SELECT %s FROM %s AS s WHERE %s ORDER BY s.ordinal",
		s.dialect.strictly("INSERT"), st.target.sql(), names, commas(st.columns, s.dialect.assigned), st.sql(), condition)
	return changeExactly(ctx, s, statement, want)
}

// changeExactly fails unless a statement changes as many rows as it should.
func changeExactly(ctx context.Context, s *session, statement string, want int64) error {
	if want == 0 {
		return nil
	}
	got, err := s.change(ctx, statement)
	if err == nil && got != want {
		return s.refuse("the table has not taken every change: remove the trigger or rule that skips rows, or stop its other writer")
	}
	return err
}

// merge updates the row of a key that the table has once, so that its other columns and what refers to it stay.
// It deletes the rows of a key that is deleted or is there several times, and inserts what is then missing.
func (st *staging) merge(ctx context.Context, s *session) error {
	if st.Rows+st.Deletions == 0 {
		return nil
	}
	if err := s.dialect.prepareJoin(ctx, s, st); err != nil {
		return err
	}
	sameKey := strings.Join(mapped(st.key(), func(b binding) string {
		return s.dialect.sameKey(b, slices.Contains(st.NullKey, b.name))
	}), " AND ")
	const count = `UPDATE %[1]s AS u SET matches = m.n
		FROM (SELECT s.ordinal, count(*) AS n FROM %[2]s AS t CROSS JOIN %[1]s AS s WHERE %[3]s GROUP BY s.ordinal) AS m
		WHERE u.ordinal = m.ordinal`
	if err := s.exec(ctx, fmt.Sprintf(count, st.sql(), st.target.sql(), sameKey)); err != nil {
		return err
	}

	const removed, updated = "(s.deleted = 1 OR s.matches > 1)", "s.deleted = 0 AND s.matches = 1"
	const totals = "SELECT coalesce(sum(CASE WHEN %s THEN s.matches END), 0), count(CASE WHEN %s THEN 1 END) FROM %s AS s"
	var removals, updates int64
	if err := s.scan(ctx, fmt.Sprintf(totals, removed, updated, st.sql()), nil, &removals, &updates); err != nil {
		return err
	}
	const remove = "DELETE FROM %s AS t WHERE EXISTS (SELECT 1 FROM %s AS s WHERE %s AND %s)"
	if err := changeExactly(ctx, s, fmt.Sprintf(remove, st.target.sql(), st.sql(), sameKey, removed), removals); err != nil {
		return err
	}
	if err := st.update(ctx, s, sameKey+" AND "+updated, updates); err != nil {
		return err
	}
	return st.insert(ctx, s, "s.deleted = 0 AND coalesce(s.matches, 0) <> 1", st.Rows-updates)
}

func (st *staging) update(ctx context.Context, s *session, condition string, want int64) error {
	// Of equal keys only floats can differ, in the sign of zero.
	columns := slices.DeleteFunc(slices.Clone(st.columns), func(b binding) bool { return st.isKey(b) && !b.isFloat() })
	if len(columns) == 0 {
		return nil
	}
	assignments := commas(columns, func(b binding) string { return quote(b.target.name) + " = " + s.dialect.assigned(b) })
	statement := fmt.Sprintf("%s %s AS t SET %s FROM %s AS s WHERE %s",
		s.dialect.strictly("UPDATE"), st.target.sql(), assignments, st.sql(), condition)
	return changeExactly(ctx, s, statement, want)
}
