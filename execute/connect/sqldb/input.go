package sqldb

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/graph"
)

type input struct {
	database *Database
	call
	req connect.ReadRequest
}

func (*input) Partitions(context.Context) (connect.Listing, error) {
	return connect.Listing{Names: []string{"0"}}, nil
}

func (*input) Close() error { return nil }

func (in *input) admit(h connect.History) error {
	return execute.Permanent(dataset.Admit(in.name, h.Label, in.req.Label))
}

func (in *input) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	if partition != "0" || position != nil {
		return nil, execute.Permanent(fmt.Errorf("%q is one partition, and can be read only from its start", in.name))
	}
	p, err := in.database.identify(ctx, in.action())
	if err != nil {
		return nil, err
	}
	r, err := in.startNarrowest(ctx, p)
	if err != nil {
		return nil, err
	}
	if in.req.Witness != nil {
		in.req.Witness(in.name, r.history)
	}
	return r, nil
}

func (in *input) startNarrowest(ctx context.Context, p product) (*reader, error) {
	for _, query := range in.narrowQueries(ctx, p) {
		narrow := *in
		narrow.SQL, narrow.req.Schema = query, in.req.Columns
		if r, err := narrow.start(ctx, p); err == nil {
			return r, nil
		}
	}
	return in.start(ctx, p)
}

// narrowQueries returns statements that fetch only the needed columns of a table, one for each way in which databases quote
// a name. As they qualify it, the wrong way is an error and never a string. There is none unless the table has all the declared columns.
func (in *input) narrowQueries(ctx context.Context, p product) (queries []string) {
	odd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_- ", r)
	}
	if !in.isTable || slices.ContainsFunc(in.req.Columns, func(c graph.Column) bool { return strings.ContainsFunc(c.Name, odd) }) {
		return nil
	}
	probe := *in
	probe.SQL += " WHERE 1 = 0"
	r, err := probe.start(ctx, p)
	if err != nil {
		return nil
	}
	r.release()
	if slices.ContainsFunc(r.fields, func(f field) bool { return f.from < 0 }) {
		return nil
	}
	for _, quote := range []string{`"`, "`"} {
		var list []string
		for i, c := range in.req.Schema {
			name := quote + c.Name + quote
			switch f := r.fields[i]; {
			case f.to < 0:
			case f.encoding == bitField: // As a number it cannot be mistaken.
				list = append(list, "t."+name+" + 0 AS "+name)
			default:
				list = append(list, "t."+name)
			}
		}
		queries = append(queries, "SELECT "+cmp.Or(strings.Join(list, ", "), "1")+" FROM "+in.name+" t")
	}
	return queries
}

// start runs the input's statement. A table's record and its rows are read in one transaction, so they are of the same commit.
func (in *input) start(ctx context.Context, p product) (*reader, error) {
	r := &reader{input: in, product: p, history: connect.History{Label: in.Label, Unrecorded: true}}
	snapshot := otherProduct
	if in.isTable {
		snapshot = p
	}
	err := in.database.read(ctx, in.action(), snapshot, func(s *session) error {
		r.session = s
		if s.dialect != nil {
			if err := r.checkRecord(ctx); err != nil {
				return err
			}
		}
		return r.query(ctx)
	})
	if err != nil {
		return nil, err
	}
	if err := r.match(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// checkRecord fails unless the job may read the table.
func (r *reader) checkRecord(ctx context.Context) error {
	t, stored, err := lookUp(ctx, r.session, r.name)
	if err != nil {
		return err
	}
	// PostgreSQL would take a table that is newer than the transaction for an empty one.
	if t.kind == missingTable && r.product == postgresProduct {
		return execute.Permanent(fmt.Errorf("%s: there is no such table: create it, or build the output that writes it", r.action()))
	}
	if stored.History != nil {
		r.history = *stored.History
		r.mayLackColumns = r.req.Stored && stored.KeepsRows
	}
	return r.admit(r.history)
}
