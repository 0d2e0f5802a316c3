package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
)

// postgres is the dialect of PostgreSQL.
type postgres struct{}

// begin bounds the time for which a writer that has gone keeps its transaction's locks, and makes its commit durable.
func (postgres) begin(writes bool) string {
	if !writes {
		return "BEGIN ISOLATION LEVEL REPEATABLE READ"
	}
	return `BEGIN ISOLATION LEVEL READ COMMITTED;
		SET LOCAL idle_in_transaction_session_timeout = '1min';
		SET LOCAL extra_float_digits = 1;
		SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`
}

func (postgres) serialize(ctx context.Context, s *session, key int64) error {
	return s.exec(ctx, "SELECT pg_advisory_xact_lock($1)", key)
}

// locate takes a partition for the table that it is part of, whose label guards its rows.
func (postgres) locate(ctx context.Context, s *session, name string) (table, error) {
	const query = `SELECT n.nspname, root.relname, CASE WHEN c.relkind IN ('r', 'p') AND NOT c.relispartition THEN %d ELSE %d END
		FROM pg_class c
		JOIN pg_class root ON root.oid = coalesce(pg_partition_root(c.oid), c.oid)
		JOIN pg_namespace n ON n.oid = root.relnamespace
		WHERE c.oid = to_regclass($1::text)`
	fields := func(t *table) []any { return []any{&t.schema, &t.name, &t.kind} }
	found, err := list(ctx, s, fields, fmt.Sprintf(query, ordinaryTable, otherRelation), name)
	if err != nil {
		return table{}, err
	}
	if len(found) > 0 {
		return found[0], nil
	}
	var current sql.NullString
	err = s.scan(ctx, "SELECT current_schema()", nil, &current)
	schema, bare := splitName(name)
	return table{schema: cmp.Or(schema, current.String), name: bare}, err
}

func (postgres) tablesIn(ctx context.Context, s *session, schema, prefix string) ([]string, error) {
	const query = `SELECT c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE n.nspname = $1::name AND c.relname >= $2::name AND c.relname < $3::name AND c.relkind = 'r'`
	return s.texts(ctx, query, schema, prefix, prefix+"~")
}

func (postgres) describe(ctx context.Context, s *session, t table) ([]tableColumn, error) {
	var hidesRows, inherits bool
	const traits = `SELECT row_security_active(c.oid),
		c.relkind = 'r' AND EXISTS (SELECT 1 FROM pg_inherits WHERE c.oid IN (inhrelid, inhparent))
		FROM pg_class c WHERE c.oid = $1::text::regclass`
	if err := s.scan(ctx, traits, []any{t.sql()}, &hidesRows, &inherits); err != nil {
		return nil, err
	}
	if hidesRows {
		return nil, s.refuse("row security may hide some of its rows from this role: write as its owner, or as a role with BYPASSRLS")
	}
	if inherits {
		return nil, s.refuse("it has a parent or a child table, through which its rows could be read without their label: write another")
	}
	const query = `SELECT a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, base.typname, base.typcategory::text
		FROM pg_attribute a
		JOIN pg_type own ON own.oid = a.atttypid
		JOIN pg_type base ON base.oid = CASE WHEN own.typtype = 'd' THEN own.typbasetype ELSE own.oid END
		WHERE a.attrelid = $1::text::regclass AND a.attnum > 0 AND NOT a.attisdropped`
	fields := func(c *tableColumn) []any { return []any{&c.name, &c.declared, &c.notNull, &c.base, &c.category} }
	return list(ctx, s, fields, query, t.sql())
}

func (postgres) cascades(ctx context.Context, s *session, t table) (bool, error) {
	const query = `SELECT 1 FROM pg_constraint
		WHERE confrelid = $1::text::regclass AND confdeltype IN ('c', 'n', 'd')
		AND coalesce(pg_partition_root(conrelid), conrelid) <> confrelid`
	return s.exists(ctx, query, t.sql())
}

// prepareJoin leaves only hash joins. A wrong estimate could make the others quadratic.
func (postgres) prepareJoin(ctx context.Context, s *session, st *staging) error {
	const settings = "SET LOCAL enable_nestloop = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off"
	return s.exec(ctx, "ANALYZE "+st.sql()+"; "+settings)
}

func (postgres) strictly(verb string) string { return verb }

func (postgres) checkDeferred(ctx context.Context, s *session, _ table, change func() error) error {
	if err := change(); err != nil {
		return err
	}
	return s.exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE")
}
