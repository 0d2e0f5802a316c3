package sqldb_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/harness"
	"github.com/pipeplan/pipeplan/execute/connect/memory"
	"github.com/pipeplan/pipeplan/execute/connect/sqldb"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/plan"
)

// canned is a driver that answers every query with one column, n, and then an error.
type canned struct {
	values []driver.Value
	end    error
}

func (c canned) Connect(context.Context) (driver.Conn, error) { return &c, nil }
func (canned) Driver() driver.Driver                          { return nil }
func (*canned) Prepare(string) (driver.Stmt, error)           { return nil, errors.ErrUnsupported }
func (*canned) Begin() (driver.Tx, error)                     { return nil, errors.ErrUnsupported }
func (*canned) Close() error                                  { return nil }
func (*canned) Columns() []string                             { return []string{"n"} }

func (c *canned) QueryContext(context.Context, string, []driver.NamedValue) (driver.Rows, error) {
	return new(*c), nil
}

func (c *canned) Next(row []driver.Value) error {
	if len(c.values) == 0 {
		return c.end
	}
	row[0], c.values = c.values[0], c.values[1:]
	return nil
}

func Example() {
	db := sql.OpenDB(canned{[]driver.Value{int64(20), int64(22)}, io.EOF}) // stands in for sql.Open
	defer db.Close()
	shop, err := sqldb.New(db, sqldb.Config{Tables: []string{"orders"}})
	if err != nil {
		log.Fatal(err)
	}
	spec, err := plan.ParseDocument([]byte(`{"version": 1, "nodes": [
		{"id": "orders", "op": "input", "uri": "sql://shop/orders", "schema": [{"name": "n", "type": "int64"}]},
		{"id": "sum", "op": "aggregate", "from": ["orders"], "columns": ["sum(n) AS Total"]},
		{"id": "total", "op": "output", "from": ["sum"], "uri": "memory://total"}]}`))
	if err != nil {
		log.Fatal(err)
	}
	p, err := plan.Compile(spec)
	if err != nil {
		log.Fatal(err)
	}
	var store memory.Store
	runner := local.New(local.Config{
		Sources: map[string]connect.Source{"sql://shop": shop},
		Sinks:   map[string]connect.Sink{"memory": &store},
	})
	if _, err := execute.Build(context.Background(), p, runner, execute.Options{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println(memory.Get[struct{ Total int64 }](&store, "total"))
	// Output: [{42}] <nil>
}

func TestOtherDriversValues(t *testing.T) {
	db := sql.OpenDB(canned{[]driver.Value{[]byte("1"), "2.00", float64(1 << 62), uint64(4)}, io.EOF})
	defer db.Close()
	harness.Holds(t, offer(t, db, sqldb.Config{Tables: []string{"t"}}), connect.ReadRequest{URI: "sql://db/t"}, []int64{1, 2, 1 << 62, 4})
}

func TestErrorThatWrapsEOFIsNotTheEnd(t *testing.T) {
	db := sql.OpenDB(canned{[]driver.Value{int64(1)}, fmt.Errorf("reading from 10.0.0.7: %w", io.EOF)})
	defer db.Close()
	_, err := harness.Read(offer(t, db, sqldb.Config{Tables: []string{"t"}}), connect.ReadRequest{URI: "sql://db/t"})
	harness.Equal(t, fmt.Sprint(err), `reading "t": the connection was lost`)
}

func TestOnlyWhatTheHostOffers(t *testing.T) {
	db := sql.OpenDB(canned{end: io.EOF})
	defer db.Close()
	d := offer(t, db, sqldb.Config{Tables: []string{"orders"}, Queries: map[string]sqldb.Query{
		"since":  {SQL: "SELECT", Params: []string{"day"}},
		"people": {SQL: "SELECT", Label: harness.Label("pii")},
	}})
	for says, req := range map[string]connect.ReadRequest{
		`no table or query "secrets"`:              {URI: "sql://db/secrets"},
		`no table or query "orders; DROP TABLE x"`: {URI: "sql://db/orders; DROP TABLE x"},
		`"where" is not an option`:                 {URI: "sql://db/orders", Options: map[string]string{"where": "true"}},
		"the query needs it":                       {URI: "sql://db/since"},
		"pii":                                      {URI: "sql://db/people", Label: harness.Label("other")},
		"make the input static":                    {URI: "sql://db/orders", Stream: true},
		"is one partition":                         {URI: "sql://db/orders", Partitions: 2},
	} {
		harness.Refused(t, d.CheckRead(req), says)
		_, err := harness.Open(d, req)
		harness.Refused(t, err, says)
	}
	harness.Holds(t, d, connect.ReadRequest{URI: "sql://db/people", Label: harness.Label("pii")}, nil)

	_, err := sqldb.New(db, sqldb.Config{Tables: []string{"orders --"}})
	harness.Refused(t, err, "would need quotes")
}

// logged is a driver that notes each statement, and refuses those that have a mark.
type logged struct {
	canned
	refused    string
	statements *[]string
}

func (l logged) Connect(context.Context) (driver.Conn, error) { return &l, nil }

func (l *logged) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if !strings.Contains(query, "version") { // as those do that ask which database this is
		*l.statements = append(*l.statements, query)
	}
	if strings.Contains(query, l.refused) {
		return nil, errors.New("syntax error")
	}
	return l.canned.QueryContext(ctx, query, args)
}

func TestATableGivesOnlyTheNeededColumns(t *testing.T) {
	const probe, standard, ticked = "SELECT * FROM orders WHERE 1 = 0", `SELECT t."n" FROM orders t`, "SELECT t.`n` FROM orders t"
	for refused, want := range map[string][]string{
		"`":     {probe, standard},
		`"`:     {probe, standard, ticked},
		"t.":    {probe, standard, ticked, "SELECT * FROM orders"},
		"WHERE": {probe, "SELECT * FROM orders"},
	} {
		var got []string
		db := sql.OpenDB(logged{canned: canned{[]driver.Value{int64(7)}, io.EOF}, refused: refused, statements: &got})
		harness.Holds(t, offer(t, db, sqldb.Config{Tables: []string{"orders"}}), connect.ReadRequest{URI: "sql://db/orders"}, []int64{7})
		harness.Equal(t, got, want)
		db.Close()
	}
}
