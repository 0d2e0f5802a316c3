package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// staging is the table in which the rows of one commit wait. Its columns are ordinal, deleted
// (1 for a key to delete), matches (for an upsert's own use), and then c0, c1 and so on.
type staging struct {
	token
	target  table
	columns []binding
}

func (st *staging) name() string { return st.target.stagingPrefix() + st.ID }
func (st *staging) sql() string  { return st.target.sibling(st.name()) }

func (st *staging) targetTypes() []string {
	return mapped(st.columns, func(b binding) string { return b.target.declared })
}

// loadedColumns lists those that a loader fills.
func (st *staging) loadedColumns() string {
	return "ordinal, deleted, " + commas(st.columns, func(b binding) string { return b.staged })
}

func (st *staging) isKey(b binding) bool { return slices.Contains(st.Key, b.name) }

func (st *staging) key() []binding {
	return slices.DeleteFunc(slices.Clone(st.columns), func(b binding) bool { return !st.isKey(b) })
}

func mapped(columns []binding, f func(binding) string) (items []string) {
	for _, b := range columns {
		items = append(items, f(b))
	}
	return items
}

func commas(columns []binding, f func(binding) string) string {
	return strings.Join(mapped(columns, f), ", ")
}

// fill creates the staging table with a spool's rows, and notes in the token what it finds.
func (st *staging) fill(ctx context.Context, s *session, rows *spool) error {
	columns := commas(st.columns, func(b binding) string { return b.staged + " " + b.stagedType })
	const create = "CREATE TABLE %s (ordinal BIGINT, deleted INTEGER, matches BIGINT, %s)"
	if err := s.exec(ctx, fmt.Sprintf(create, st.sql(), columns)); err != nil {
		return err
	}
	loader := s.dialect.newLoader(s, st)
	err := rows.each(st.Schema, func(b *vec.Batch, deleted bool) error {
		if err := st.noteNulls(b, deleted); err != nil {
			return err
		}
		for row := range b.N {
			if deleted {
				st.Deletions++
			} else {
				st.Rows++
			}
			if err := loader.add(ctx, st.Rows+st.Deletions, deleted, b, row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := loader.flush(ctx); err != nil {
		return err
	}
	return s.dialect.checkStaged(ctx, s, st)
}

// noteNulls finds those in the key, and refuses those that the table would refuse, or put a number in the place of.
func (st *staging) noteNulls(rows *vec.Batch, deleted bool) error {
	for i, b := range st.columns {
		refused := b.target.notNull && !deleted
		noted := st.isKey(b) && !slices.Contains(st.NullKey, b.name)
		if !refused && !noted || !hasNull(rows.Cols[i], rows.N) {
			continue
		}
		if refused {
			const cause = "NULL, where the table is NOT NULL or has its primary key"
			return b.unfit(st.Table, "", cause, "filter such rows out, or give them a value")
		}
		st.NullKey = append(st.NullKey, b.name)
	}
	return nil
}

func hasNull(v *vec.Vector, rows int) bool {
	for row := range rows {
		if v.IsNull(row) {
			return true
		}
	}
	return false
}

// rehearse publishes the rows, and takes that back.
func (st *staging) rehearse(ctx context.Context, s *session) error {
	if err := s.exec(ctx, "SAVEPOINT rehearsal"); err != nil {
		return err
	}
	if err := s.dialect.checkDeferred(ctx, s, st.target, func() error { return st.publish(ctx, s) }); err != nil {
		return err
	}
	return s.exec(ctx, "ROLLBACK TO rehearsal")
}
