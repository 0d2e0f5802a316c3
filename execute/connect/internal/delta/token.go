package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/connect/internal/history"
	"github.com/pipeplan/pipeplan/execute/connect/internal/parquet"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// token is a prepared commit. What that removes, and the table's next schema and record, depend on the table that it meets.
type token struct {
	Table string `json:"table"`
	// Writer names the output that prepared it, and Sequence counts that one's tokens from 1. It is 0 if there is nothing to commit.
	Writer   string `json:"writer"`
	Sequence int64  `json:"sequence"`
	// Base is the version of the table when writing began, and TableID its ID then.
	Base    int64  `json:"base"`
	TableID string `json:"table_id,omitempty"`

	History     connect.History `json:"history"`
	PartitionBy []string        `json:"partition_by,omitempty"`
	Origin      origin          `json:"origin"`
	Stream      bool            `json:"stream,omitempty"`

	// Clear means that it replaces all the rows, and Leaves are the partitions whose rows it replaces.
	Clear  bool     `json:"clear,omitempty"`
	Leaves []string `json:"leaves,omitempty"`
	// Upsert means that its rows were computed from those, and so cannot take the place of any others.
	Upsert bool `json:"upsert,omitempty"`

	Files []stagedFile `json:"files,omitempty"`
}

type stagedFile struct {
	added
	Writer int `json:"writer"`
}

func tokenFormat() disk.Format { return disk.Format{Kind: "delta-commit", Version: 1} }

// IsToken reports whether a token is that of a Delta table.
func IsToken(t connect.Token) bool { return disk.KindOf(t) == tokenFormat().Kind }

// writerApp is the transaction that has the sequence of an output's last commit.
func writerApp(id string) string { return "pipeplan-" + id }

// token returns one with no files yet.
func (o *output) token(req connect.PrepareRequest) *token {
	replaces := !o.req.Append && !o.req.ReplacePartitions && !req.Keep
	return &token{
		Table: o.name, Writer: o.id, Base: o.base.version, TableID: o.base.id(),
		History: history.Of(o.req, req, false), PartitionBy: o.req.PartitionBy, Stream: o.req.Stream,
		Origin: origin{Build: o.req.Build, Writers: o.req.Writers, Partitioned: o.req.Partitioned, Final: req.Final},
		Clear:  replaces || req.Clear, Upsert: len(o.req.UpsertKey) > 0 && !req.Clear,
	}
}

func (o *output) Prepare(ctx context.Context, req connect.PrepareRequest) (connect.Token, error) {
	parts, err := o.rows.Finish(ctx, false)
	if err != nil {
		return nil, err
	}
	t, err := o.prepare(ctx, req, parts)
	if err != nil {
		return nil, o.rows.Fail(err)
	}
	return tokenFormat().Encode(t)
}

func (o *output) prepare(ctx context.Context, req connect.PrepareRequest, parts []datafile.Part) (*token, error) {
	if o.closed {
		return nil, fs.ErrClosed
	}
	t := o.token(req)
	said, err := json.Marshal([]any{t.History, t.Origin})
	if err != nil || o.req.Stream && len(parts) == 0 && !t.Clear && bytes.Equal(said, o.said) {
		return &token{Table: o.name}, err // A quiet stream leaves the log as it is.
	}
	t.History = history.Of(o.req, req, len(parts) > 0)
	if t.Files, err = o.describe(ctx, parts); err != nil {
		return nil, err
	}
	if o.req.ReplacePartitions {
		t.Leaves = o.rows.Leaves(req.Emptied)
		for _, p := range parts {
			t.Leaves = append(t.Leaves, p.Leaf)
		}
		slices.Sort(t.Leaves)
		t.Leaves = slices.Compact(t.Leaves)
	}
	if err := o.rehearse(ctx, t); err != nil {
		return nil, err
	}
	o.sequence++
	t.Sequence = o.sequence
	o.sealed[t.Sequence], o.unsealed, o.said = o.unsealed, nil, said
	return t, nil
}

// rehearse fails if a token could not be committed now.
func (o *output) rehearse(ctx context.Context, t *token) error {
	s, err := o.latest(ctx)
	if err != nil {
		return err
	}
	o.forgetCommitted(s)
	if t.Upsert && (s.version != t.Base || s.id() != t.TableID) { // Nothing tells at which version its rows were read.
		return errors.New("another writer has committed to the table while the upsert ran, and nothing was written: run the job again")
	}
	_, err = t.actions(ctx, o.table, s)
	return err
}

// describe returns the log's entries for some finished files, with the statistics in their footers.
func (o *output) describe(ctx context.Context, parts []datafile.Part) ([]stagedFile, error) {
	partitionBy, columns := logic.Pick(o.req.Schema, o.req.PartitionBy), logic.Without(o.req.Schema, o.req.PartitionBy)
	files := make([]stagedFile, len(parts))
	unfinished := make([]*stagedFile, len(parts))
	for i, p := range parts {
		files[i].added = added{Path: pathOf(o.nameOf(p)), Partition: partitionValues(partitionBy, p.Values), Size: p.Size, DataChange: true}
		files[i].Writer, unfinished[i] = p.Writer, &files[i]
	}
	return files, datafile.Each(ctx, unfinished, func(ctx context.Context, file *stagedFile) error {
		data, err := o.Open(ctx, nameOf(file.Path))
		if err != nil {
			return err
		}
		defer data.Close()
		summary, err := parquet.Summarize(format.File{Name: nameOf(file.Path), Data: data.ReaderAt, Size: data.Size}, columns)
		if err == nil {
			file.Stats, err = encodeStats(summary, columns)
		}
		return err
	})
}
