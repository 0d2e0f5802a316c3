package sqldb

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

// action is what an error is about, such as `reading "orders"`.
type action string

func reading(name string) action { return action(fmt.Sprintf("reading %q", name)) }
func writing(name string) action { return action(fmt.Sprintf("writing %q", name)) }

// refuse returns an error that another attempt cannot mend.
func (a action) refuse(format string, args ...any) error {
	return execute.Permanent(fmt.Errorf("%s: %w", a, fmt.Errorf(format, args...)))
}

// failure words a driver's error, whose own text may quote an address, SQL or data. It is nil for nil.
func (a action) failure(err error) error {
	if err == nil {
		return nil
	}
	var code, meaning string
	var mendable bool
	if state := sqlState(err); state != "" {
		code = "SQLSTATE " + state
		meaning, mendable = explainState(state)
	} else if number := sqliteCode(err); number != 0 {
		code = fmt.Sprint("SQLite code ", number)
		meaning, mendable = explainSQLiteCode(number)
	} else if errors.Is(err, driver.ErrBadConn) {
		return fmt.Errorf("%s: %w", a, redact.As("the connection was lost", err))
	} else {
		return fmt.Errorf("%s: %w", a, redact.Error(err))
	}
	err = fmt.Errorf("%s: %w", a, redact.As(fmt.Sprintf("%s (%s)", meaning, code), err))
	if !mendable {
		return execute.Permanent(err)
	}
	return err
}

// sqlState returns the standard code of an error, or "". PostgreSQL's drivers have a method for it, and MySQL's a field.
func sqlState(err error) string {
	for ; err != nil; err = errors.Unwrap(err) {
		if coded, ok := errors.AsType[stateError](err); ok && len(coded.SQLState()) == 5 {
			return coded.SQLState()
		}
		v := reflect.Indirect(reflect.ValueOf(err))
		if v.Kind() != reflect.Struct {
			continue
		}
		if f, ok := v.Type().FieldByName("SQLState"); ok && len(f.Index) == 1 {
			if state, _ := v.Field(f.Index[0]).Interface().([5]byte); state[0] != 0 {
				return string(state[:])
			}
		}
	}
	return ""
}

type stateError interface {
	error
	SQLState() string
}

type sqliteError interface {
	error
	Code() int
}

// sqliteCode returns SQLite's extended result code, or 0.
func sqliteCode(err error) int {
	if coded, ok := errors.AsType[sqliteError](err); ok && strings.Contains(fmt.Sprintf("%T", coded), "sqlite") {
		return coded.Code()
	}
	return 0
}

const (
	breaksUnique     = "two rows would break a unique constraint of the table; remove the duplicates, or upsert by its columns"
	breaksForeignKey = "the rows would break a foreign key; write the table that is referred to in an earlier job"
	breaksNotNull    = "a column that is NOT NULL would be NULL; give it a value in the output, or a default in the table"
	breaksConstraint = "a row would break a constraint or a trigger of the table; change the one or the other"
	wrongQuery       = "the query is wrong, or names what is missing or forbidden"
)

func explainState(state string) (meaning string, mendable bool) {
	switch state {
	case "23502":
		return breaksNotNull, false
	case "23503":
		return breaksForeignKey, false
	case "23505":
		return breaksUnique, false
	case "42501":
		return "the role lacks a privilege, on the table, its schema or " + recordsTable + " there; grant it", false
	}
	switch state[:2] {
	case "08", "57":
		return "the connection was lost, or the query stopped", true
	case "22":
		return "a value or a parameter is not valid", false
	case "23":
		return breaksConstraint, false
	case "28":
		return "the credentials were refused", false
	case "42", "3F":
		return wrongQuery, false
	case "P0":
		return "a function or a trigger has raised an error", true
	case "53":
		return "the server has run out of disk, memory or connections", true
	}
	return "the query failed", true
}

func explainSQLiteCode(code int) (meaning string, mendable bool) {
	switch code {
	case 787:
		return breaksForeignKey, false
	case 1299:
		return breaksNotNull, false
	case 1555, 2067:
		return breaksUnique, false
	}
	switch code & 0xff {
	case 1:
		return wrongQuery, false
	case 5, 6:
		return "another connection keeps the database locked; end its transaction, or use the journal mode WAL", true
	case 8, 14:
		return "the database's file cannot be opened or written; check its path and permissions", true
	case 13:
		return "the disk is full", true
	case 18:
		return "a row is too large for SQLite", false
	case 19, 20:
		return breaksConstraint, false
	}
	return "the query failed", true
}

// isBusy reports whether SQLite has refused a lock. Its drivers have only its message in common.
func isBusy(err error) bool {
	for ; err != nil; err = errors.Unwrap(err) {
		if errors.Unwrap(err) == nil && strings.HasPrefix(err.Error(), "database is locked") {
			return true
		}
	}
	return false
}
