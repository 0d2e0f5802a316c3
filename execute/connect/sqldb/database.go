// Package sqldb reads tables and queries through any database/sql driver, as
// batch inputs or as the static tables of a stream.
//
// Register a [Database] with the runner under a name such as "sql://shop". The URI
// "sql://shop/orders" then means what the host offers as "orders". The SQL is
// the host's: a pipeline only picks a name, gives values for parameters, and chooses among a table's columns.
//
// docs/connectors.md says how values are converted.
package sqldb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// Config says what pipelines may read.
type Config struct {
	// Tables are offered whole, under their own names: "orders", "sales.orders". For a
	// name that needs quotes, or to give a label or a version, use a query.
	Tables []string
	// Queries are offered under their keys.
	Queries map[string]Query
}

// Query is some rows that the host offers.
type Query struct {
	SQL string
	// Params names the input's options whose values are bound, as strings, to SQL's
	// placeholders, in order. An input must give them all.
	Params []string
	// Label is that of the rows. A pipeline that declares less is refused.
	Label markings.Label
	// Version, unless empty, is a query with the same placeholders and one row of one
	// column, which changes whenever the rows do. It lets an unchanged job be skipped.
	Version string
}

// Database is a [connect.Source]. It is safe for concurrent use.
type Database struct {
	db      *sql.DB
	queries map[string]Query
	tables  []string
}

var (
	_ connect.Source      = (*Database)(nil)
	_ connect.ReadChecker = (*Database)(nil)
	_ connect.Versioner   = (*Database)(nil)
)

// New checks the configuration. It does not connect, and the host still closes db.
// Each input that is being read takes one of db's connections.
func New(db *sql.DB, config Config) (*Database, error) {
	if db == nil {
		return nil, errors.New("sqldb: the database is nil")
	}
	d := &Database{db: db, queries: map[string]Query{}, tables: slices.Clone(config.Tables)}
	for _, name := range slices.Sorted(maps.Keys(config.Queries)) {
		q := config.Queries[name]
		if name == "" || q.SQL == "" {
			return nil, fmt.Errorf("sqldb: the query %q needs a name and SQL", name)
		}
		q.Params = slices.Clone(q.Params)
		d.queries[name] = q
	}
	plain := regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`)
	for _, name := range config.Tables {
		if !plain.MatchString(name) {
			return nil, fmt.Errorf("sqldb: the name of the table %q would need quotes: offer it as a query", name)
		} else if _, taken := d.queries[name]; taken {
			return nil, fmt.Errorf("sqldb: %q is offered twice", name)
		}
		d.queries[name] = Query{SQL: "SELECT * FROM " + name}
	}
	return d, nil
}

// call is a query that a request has picked.
type call struct {
	Query
	name string
	args []any
}

// Claims implements execute.Claimer: a dataset may have wide decimals.
func (*Database) Claims(feature string) bool { return feature == logic.WideFeature }

func (d *Database) pick(req connect.ReadRequest) (call, error) {
	_, rest, _ := strings.Cut(req.URI, "://")
	_, name, _ := strings.Cut(rest, "/")
	q, ok := d.queries[name]
	if !ok {
		fix := suggest.Fix(name, "tables and queries", slices.Sorted(maps.Keys(d.queries)))
		return call{}, fmt.Errorf("the host offers no table or query %q; %s", name, fix)
	}
	c, in := call{Query: q, name: name}, option.NewParser(req.Options)
	for _, param := range q.Params {
		text, given := in.Text(param)
		if !given {
			in.Refuse(param, "given, since the query needs it")
		}
		c.args = append(c.args, text)
	}
	return c, in.Err(fmt.Sprintf("reading %q", name))
}

// CheckRead implements [connect.ReadChecker].
func (d *Database) CheckRead(req connect.ReadRequest) error {
	c, err := d.pick(req)
	switch {
	case err != nil:
		return err
	case req.Stream:
		return fmt.Errorf("%q cannot be followed as a stream: make the input static, or copy it to a topic with a batch job", c.name)
	case req.Partitions > 1:
		return fmt.Errorf("%q is one partition, but %d are declared: remove the count under sources", c.name, req.Partitions)
	case !req.Label.Covers(c.Label):
		return fmt.Errorf("%q carries a label that the pipeline does not declare: add %s to the input's", c.name, c.Label.Beyond(req.Label))
	}
	return nil
}

// Open implements [connect.Source]. The query runs when its one partition is first read.
func (d *Database) Open(_ context.Context, req connect.ReadRequest) (connect.Input, error) {
	if err := d.CheckRead(req); err != nil {
		return nil, execute.Permanent(err)
	}
	c, err := d.pick(req)
	return &input{db: d.db, call: c, req: req, isTable: slices.Contains(d.tables, c.name)}, err
}

// Version implements [connect.Versioner].
func (d *Database) Version(ctx context.Context, req connect.ReadRequest) (string, error) {
	c, err := d.pick(req)
	if err != nil || c.Version == "" {
		return "", execute.Permanent(err)
	}
	var version sql.NullString
	if err := d.db.QueryRowContext(ctx, c.Version, c.args...).Scan(&version); err != nil {
		return "", c.failure(err)
	} else if !version.Valid {
		return "", nil
	}
	// The text is stored, and the version may be data.
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.SQL, c.Label, version.String))), nil
}

// failure words a driver's error, whose own text may quote an address, SQL or data.
func (c call) failure(err error) error {
	type coded interface {
		error
		SQLState() string
	}
	server, ok := errors.AsType[coded](err)
	if !ok || len(server.SQLState()) != 5 {
		return fmt.Errorf("reading %q: %w", c.name, redact.Error(err))
	}
	state := server.SQLState()
	meaning, mendable := "the query failed", true
	switch state[:2] {
	case "08", "57":
		meaning = "the connection was lost, or the query stopped"
	case "22":
		meaning, mendable = "a value or a parameter is not valid", false
	case "28":
		meaning, mendable = "the credentials were refused", false
	case "42":
		meaning, mendable = "the query is wrong, or names what is missing or forbidden", false
	}
	err = fmt.Errorf("reading %q: %w", c.name, redact.As(fmt.Sprintf("%s (SQLSTATE %s)", meaning, state), err))
	if !mendable {
		return execute.Permanent(err)
	}
	return err
}
