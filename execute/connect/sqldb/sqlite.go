package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"strings"
)

// sqlite is the dialect of SQLite.
type sqlite struct{}

// begin takes all of a writer's locks at once, so that no later statement finds the database busy.
func (sqlite) begin(writes bool) string {
	if writes {
		return "BEGIN EXCLUSIVE"
	}
	return "BEGIN"
}

// serialize has nothing to wait for, since SQLite has one writer at a time.
func (sqlite) serialize(context.Context, *session, int64) error { return nil }

func schemaTable(schema string) string { return quote(schema) + ".sqlite_master" }

// locate looks in the main database and then in those attached. A connection's temporary tables are no place for an output.
func (sqlite) locate(ctx context.Context, s *session, name string) (table, error) {
	given, bare := splitName(name)
	const attached = "SELECT lower(name) FROM pragma_database_list WHERE name <> 'temp' AND $1 IN ('', lower(name)) ORDER BY seq"
	schemas, err := s.texts(ctx, attached, given)
	if err != nil {
		return table{}, err
	}
	for _, schema := range schemas {
		query := "SELECT sql FROM " + schemaTable(schema) + " WHERE type IN ('table', 'view') AND lower(name) = $1"
		definitions, err := s.texts(ctx, query, bare)
		switch {
		case err != nil:
			return table{}, err
		case len(definitions) == 0:
		case strings.HasPrefix(definitions[0], "CREATE TABLE"): // SQLite normalizes these words.
			return table{schema: schema, name: bare, kind: ordinaryTable}, nil
		default:
			return table{schema: schema, name: bare, kind: otherRelation}, nil
		}
	}
	return table{schema: cmp.Or(given, "main"), name: bare}, nil
}

// fileOf returns the path of a database, or "" if it is in memory.
func fileOf(ctx context.Context, s *session, schema string) (string, error) {
	files, err := s.texts(ctx, "SELECT file FROM pragma_database_list WHERE name <> 'temp' AND lower(name) = $1", schema)
	if err != nil {
		return "", err
	}
	if len(files) == 0 {
		return "", s.refuse("no database is attached as %q: attach it to each connection, or name the table without it", schema)
	}
	return files[0], nil
}

func (sqlite) tablesIn(ctx context.Context, s *session, schema, prefix string) ([]string, error) {
	query := "SELECT name FROM " + schemaTable(schema) + " WHERE type = 'table' AND name >= $1 AND name < $2"
	return s.texts(ctx, query, prefix, prefix+"~")
}

// describe takes a lone INTEGER PRIMARY KEY for NOT NULL, since SQLite would number such a row itself.
func (sqlite) describe(ctx context.Context, s *session, t table) ([]tableColumn, error) {
	const query = `SELECT name, type, "notnull" OR pk = 1 AND upper(type) = 'INTEGER' AND max(pk) OVER () = 1
		FROM pragma_table_xinfo($1, $2)`
	fields := func(c *tableColumn) []any { return []any{&c.name, &c.declared, &c.notNull} }
	return list(ctx, s, fields, query, t.name, t.schema)
}

func (sqlite) cascades(ctx context.Context, s *session, t table) (bool, error) {
	const query = `SELECT 1 FROM pragma_foreign_keys AS setting, %s AS other, pragma_foreign_key_list(other.name, $1) AS k
		WHERE setting.foreign_keys AND other.type = 'table' AND lower(other.name) <> $2
		AND lower(k."table") = $2 AND k.on_delete NOT IN ('NO ACTION', 'RESTRICT')`
	return s.exists(ctx, fmt.Sprintf(query, schemaTable(t.schema)), t.schema, t.name)
}

// prepareJoin indexes the staged rows, so that the table needs no index.
func (sqlite) prepareJoin(ctx context.Context, s *session, st *staging) error {
	const create = "CREATE INDEX %s ON %s (%s)"
	key := commas(st.key(), func(b binding) string { return b.staged })
	if err := s.exec(ctx, fmt.Sprintf(create, st.target.sibling(st.name()+"_key"), quote(st.name()), key)); err != nil {
		return err
	}
	return s.exec(ctx, fmt.Sprintf(create, st.target.sibling(st.name()+"_ordinal"), quote(st.name()), "ordinal"))
}

// sameKey puts the staged column first, whose collation compares bytes. The plus rules out
// the table's indexes, since one on only a part of the key would make the join quadratic.
func (sqlite) sameKey(b binding, _ bool) string {
	return fmt.Sprintf("s.%s IS +t.%s", b.staged, quote(b.target.name))
}

func (sqlite) assigned(b binding) string { return "s." + b.staged }

// strictly overrides a table's own ON CONFLICT, which could drop or replace rows in silence.
func (sqlite) strictly(verb string) string { return verb + " OR ABORT" }

// checkDeferred looks for new violations of the foreign keys that may be deferred. SQLite itself would only at COMMIT.
func (sqlite) checkDeferred(ctx context.Context, s *session, t table, change func() error) error {
	var enforced bool
	if err := s.scan(ctx, "PRAGMA foreign_keys", nil, &enforced); err != nil {
		return err
	}
	if !enforced {
		return change()
	}
	count := "SELECT count(*) FROM " + schemaTable(t.schema) + ` AS child CROSS JOIN pragma_foreign_key_check(child.name, $1)
		WHERE child.type = 'table' AND child.sql LIKE '%DEFERRED%'`
	var before, after int64
	if err := s.scan(ctx, count, []any{t.schema}, &before); err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	if err := s.scan(ctx, count, []any{t.schema}, &after); err != nil {
		return err
	}
	if after > before {
		return s.refuse(breaksForeignKey)
	}
	return nil
}
