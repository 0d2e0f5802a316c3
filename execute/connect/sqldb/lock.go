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

// leastPool is the smallest pool that can spare a connection for advisory locks.
const leastPool = 3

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

// lockAdvisory takes a lock in PostgreSQL. With a small pool it only makes sure that nobody else has it.
func (d *Database) lockAdvisory(ctx context.Context, a action, key int64) (release func(), err error) {
	if most := d.db.Stats().MaxOpenConnections; most > 0 && most < leastPool {
		return func() {}, d.read(ctx, a, otherProduct, func(s *session) error {
			defer s.close()
			return tryAdvisory(ctx, s, "pg_try_advisory_xact_lock", key)
		})
	}
	l := &d.locks
	// Cancelling a statement would cost the connection, and with it the other tables' locks.
	bounded, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if l.session != nil && l.session.conn.PingContext(bounded) != nil {
		l.dropSession()
	}
	if l.session == nil {
		err := d.read(ctx, a, otherProduct, func(s *session) error {
			// The server must soon notice a machine that has gone.
			err := s.exec(ctx, "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3")
			if err == nil {
				l.session = s
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	s := l.session
	s.action = a
	l.holders++
	if err := tryAdvisory(bounded, s, "pg_try_advisory_lock", key); err != nil {
		l.leave(!errors.Is(err, disk.ErrHeld))
		return nil, err
	}
	return func() {
		if l.session != s { // It was lost.
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err := s.exec(ctx, "SELECT pg_advisory_unlock($1)", key)
		l.leave(err != nil)
	}, nil
}

// tryAdvisory allows the server a moment to notice that the last holder has been killed.
func tryAdvisory(ctx context.Context, s *session, function string, key int64) error {
	const mostTries = 8 // about 0.2 s
	for tries := range mostTries {
		var taken bool
		if err := s.scan(ctx, "SELECT "+function+"($1)", []any{key}, &taken); err != nil || taken {
			return err
		}
		if err := disk.Pause(ctx, tries); err != nil {
			return err
		}
	}
	return disk.ErrHeld
}

// leave closes the session if it has no more locks, or if it is not known which it has.
func (l *locks) leave(failed bool) {
	l.holders--
	if l.holders == 0 || failed {
		l.dropSession()
	}
}

func (l *locks) dropSession() {
	l.session.discard()
	l.session, l.holders = nil, 0
}
