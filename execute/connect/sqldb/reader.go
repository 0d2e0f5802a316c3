package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
)

type input struct {
	db *sql.DB
	call
	req     connect.ReadRequest
	isTable bool
}

func (*input) Partitions(context.Context) (connect.Listing, error) {
	return connect.Listing{Names: []string{"0"}}, nil
}

func (in *input) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	if partition != "0" || position != nil {
		return nil, execute.Permanent(fmt.Errorf("%q is one partition, and can be read only from its start", in.name))
	}
	for _, query := range in.narrowQueries(ctx) {
		narrow := *in
		narrow.SQL, narrow.req.Schema = query, in.req.Columns
		if r, err := narrow.start(ctx); err == nil {
			return r, nil
		}
	}
	return in.start(ctx)
}

// narrowQueries returns statements that fetch only the needed columns of a table, one for each way in which databases quote
// a name. As they qualify it, the wrong way is an error and never a string. There is none unless the table has all the declared columns.
func (in *input) narrowQueries(ctx context.Context) (queries []string) {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_- ", r)
	}
	if !in.isTable || slices.ContainsFunc(in.req.Columns, func(c graph.Column) bool { return strings.ContainsFunc(c.Name, odd) }) {
		return nil
	}
	probe := *in
	probe.SQL += " WHERE 1 = 0"
	r, err := probe.start(ctx)
	if err != nil {
		return nil
	}
	r.Close()
	for _, quote := range []string{`"`, "`"} {
		var list []string
		for _, c := range in.req.Columns {
			list = append(list, "t."+quote+c.Name+quote)
		}
		queries = append(queries, "SELECT "+cmp.Or(strings.Join(list, ", "), "1")+" FROM "+in.name+" t")
	}
	return queries
}

// start runs the input's statement.
func (in *input) start(ctx context.Context) (connect.Reader, error) {
	r := &reader{input: in}
	// The query outlives this call, so it has a context of its own.
	own, cancel := context.WithCancel(context.WithoutCancel(ctx))
	r.cancel = cancel
	defer context.AfterFunc(ctx, cancel)()
	var err error
	if r.rows, err = in.db.QueryContext(own, in.SQL, in.args...); err != nil {
		cancel()
		return nil, in.failure(err)
	}
	if err := r.match(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (*input) Close() error { return nil }

// reader fetches rows as the driver gives them, and leaves converting them to its splits.
type reader struct {
	*input
	rows   *sql.Rows
	cancel context.CancelFunc

	fields  []field // one for each declared column
	targets []any   // for Scan, one for each column of the result
	count   int64
}

// field is where a declared column is, in the result and in a batch.
type field struct {
	from, to int  // to is -1 if the job does not need it
	isDate   bool // in the database
}

// unwanted is a target for Scan that keeps nothing.
type unwanted struct{}

func (unwanted) Scan(any) error { return nil }

// match finds the declared columns in the result.
func (r *reader) match() error {
	types, err := r.rows.ColumnTypes()
	if err != nil {
		return r.failure(err)
	}
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.Name()
		r.targets = append(r.targets, unwanted{})
	}
	for _, c := range r.req.Schema {
		i := slices.Index(names, c.Name)
		if i < 0 {
			return execute.Permanent(&connect.RowError{
				Place: fmt.Sprintf("%q", r.name), Column: c.Name,
				Cause: "there is no such column, only", Value: strings.Join(names, ", "),
			})
		} else if slices.Contains(names[i+1:], c.Name) {
			return execute.Permanent(fmt.Errorf("%q has two columns named %q: the host's query must rename one", r.name, c.Name))
		}
		r.fields = append(r.fields, field{i, r.req.Columns.Index(c.Name), strings.EqualFold(types[i].DatabaseTypeName(), "date")})
	}
	return nil
}

// splitBytes ends a split early if its rows are large.
const splitBytes = 4 << 20

func (r *reader) Next(ctx context.Context) (connect.Split, error) {
	defer context.AfterFunc(ctx, r.cancel)()
	s := &split{reader: r, first: r.count + 1}
	for size := 0; len(s.values) < max(r.req.BatchRows, 1) && size < splitBytes && r.rows.Next(); r.count++ {
		row := make([]any, len(r.fields))
		for c, f := range r.fields {
			r.targets[f.from] = &row[c]
		}
		if err := r.rows.Scan(r.targets...); err != nil {
			return nil, r.failure(err)
		}
		for _, v := range row {
			size += sizeOf(v)
		}
		s.values = append(s.values, row)
	}
	if err := r.rows.Err(); err != nil {
		return nil, r.failure(err)
	} else if len(s.values) == 0 {
		return nil, io.EOF
	}
	return s, nil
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
	_ = r.rows.Close() // Next has reported whatever bears on the rows.
	return nil
}
