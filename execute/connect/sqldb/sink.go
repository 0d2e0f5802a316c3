package sqldb

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/option"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

func (d *Database) checkAllowed(name string) error {
	if slices.Contains(d.writable, name) {
		return nil
	}
	fix := "it must list the table as Writable"
	if len(d.writable) > 0 {
		fix = suggest.Fix(name, "writable tables", d.writable)
	}
	return fmt.Errorf("the host does not allow writing %q; %s", name, fix)
}

// CheckWrite implements [connect.WriteChecker].
func (d *Database) CheckWrite(req connect.WriteRequest) error {
	name := nameIn(req.URI)
	if err := d.checkAllowed(name); err != nil {
		return err
	}
	switch {
	case len(req.PartitionBy) > 0 || req.ReplacePartitions:
		return fmt.Errorf("%q is a table, which has no subfolders: remove partition_by, and replace, append or upsert", name)
	case req.Partitioned:
		return fmt.Errorf("%q is a table, which does not keep partitions apart: remove its count under sources", name)
	case len(req.Schema) == 0:
		return fmt.Errorf("%q is a table, which needs a column: select one", name)
	case !hasColumns(req.Schema, req.UpsertKey):
		return fmt.Errorf("the key of %q names a column that the output lacks: correct it", name)
	}
	return option.NewParser(req.Options).Err(string(writing(name)))
}

// Create implements [connect.Sink]. It fails if the table's lock is held.
// Where that is lost or cannot be kept, it fences the older writer.
func (d *Database) Create(ctx context.Context, req connect.WriteRequest) (connect.Output, error) {
	if err := d.CheckWrite(req); err != nil {
		return nil, execute.Permanent(err)
	}
	req.Schema, req.UpsertKey = slices.Clone(req.Schema), slices.Clone(req.UpsertKey)
	o := &output{database: d, req: req, name: nameIn(req.URI), id: disk.NewID()}
	var err error
	if o.unlock, err = d.lock(ctx, o.name); err != nil {
		return nil, err
	}
	err = d.write(ctx, writing(o.name), func(s *session) error {
		t, r, err := lookUpToWrite(ctx, s, o.name)
		if err != nil {
			return err
		}
		if _, err := bind(ctx, s, t, r, req.Schema); err != nil {
			return err
		}
		if err := createRecordsTable(ctx, s, t); err != nil {
			return err
		}
		r.Writer = o.id
		return r.save(ctx, s, t)
	})
	if err != nil {
		o.unlock()
		return nil, err
	}
	return o, nil
}

// Commit implements [connect.Sink]. One transaction changes the rows, stores the record with its receipt, and drops the staging table.
func (d *Database) Commit(ctx context.Context, encoded connect.Token) error {
	tok, err := decodeToken(encoded)
	if err != nil {
		return err
	}
	if err := d.checkAllowed(tok.Table); err != nil {
		return execute.Permanent(err)
	}
	return d.write(ctx, writing(tok.Table), func(s *session) error {
		t, r, err := lookUpToWrite(ctx, s, tok.Table)
		if err != nil || slices.Contains(r.Commits, tok.ID) {
			return err
		}
		st, err := findStaging(ctx, s, t, r, tok)
		if err != nil {
			return err
		}
		kept, _, err := r.historyOf(ctx, s, t)
		if err != nil {
			return err
		}
		if err := st.publish(ctx, s); err != nil {
			return err
		}
		if err := s.exec(ctx, "DROP TABLE "+st.sql()); err != nil {
			return err
		}
		return r.after(tok, kept, t.kind == missingTable).save(ctx, s, t)
	})
}

// findStaging fails unless a token's rows are there, and the table is still one that they were checked for.
func findStaging(ctx context.Context, s *session, t table, r record, tok token) (*staging, error) {
	st := &staging{target: t, token: tok}
	exists, err := hasTable(ctx, s, t.schema, st.name())
	if err != nil {
		return nil, err
	}
	if !exists {
		const cause = "the commit %s has neither staged rows nor a receipt: a newer writer has discarded it or made %d commits since, " +
			"or this is another database; build the output again"
		return nil, s.refuse(cause, tok.ID, mostReceipts)
	}
	if st.columns, err = bind(ctx, s, t, r, tok.Schema); err != nil {
		return nil, err
	}
	if !slices.Equal(st.targetTypes(), tok.Types) {
		const cause = "the types of its columns have changed since the rows were checked for (%s): change them back to finish the commit"
		return nil, s.refuse(cause, strings.Join(tok.Types, ", "))
	}
	return st, nil
}
