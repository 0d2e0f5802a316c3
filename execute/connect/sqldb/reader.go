package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
)

// reader fetches rows as the driver gives them, and leaves converting them to its splits.
type reader struct {
	*input
	product product
	history connect.History
	// mayLackColumns means that the table is an output which is about to gain some columns. They are NULL until then.
	mayLackColumns bool

	session   *session
	statement *sql.Stmt // or nil
	rows      *sql.Rows
	cancel    context.CancelFunc

	fields  []field // one for each declared column
	targets []any   // for Scan, one for each column of the result
	count   int64
}

// field is where a declared column is, in the result and in a batch.
type field struct {
	from     int // -1 if it is NULL throughout
	to       int // -1 if the job does not need it
	encoding encoding
}

// unwanted is a target for Scan that keeps nothing.
type unwanted struct{}

func (unwanted) Scan(any) error { return nil }

// query sends the statement. That outlives the call, so it has a context of its own.
func (r *reader) query(ctx context.Context) (err error) {
	own, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r.cancel = cancel
	defer context.AfterFunc(ctx, cancel)()
	if r.product == mysqlProduct {
		// Unless a statement is prepared, the server rounds each FLOAT to six digits. Some kinds of statement cannot be.
		r.statement, _ = r.session.conn.PrepareContext(own, r.SQL)
	}
	if r.statement != nil {
		r.rows, err = r.statement.QueryContext(own, r.args...)
	} else {
		r.rows, err = r.session.conn.QueryContext(own, r.SQL, r.args...)
	}
	if err != nil {
		cancel()
		r.closeStatement()
	}
	return r.action().failure(err)
}

// match finds the declared columns in the result.
func (r *reader) match() error {
	types, err := r.rows.ColumnTypes()
	if err != nil {
		return r.action().failure(err)
	}
	fold := func(name string) string { return name }
	if r.req.Stored && r.session.dialect != nil { // as the output found them
		fold = r.session.dialect.fold
	}
	var names, folded []string
	for _, t := range types {
		names = append(names, t.Name())
		folded = append(folded, fold(t.Name()))
		r.targets = append(r.targets, unwanted{})
	}
	for _, c := range r.req.Schema {
		f := field{from: slices.Index(folded, fold(c.Name)), to: r.req.Columns.Index(c.Name)}
		switch {
		case f.from < 0 && r.mayLackColumns && r.history.Schema.Index(c.Name) < 0:
		case f.from < 0:
			return execute.Permanent(&connect.RowError{
				Place: fmt.Sprintf("%q", r.name), Column: c.Name,
				Cause: "there is no such column, only", Value: strings.Join(names, ", "),
			})
		case slices.Contains(names[f.from+1:], c.Name):
			return execute.Permanent(fmt.Errorf("%q has two columns named %q: the host's query must rename one", r.name, c.Name))
		default:
			f.encoding = encodingOf(r.product, types[f.from].DatabaseTypeName())
		}
		r.fields = append(r.fields, f)
	}
	return nil
}

// splitBytes ends a split early if its rows are large.
const splitBytes = 4 << 20

func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	if r.rows == nil {
		return nil, io.EOF
	}
	defer context.AfterFunc(ctx, r.cancel)()
	s := &split{reader: r, first: r.count + 1}
	more := true
	for size := 0; len(s.values) < max(r.req.BatchRows, 1) && size < splitBytes; r.count++ {
		more = r.rows.Next()
		if !more {
			break
		}
		row, err := r.scan()
		if err != nil {
			return nil, err
		}
		for _, v := range row {
			size += sizeOf(v)
		}
		s.values = append(s.values, row)
	}
	if err := r.rows.Err(); err != nil {
		return nil, r.action().failure(err)
	}
	if !more { // An output may be waiting for the connection.
		r.release()
	}
	if len(s.values) == 0 {
		return nil, io.EOF
	}
	return s, nil
}

func (r *reader) scan() ([]any, error) {
	row := make([]any, len(r.fields))
	for c, f := range r.fields {
		if f.from >= 0 {
			r.targets[f.from] = &row[c]
		}
	}
	return row, r.action().failure(r.rows.Scan(r.targets...))
}

func sizeOf(v any) int {
	const boxed = 32
	switch v := v.(type) {
	case string:
		return boxed + len(v)
	case []byte:
		return boxed + len(v)
	}
	return boxed
}

// Position is nil, since a query's rows need not come in the same order twice.
func (*reader) Position() []byte { return nil }

// Close cancels first, since some drivers would otherwise fetch all that is left.
func (r *reader) Close() error {
	r.cancel()
	r.release()
	return nil
}

// release gives the connection back. It may be called again.
func (r *reader) release() {
	if r.rows == nil {
		return
	}
	_ = r.rows.Close() // Next has reported whatever bears on the rows.
	r.rows = nil
	r.closeStatement()
	r.session.close()
	r.cancel()
}

func (r *reader) closeStatement() {
	if r.statement != nil {
		r.statement.Close()
		r.statement = nil
	}
}
