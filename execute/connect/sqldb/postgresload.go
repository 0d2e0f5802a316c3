package sqldb

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// statementBytes is about the most data that one statement sends.
const statementBytes = 1 << 20

// arrayLoader binds each column as the text of one array, which any driver can send.
type arrayLoader struct {
	session   *session
	staging   *staging
	statement string
	arrays    [][]byte // each element follows a comma
}

func (postgres) newLoader(s *session, st *staging) loader {
	types := append([]string{"bigint", "integer"}, mapped(st.columns, func(b binding) string { return b.stagedType })...)
	var items []string
	for i, t := range types {
		items = append(items, fmt.Sprintf("unnest($%d::text::%s[])", i+1, t))
	}
	statement := fmt.Sprintf("INSERT INTO %s (%s) SELECT %s", st.sql(), st.loadedColumns(), strings.Join(items, ", "))
	return &arrayLoader{session: s, staging: st, statement: statement, arrays: make([][]byte, len(types))}
}

func (l *arrayLoader) add(ctx context.Context, ordinal int64, deleted bool, rows *vec.Batch, row int) error {
	l.arrays[0] = strconv.AppendInt(append(l.arrays[0], ','), ordinal, 10)
	l.arrays[1] = strconv.AppendInt(append(l.arrays[1], ','), flag(deleted), 10)
	size := len(l.arrays[0])
	for i, b := range l.staging.columns {
		array := append(l.arrays[2+i], ',')
		switch v := rows.Cols[i]; {
		case v.IsNull(row):
			array = append(array, "NULL"...)
		case b.typ.Kind() != value.String:
			array = v.Format(array, row)
		case !utf8.Valid(v.Text(row)) || bytes.IndexByte(v.Text(row), 0) >= 0:
			const cause = "a string that has a NUL or is not UTF-8, which PostgreSQL cannot hold"
			return b.unfit(l.staging.Table, string(v.Text(row)), cause, "replace those bytes in the pipeline")
		default:
			array = appendElement(array, v.Text(row))
		}
		l.arrays[2+i] = array
		size += len(array)
	}
	if size < statementBytes {
		return nil
	}
	return l.flush(ctx)
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func appendElement(array, text []byte) []byte {
	array = append(array, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			array = append(array, '\\')
		}
		array = append(array, c)
	}
	return append(array, '"')
}

func (l *arrayLoader) flush(ctx context.Context) error {
	if len(l.arrays[0]) == 0 {
		return nil
	}
	args := make([]any, len(l.arrays))
	for i, array := range l.arrays {
		args[i] = "{" + string(array[1:]) + "}"
		l.arrays[i] = array[:0]
	}
	return l.session.exec(ctx, l.statement, args...)
}
