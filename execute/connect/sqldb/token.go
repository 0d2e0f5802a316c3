package sqldb

import (
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/graph"
)

// token describes a staging table, and how it is to be published. It holds no rows.
type token struct {
	Table string `json:"table"` // as the host names it
	ID    string `json:"id"`

	Schema graph.Schema `json:"schema"`
	// Types are those of the table's columns, for which the values were checked.
	Types []string `json:"types"`
	// Key is that of an upsert, and NullKey those of its columns that have a staged NULL.
	Key     []string `json:"key,omitempty"`
	NullKey []string `json:"null_key,omitempty"`

	// Rows counts those to write, and Deletions the keys to delete.
	Rows      int64 `json:"rows"`
	Deletions int64 `json:"deletions,omitempty"`

	Clear     bool            `json:"clear,omitempty"`
	KeepsRows bool            `json:"keeps_rows,omitempty"`
	History   connect.History `json:"history"`
}

func tokenFormat() disk.Format { return disk.Format{Kind: "sql-commit", Version: 1} }

func decodeToken(encoded connect.Token) (tok token, err error) {
	err = tokenFormat().Decode(encoded, &tok)
	if err == nil && (!disk.IsID(tok.ID) || len(tok.Schema) == 0 || !hasColumns(tok.Schema, tok.Key)) {
		err = disk.ErrDamaged
	}
	if err != nil {
		return tok, execute.Permanent(fmt.Errorf("the token of a table's commit %w", err))
	}
	return tok, nil
}

func hasColumns(schema graph.Schema, names []string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return schema.Index(name) < 0 })
}
