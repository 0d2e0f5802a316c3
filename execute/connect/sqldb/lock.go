package sqldb

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// locks are those of the tables that a Database is writing. They die with its process. They keep a second writer
// from discarding what the first is about to commit; if one is lost, fencing still keeps the two from both writing.
type locks struct {
	mu   sync.Mutex
	held map[int64]bool
	// session holds all the advisory locks in PostgreSQL, and holders counts them.
	session *session
	holders int
}

// lock takes sole charge of a table, and returns what gives it up.
func (d *Database) lock(ctx context.Context, name string) (unlock func(), err error) {
	a := writing(name)
	p, err := d.writableProduct(ctx, a)
	if err != nil {
		return nil, err
	}
	var t table
	var file string
	err = d.read(ctx, a, p, func(s *session) (err error) {
		defer s.close()
		t, err = s.dialect.locate(ctx, s, name)
		if err == nil && p == sqliteProduct {
			file, err = fileOf(ctx, s, t.schema)
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	key := t.lockKey("writer")
	release := func() {}
	d.locks.mu.Lock()
	defer d.locks.mu.Unlock()
	switch {
	case d.locks.held[key]:
		err = disk.ErrHeld
	case p == postgresProduct:
		release, err = d.lockAdvisory(ctx, a, key)
	case file != "": // Otherwise the database is in memory.
		release, err = lockBeside(file, a, key)
	}
	if errors.Is(err, disk.ErrHeld) {
		return nil, fmt.Errorf("another job is writing %q: wait for it to end", name)
	}
	if err != nil {
		return nil, err
	}
	if d.locks.held == nil {
		d.locks.held = map[int64]bool{}
	}
	d.locks.held[key] = true
	return func() {
		d.locks.mu.Lock()
		defer d.locks.mu.Unlock()
		release()
		delete(d.locks.held, key)
	}, nil
}

// lockBeside locks a file next to that of a SQLite database.
func lockBeside(file string, a action, key int64) (release func(), err error) {
	dir, err := disk.Root{Path: filepath.Dir(file)}.Open()
	if err != nil {
		return nil, lockFileFailure(a, err)
	}
	lock, err := dir.TryLock(fmt.Sprintf(".pipeplan.%s.%016x.lock", filepath.Base(file), uint64(key)))
	if err != nil {
		dir.Close()
		return nil, lockFileFailure(a, err)
	}
	return func() {
		lock.Release()
		dir.Close()
	}, nil
}

func lockFileFailure(a action, err error) error {
	return fmt.Errorf("%s: %w", a, redact.As("no lock can be made beside the database's file: let the process write in that folder", err))
}
