package delta

import (
	"context"
	"errors"
	"slices"

	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// This file decides what a commit replaces, when others have committed since its job began. The result is always that of some order
// of the commits. It comes before those that only appended, whose rows so stay, and after all the others.

const overwrite = "Overwrite"

func (t *token) replaces() bool { return t.Clear || len(t.Leaves) > 0 }

// replaced returns the files that the commit removes.
func (t *token) replaced(ctx context.Context, table *table, s *snapshot) (files []*added, _ error) {
	if !t.replaces() || !s.exists() {
		return nil, nil
	}
	if _, err := t.fields(s, t.Clear); err != nil { // Otherwise the partitions' values may be of other columns.
		return nil, err
	}
	appended, rewritten, err := t.since(ctx, table, s)
	if err != nil {
		return nil, err
	}
	if _, err := t.fields(s, false); err != nil && len(appended) > 0 { // Their rows would not fit the table that this makes.
		rewritten = true
	}
	if rewritten && t.Upsert {
		return nil, errors.New("another writer has changed its rows since the upsert read them, and that change would be lost")
	}
	for _, file := range s.ordered() {
		inScope, err := t.covers(file)
		if err != nil {
			return nil, err
		}
		if inScope && (rewritten || !appended[nameOf(file.Path)]) {
			files = append(files, file)
		}
	}
	return files, nil
}

// covers reports whether a file is in the part of the table that the commit replaces.
func (t *token) covers(file *added) (bool, error) {
	if t.Clear {
		return true, nil
	}
	leaf, err := leafOf(file, logic.Pick(t.History.Schema, t.PartitionBy))
	_, found := slices.BinarySearch(t.Leaves, leaf)
	return found, err
}

// since returns the names of the files that others have added since the token's base, and whether any has done more than append.
func (t *token) since(ctx context.Context, table *table, s *snapshot) (appended map[string]bool, rewritten bool, _ error) {
	if t.TableID != "" && t.TableID != s.id() || t.Base > s.version {
		return nil, true, nil
	}
	appended = map[string]bool{}
	for version := t.Base + 1; version <= s.version; version++ {
		actions, err := table.readCommit(ctx, version)
		if errors.Is(err, errNoCommit) {
			return nil, true, nil
		} else if err != nil {
			return nil, false, err
		}
		if slices.ContainsFunc(actions, t.isNoAppend) {
			return nil, true, nil
		}
		adds, _ := dataChanges(actions)
		for _, file := range adds {
			appended[nameOf(file.Path)] = true
		}
	}
	return appended, false, nil
}

// isNoAppend reports whether an action shows that its commit is more than another writer's append.
func (t *token) isNoAppend(a action) bool {
	if a.Info != nil { // To overwrite an empty table removes nothing.
		parameters, _ := (*a.Info)["operationParameters"].(map[string]any)
		return parameters["mode"] == overwrite
	}
	return a.Remove != nil || a.Txn != nil && a.Txn.App == writerApp(t.Writer)
}
