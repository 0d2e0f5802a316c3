package sqldb

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"strings"
	"time"

	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// patience is how long a lock of SQLite is waited for, and a transaction's end.
const patience = time.Minute

// session is one connection, perhaps in a transaction. Its methods return errors that are fit to show.
type session struct {
	action
	conn *sql.Conn
	// dialect is nil if no transaction was asked for.
	dialect dialect
	open    bool // whether a transaction is
}

// read starts a session, in a snapshot if the product has a dialect, and calls f. If that succeeds, it has the session to close.
func (d *Database) read(ctx context.Context, a action, p product, f func(*session) error) error {
	return retry(ctx, a, func() error {
		s, err := d.begin(ctx, a, p, false)
		if err != nil {
			return err
		}
		if err = f(s); err != nil {
			s.close()
		}
		return err
	})
}

// write calls f in a transaction, and commits it. After an error it may still have been committed.
func (d *Database) write(ctx context.Context, a action, f func(*session) error) error {
	p, err := d.writableProduct(ctx, a)
	if err != nil {
		return err
	}
	if p == sqliteProduct {
		select {
		case d.writing <- struct{}{}:
			defer func() { <-d.writing }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	var s *session
	err = retry(ctx, a, func() (err error) {
		s, err = d.begin(ctx, a, p, true)
		return err
	})
	if err != nil {
		return err
	}
	defer s.close()
	if err := f(s); err != nil {
		return err
	}
	if err := s.exec(ctx, "COMMIT"); err != nil {
		return err
	}
	s.open = false
	return nil
}

// retry calls f again while SQLite is locked, and after a connection that had gone stale in the pool. F must change nothing.
func retry(ctx context.Context, a action, f func() error) error {
	const mostStale = 3
	const outdatedStatement = "0A000" // The driver had prepared it before its table gained a column.
	deadline := time.Now().Add(patience)
	for tries, stale := 0, 0; ; tries++ {
		err := f()
		switch {
		case stale < mostStale && (errors.Is(err, driver.ErrBadConn) || sqlState(err) == outdatedStatement):
			stale++
		case isBusy(err) && time.Now().Before(deadline):
			if err := disk.Pause(ctx, tries); err != nil {
				return a.failure(err)
			}
		default:
			return err
		}
	}
}

// begin sends its own BEGIN, since database/sql can neither ask SQLite for a lock nor let a transaction outlive its context.
func (d *Database) begin(ctx context.Context, a action, p product, writes bool) (*session, error) {
	conn, err := d.db.Conn(ctx)
	if err != nil {
		return nil, a.failure(err)
	}
	s := &session{action: a, conn: conn, dialect: p.dialect()}
	if s.dialect == nil {
		return s, nil
	}
	s.open = true
	if err := s.exec(ctx, s.dialect.begin(writes)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// close rolls back what is not committed, and gives the connection back. It may be called again.
func (s *session) close() {
	if s.open {
		s.open = false
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_, err := s.conn.ExecContext(ctx, "ROLLBACK")
		if err != nil && !strings.Contains(err.Error(), "no transaction is active") { // SQLite may have ended it.
			s.discard()
		}
	}
	s.conn.Close()
}

// discard closes the connection itself, so that the pool never hands it out again.
func (s *session) discard() {
	_ = s.conn.Raw(func(any) error { return driver.ErrBadConn })
}

func (s *session) exec(ctx context.Context, statement string, args ...any) error {
	_, err := s.conn.ExecContext(ctx, statement, args...)
	return s.failure(err)
}

// change runs a statement, and returns how many rows it has changed.
func (s *session) change(ctx context.Context, statement string) (int64, error) {
	result, err := s.conn.ExecContext(ctx, statement)
	if err != nil {
		return 0, s.failure(err)
	}
	n, err := result.RowsAffected()
	return n, s.failure(err)
}

// scan reads the first row of a query. If there is none, the error wraps [sql.ErrNoRows].
func (s *session) scan(ctx context.Context, query string, args []any, targets ...any) error {
	return s.failure(s.conn.QueryRowContext(ctx, query, args...).Scan(targets...))
}

// exists reports whether a query gives any row.
func (s *session) exists(ctx context.Context, query string, args ...any) (found bool, err error) {
	err = s.scan(ctx, "SELECT EXISTS ("+query+")", args, &found)
	return found, err
}

// list returns the rows of a query. Targets gives the fields of one, for Scan.
func list[T any](ctx context.Context, s *session, targets func(*T) []any, query string, args ...any) (all []T, err error) {
	rows, err := s.conn.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, s.failure(err)
	}
	defer rows.Close()
	for rows.Next() {
		var row T
		if err := rows.Scan(targets(&row)...); err != nil {
			return nil, s.failure(err)
		}
		all = append(all, row)
	}
	return all, s.failure(rows.Err())
}

// texts returns the one column of a query.
func (s *session) texts(ctx context.Context, query string, args ...any) ([]string, error) {
	return list(ctx, s, func(text *string) []any { return []any{text} }, query, args...)
}
