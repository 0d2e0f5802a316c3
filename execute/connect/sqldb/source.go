package sqldb

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// call is a query that a request has picked.
type call struct {
	Query
	name    string
	args    []any
	isTable bool
}

func (c call) action() action { return reading(c.name) }

func (d *Database) pick(req connect.ReadRequest) (call, error) {
	name := nameIn(req.URI)
	q, offered := d.queries[name]
	c := call{Query: q, name: name, isTable: slices.Contains(d.tables, name)}
	switch writable := slices.Contains(d.writable, name); {
	case writable && req.Stored:
		c.Query, c.isTable = wholeTable(name), true
	case writable && !offered:
		return call{}, fmt.Errorf("the host lets outputs write %q, but does not offer it to inputs: it must be among the Tables too", name)
	case !offered:
		fix := suggest.Fix(name, "tables and queries", slices.Sorted(maps.Keys(d.queries)))
		return call{}, fmt.Errorf("the host offers no table or query %q; %s", name, fix)
	}
	in := option.NewParser(req.Options)
	for _, param := range q.Params {
		text, given := in.Text(param)
		if !given {
			in.Refuse(param, "given, since the query needs it")
		}
		c.args = append(c.args, text)
	}
	return c, in.Err(string(c.action()))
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

// Open implements [connect.Source]. The query runs when its one partition is first read,
// and a table's label is then checked again.
func (d *Database) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	if err := d.CheckRead(req); err != nil {
		return nil, execute.Permanent(err)
	}
	c, err := d.pick(req)
	if err != nil {
		return nil, err
	}
	in := &input{database: d, call: c, req: req}
	if !c.isTable {
		return in, nil
	}
	h, _, err := d.History(ctx, req.URI)
	if err != nil {
		return nil, err
	}
	if err := in.admit(h); err != nil {
		return nil, err
	}
	return in, nil
}

// Version implements [connect.Versioner].
func (d *Database) Version(ctx context.Context, req connect.ReadRequest) (string, error) {
	c, err := d.pick(req)
	if err != nil || c.Version == "" {
		return "", execute.Permanent(err)
	}
	var version sql.NullString
	if err := d.db.QueryRowContext(ctx, c.Version, c.args...).Scan(&version); err != nil {
		return "", c.action().failure(err)
	} else if !version.Valid {
		return "", nil
	}
	// The text is stored, and the version may be data.
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", c.SQL, c.Label, version.String))), nil
}

// History implements [connect.Historian]. A table that is missing is not found, nor is an empty one that no output has written.
func (d *Database) History(ctx context.Context, uri string) (h connect.History, found bool, err error) {
	c, err := d.pick(connect.ReadRequest{URI: uri, Stored: true})
	switch {
	case c.name == "":
		return h, false, execute.Permanent(err)
	case !c.isTable: // The error can only be that of a missing parameter.
		return connect.History{Label: c.Label, Unrecorded: true}, true, nil
	}
	p, err := d.identify(ctx, c.action())
	if err != nil {
		return h, false, err
	}
	if p.dialect() == nil {
		return connect.History{Unrecorded: true}, true, nil
	}
	err = d.read(ctx, c.action(), p, func(s *session) error {
		defer s.close()
		t, r, err := lookUp(ctx, s, c.name)
		if err != nil {
			return err
		}
		h, found, err = r.historyOf(ctx, s, t)
		return err
	})
	return h, found, err
}
