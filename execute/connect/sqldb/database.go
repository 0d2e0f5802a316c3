package sqldb

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/internal/ground/operator"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/markings"
)

// Config says what pipelines may read and write.
type Config struct {
	// Tables are offered whole, under their own names: "orders", "sales.orders". For a
	// name that needs quotes, or to give a label or a version, use a query.
	Tables []string
	// Queries are offered under their keys.
	Queries map[string]Query
	// Writable are the tables that outputs may create, replace and add to, named as Tables are. The later
	// jobs of an output's pipeline read all the rows of its table. An input can only if it is among Tables too.
	Writable []string
}

// Query is some rows that the host offers.
type Query struct {
	SQL string
	// Params names the input's options whose values are bound, as strings, to SQL's
	// placeholders, in order. An input must give them all.
	Params []string
	// Label is that of the rows. A pipeline that declares less is refused. It must
	// cover the stored labels of the tables that SQL reads, which are not looked up.
	Label markings.Label
	// Version, unless empty, is a query with the same placeholders and one row of one
	// column, which changes whenever the rows do. It lets an unchanged job be skipped.
	Version string
}

// Database is a [connect.Source] and a [connect.Sink]. It is safe for concurrent use.
type Database struct {
	db       *sql.DB
	queries  map[string]Query // with one for each of tables
	tables   []string
	writable []string

	product atomic.Int32 // once it is known
	// writing has an element during a transaction that writes to SQLite, which allows only one.
	writing chan struct{}
	locks   locks
}

var (
	_ connect.Source       = (*Database)(nil)
	_ connect.ReadChecker  = (*Database)(nil)
	_ connect.Versioner    = (*Database)(nil)
	_ connect.Sink         = (*Database)(nil)
	_ connect.WriteChecker = (*Database)(nil)
	_ connect.Historian    = (*Database)(nil)
)

// New checks the configuration. It does not connect, and the host still closes db.
// Each input that is being read takes one of db's connections, and so does an output while it prepares or commits.
func New(db *sql.DB, config Config) (*Database, error) {
	if db == nil {
		return nil, errors.New("sqldb: the database is nil")
	}
	d := &Database{
		db: db, queries: map[string]Query{}, tables: slices.Clone(config.Tables), writable: slices.Clone(config.Writable),
		writing: make(chan struct{}, 1),
	}
	for _, name := range slices.Sorted(maps.Keys(config.Queries)) {
		q := config.Queries[name]
		if name == "" || q.SQL == "" {
			return nil, fmt.Errorf("sqldb: the query %q needs a name and SQL", name)
		}
		if mentionsOwnTable(q.SQL) {
			return nil, fmt.Errorf("sqldb: the query %q reads a table that pipeplan keeps for itself: leave it out", name)
		}
		q.Params = slices.Clone(q.Params)
		d.queries[name] = q
	}
	for _, name := range config.Writable {
		if err := checkWritable(name, config); err != nil {
			return nil, err
		}
	}
	for _, name := range config.Tables {
		_, taken := d.queries[name]
		switch {
		case !isPlain(name):
			return nil, fmt.Errorf("sqldb: the name of the table %q would need quotes: offer it as a query", name)
		case mentionsOwnTable(name):
			return nil, fmt.Errorf("sqldb: %q is a table that pipeplan keeps for itself: leave it out", name)
		case taken:
			return nil, fmt.Errorf("sqldb: %q is offered twice", name)
		}
		d.queries[name] = wholeTable(name)
	}
	return d, nil
}

func checkWritable(name string, config Config) error {
	parts := strings.Split(name, ".")
	isLong := func(part string) bool { return len(part) > postgresNameBytes }
	_, isQuery := config.Queries[name]
	switch {
	case !isPlain(name) || len(parts) > 2 || slices.ContainsFunc(parts, isLong):
		const cause = "sqldb: %q cannot be written: name it as table or schema.table, each of at most %d letters, digits and underscores"
		return fmt.Errorf(cause, name, postgresNameBytes)
	case mentionsOwnTable(name):
		return fmt.Errorf("sqldb: %q is a table that pipeplan keeps for itself: leave it out", name)
	case isQuery:
		return fmt.Errorf("sqldb: %q is both a query and a writable table: rename the query", name)
	}
	return nil
}

// isPlain reports whether a table's name can stand in SQL without quotes.
func isPlain(name string) bool {
	return regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$`).MatchString(name)
}

func wholeTable(name string) Query { return Query{SQL: "SELECT * FROM " + name} }

// Claims implements execute.Claimer: a dataset may have wide decimals, and be upserted. It is not built
// by parts, since nothing tells whether another program has changed a table since the last build.
func (*Database) Claims(feature string) bool {
	return feature == logic.WideFeature || feature == operator.UpsertFeature
}

// nameIn returns the table or query that a URI names.
func nameIn(uri string) string {
	_, rest, _ := strings.Cut(uri, "://")
	_, name, _ := strings.Cut(rest, "/")
	return name
}
