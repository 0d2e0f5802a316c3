package sqldb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// sqliteTime has a fixed width, so that its texts sort as their instants do.
const sqliteTime = "2006-01-02T15:04:05.000000Z"

// statementValues is about the most values in one statement. Every build of SQLite allows 999.
const statementValues = 900

// valuesLoader sends rows in INSERT ... VALUES.
type valuesLoader struct {
	session *session
	staging *staging
	args    []any
	size    int
	// encoding is the database's, once a string has needed it.
	encoding string
}

func (sqlite) newLoader(s *session, st *staging) loader {
	return &valuesLoader{session: s, staging: st}
}

func (l *valuesLoader) width() int { return 2 + len(l.staging.columns) }

func (l *valuesLoader) add(ctx context.Context, ordinal int64, deleted bool, rows *vec.Batch, row int) error {
	l.args = append(l.args, ordinal, flag(deleted))
	for i, b := range l.staging.columns {
		v := rows.Cols[i]
		arg, exact := sqliteValue(b, v, row)
		if !exact {
			return b.changed(l.staging.Table, string(v.Format(nil, row)))
		}
		if text, ok := arg.(string); ok && !survivesUTF16(text) {
			if err := l.checkEncoding(ctx, b, text); err != nil {
				return err
			}
		}
		l.args = append(l.args, arg)
		l.size += sizeOf(arg)
	}
	if len(l.args)+l.width() <= statementValues && l.size < statementBytes {
		return nil
	}
	return l.flush(ctx)
}

// survivesUTF16 reports whether SQLite converts a text to that and back unchanged.
func survivesUTF16(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsAny(text, "\uFFFE\uFFFF")
}

func (l *valuesLoader) checkEncoding(ctx context.Context, b binding, text string) error {
	if l.encoding == "" {
		if err := l.session.scan(ctx, "PRAGMA encoding", nil, &l.encoding); err != nil {
			return err
		}
	}
	if l.encoding != "UTF-8" {
		return b.unfit(l.staging.Table, text, "a string that a database in UTF-16 cannot hold", "use one in UTF-8")
	}
	return nil
}

func (l *valuesLoader) flush(ctx context.Context) error {
	if len(l.args) == 0 {
		return nil
	}
	row := ",(?" + strings.Repeat(",?", l.width()-1) + ")"
	rows := strings.Repeat(row, len(l.args)/l.width())[1:]
	err := l.session.exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) VALUES %s", l.staging.sql(), l.staging.loadedColumns(), rows), l.args...)
	l.args, l.size = l.args[:0], 0
	return err
}

// sqliteValue returns what to bind for a value, and whether its column's affinity leaves that as it is.
func sqliteValue(b binding, v *vec.Vector, row int) (arg any, exact bool) {
	if v.IsNull(row) {
		return nil, true
	}
	switch b.typ.Kind() {
	case value.Bool, value.Int64:
		n := v.Scalar(row).Int
		return n, b.stagedType != realAffinity || fitsFloat(n)
	case value.Float64:
		x := v.Scalar(row).Float
		if math.IsNaN(x) { // As a float it would become NULL.
			return "NaN", true
		}
		return x, b.stagedType == noAffinity || x != 0 || !math.Signbit(x)
	case value.Timestamp:
		return time.UnixMicro(v.Scalar(row).Int).UTC().Format(sqliteTime), true
	}
	text := string(v.Format(nil, row))
	switch {
	case !storesNumbers(b):
		return text, true
	case b.typ.Kind() == value.Decimal:
		return decimalAsNumber(b, text)
	}
	return text, !looksLikeNumber(text)
}

// decimalAsNumber returns the integer or the float that is read back as a decimal, if there is one.
func decimalAsNumber(b binding, text string) (arg any, exact bool) {
	if n, err := strconv.ParseInt(whole(text), 10, 64); err == nil && b.stagedType == numericAffinity {
		return n, true
	}
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || b.stagedType == numericAffinity && x == math.Trunc(x) && math.Abs(x) <= 1<<63 { // It would become an integer.
		return nil, false
	}
	back, err := scalarOf(x, b.typ, plain)
	return x, err == nil && value.Format(back, b.typ) == text
}

// looksLikeNumber reports whether SQLite may take a text for one.
func looksLikeNumber(text string) bool {
	text, _, _ = strings.Cut(text, "\x00")
	text = strings.TrimSpace(text)
	if strings.Trim(text, "+-.0123456789eE") != "" {
		return false
	}
	_, err := strconv.ParseFloat(text, 64)
	return !errors.Is(err, strconv.ErrSyntax)
}
