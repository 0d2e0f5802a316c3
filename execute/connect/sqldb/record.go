package sqldb

import (
	"context"
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// record is what is stored about a table, as its row in the records table.
type record struct {
	// Writer is the ID of the output that last took charge. Any other is fenced.
	Writer string `json:"writer"`
	// Commits are the receipts: the IDs of the latest commits, oldest first.
	Commits []string `json:"commits,omitempty"`
	// History is nil until the first commit.
	History *connect.History `json:"history,omitempty"`
	// Created means that the sink made the table, and so may add columns to it.
	Created bool `json:"created,omitempty"`
	// KeepsRows means that the latest writer appends or upserts.
	KeepsRows bool `json:"keeps_rows,omitempty"`
}

const mostReceipts = 100

func recordFormat() disk.Format { return disk.Format{Kind: "sql-table", Version: 1} }

// lookUp returns the table of one of the host's names, and its record.
func lookUp(ctx context.Context, s *session, name string) (table, record, error) {
	t, err := s.dialect.locate(ctx, s, name)
	if err != nil {
		return t, record{}, err
	}
	r, err := loadRecord(ctx, s, t)
	return t, r, err
}

// lookUpToWrite is lookUp, and holds off the table's other writers until the transaction ends.
func lookUpToWrite(ctx context.Context, s *session, name string) (table, record, error) {
	t, err := s.dialect.locate(ctx, s, name)
	if err != nil {
		return t, record{}, err
	}
	if err := s.dialect.serialize(ctx, s, t.lockKey("transaction")); err != nil {
		return t, record{}, err
	}
	return lookUp(ctx, s, name) // The one that it waited for may have created the table.
}

func hasTable(ctx context.Context, s *session, schema, name string) (bool, error) {
	names, err := s.dialect.tablesIn(ctx, s, schema, name)
	return slices.Contains(names, name), err
}

// loadRecord returns the zero record if there is none.
func loadRecord(ctx context.Context, s *session, t table) (r record, err error) {
	exists, err := hasTable(ctx, s, t.schema, recordsTable)
	if err != nil || !exists {
		return r, err
	}
	stored, err := s.texts(ctx, "SELECT record FROM "+t.sibling(recordsTable)+" WHERE name = $1", t.name)
	if err != nil || len(stored) == 0 {
		return r, err
	}
	switch err := recordFormat().Decode([]byte(stored[0]), &r); {
	case errors.Is(err, disk.ErrNewer):
		return r, s.refuse("its record in %s %w: run that version", recordsTable, err)
	case err != nil:
		return r, s.refuse("its record in %s %w: restore it, or delete both it and the table's rows", recordsTable, err)
	}
	return r, nil
}

// createRecordsTable makes the one in a table's schema, if it is missing.
func createRecordsTable(ctx context.Context, s *session, t table) error {
	exists, err := hasTable(ctx, s, t.schema, recordsTable)
	if err != nil || exists {
		return err
	}
	records := table{schema: t.schema, name: recordsTable}
	if err := s.dialect.serialize(ctx, s, records.lockKey("transaction")); err != nil {
		return err
	}
	return s.exec(ctx, "CREATE TABLE IF NOT EXISTS "+records.sql()+" (name TEXT PRIMARY KEY, record TEXT NOT NULL)")
}

func (r record) save(ctx context.Context, s *session, t table) error {
	line, err := recordFormat().Encode(r)
	if err != nil {
		return err
	}
	const upsert = " (name, record) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET record = excluded.record"
	return s.exec(ctx, "INSERT INTO "+t.sibling(recordsTable)+upsert, t.name, string(line))
}

// historyOf returns that of the rows which the record's table holds, and whether there is any.
func (r record) historyOf(ctx context.Context, s *session, t table) (h connect.History, found bool, err error) {
	switch {
	case t.kind == missingTable:
		return h, false, nil
	case r.History != nil:
		return *r.History, true, nil
	case t.kind == otherRelation: // A view may take long to give a row.
		return connect.History{Unrecorded: true}, true, nil
	}
	found, err = s.exists(ctx, "SELECT 1 FROM "+t.sql())
	return connect.History{Unrecorded: found}, found, err
}

// after returns the record once a token has been committed onto rows with some history.
func (r record) after(tok token, kept connect.History, created bool) record {
	if tok.Clear {
		kept = connect.History{}
	}
	r.History = new(kept.Append(tok.History))
	r.Commits = append(slices.Clone(r.Commits), tok.ID)
	r.Commits = r.Commits[max(0, len(r.Commits)-mostReceipts):]
	r.Created = r.Created || created
	r.KeepsRows = tok.KeepsRows
	return r
}
