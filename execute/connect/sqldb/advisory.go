package sqldb

import (
	"context"
	"errors"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// leastPool is the smallest pool that can spare a connection for advisory locks.
const leastPool = 3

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
		if l.session, err = d.lockSession(ctx, a); err != nil {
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

// lockSession returns one that the server soon ends if this machine has gone.
func (d *Database) lockSession(ctx context.Context, a action) (opened *session, err error) {
	err = d.read(ctx, a, otherProduct, func(s *session) error {
		err := s.exec(ctx, "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3")
		if err == nil {
			opened = s
		}
		return err
	})
	return opened, err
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
