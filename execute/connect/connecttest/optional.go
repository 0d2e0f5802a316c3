package connecttest

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
)

// featureCases are those of the optional interfaces, and of the features that a connector may claim.
func featureCases() []testCase {
	plain := plainSchema()
	return []testCase{
		{"optional/version", plain, (*bench).versions},
		{"optional/increment", plain, (*bench).givesWhatIsNew},
		{"optional/scan", plain, (*bench).scans},
		{"optional/labels", plain, (*bench).guardsLabels},
		{"optional/history", plain, (*bench).keepsHistory},
		{"claims/wide_decimals", wideSchema(), (*bench).takesWideDecimals},
		{"claims/incremental", plain, (*bench).keepsWhenAsked},
		{"claims/replace_partitions", plain, (*bench).replacesPartitions},
		{"claims/upsert", plain, (*bench).upserts},
	}
}

func (b *bench) versions() error {
	versioner, ok := b.source.(connect.Versioner)
	if !ok {
		return skip("the source is no Versioner")
	}
	var versions []string
	for _, rows := range [][]row{numbered(1, 1), numbered(2, 2)} {
		if err := b.add(rows); err != nil {
			return err
		}
		version, err := versioner.Version(b.ctx, connect.ReadRequest{URI: b.URI, Options: b.Options, Stored: b.Add == nil})
		if err != nil {
			return failed("Version", err)
		}
		versions = append(versions, version)
	}
	switch {
	case slices.Contains(versions, ""):
		return skip("the source cannot tell its version")
	case versions[0] == versions[1]:
		return fmt.Errorf("the version is still %q after rows were added", versions[0])
	}
	return nil
}

// givesWhatIsNew allows a source to say that its data has changed, as one file does when it is written again.
func (b *bench) givesWhatIsNew() error {
	var cursor []byte
	for _, rows := range [][]row{numbered(1, 3), nil, numbered(4, 5)} {
		incrementer, ok := b.source.(connect.Incrementer)
		if !ok {
			return skip("the source is no Incrementer")
		}
		if rows != nil {
			if err := b.add(rows); err != nil {
				return err
			}
		}
		req := b.readRequest()
		req.Columns = nil
		inc, err := incrementer.Since(b.ctx, req, cursor)
		switch {
		case err != nil:
			return failed("Since", err)
		case len(inc.Changed) > 0 && cursor != nil && rows != nil:
			return nil
		case len(inc.Changed)+len(inc.Removed) > 0:
			return fmt.Errorf("%q has changed and %q is removed, though nothing was", inc.Changed, inc.Removed)
		case inc.Source == nil:
			err = sameRows("with no source of new rows", nil, b.lines(rows))
		default:
			again := func() error { return b.gives("in an increment", inc.Source, b.readRequest(), b.lines(rows)) }
			err = all(again, again)
		}
		if err != nil {
			return err
		}
		cursor = inc.Cursor
		b.restart()
	}
	return nil
}

// onlyID is a filter that needs one row.
type onlyID int64

func (onlyID) Columns() graph.Schema { return plainSchema()[:1] }

func (id onlyID) Keep(rows []uint32, b *column.Batch) []uint32 {
	rows = rows[:0]
	for i := range b.Len() {
		if !b.Column(0).IsNull(i) && b.Column(0).Int64(i) == int64(id) {
			rows = append(rows, uint32(i))
		}
	}
	return rows
}

func (id onlyID) Excludes(bounds *column.Batch) bool {
	ids := bounds.Column(0)
	return !ids.IsNull(0) && ids.Int64(0) > int64(id) || !ids.IsNull(1) && ids.Int64(1) < int64(id)
}

func (b *bench) scans() error {
	if err := b.load(numbered(1, 7)); err != nil {
		return err
	}
	req := b.readRequest()
	return b.withInput(b.source, req, func(in connect.Input, names []string) error {
		scanner, ok := in.(connect.Scanner)
		if !ok || req.Stream {
			return skip("the input is no Scanner")
		}
		for i, needed := range b.lines(b.added) {
			var got []string
			open := func(name string) (connect.Reader, error) {
				return scanner.Scan(b.ctx, name, b.schema, []connect.Filter{onlyID(i + 1)})
			}
			err := b.drain(req, names, open, 0, func(_ int, lines []string, _ connect.Reader) { got = append(got, lines...) })
			got = slices.DeleteFunc(got, func(line string) bool { return line != needed })
			if err := cmp.Or(err, sameRows("of those that a filter keeps", got, []string{needed})); err != nil {
				return err
			}
		}
		return nil
	})
}
