package connecttest

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
)

// quietPause is how long the kit waits before it asks a stream again.
const quietPause = 5 * time.Millisecond

// readRequest returns one for all the columns: in a batch if the source can, and otherwise as a stream.
func (b *bench) readRequest() connect.ReadRequest {
	req := connect.ReadRequest{
		URI: b.URI, Options: b.Options, Schema: b.schema, Columns: b.schema, Label: b.label,
		ReadOnce: b.ReadOnce, Stored: b.Add == nil, BatchRows: 1024,
	}
	req.Stream = b.checkRead(req) != nil
	return req
}

func (b *bench) checkRead(req connect.ReadRequest) error {
	if b.source == nil {
		return skip("there is no source")
	}
	if checker, ok := b.source.(connect.ReadChecker); ok {
		if err := checker.CheckRead(req); err != nil {
			return skip("the source refuses it: " + err.Error())
		}
	}
	return nil
}

// withInput opens an input, and lists its partitions.
func (b *bench) withInput(source connect.Source, req connect.ReadRequest, use func(connect.Input, []string) error) error {
	if err := b.checkRead(req); err != nil {
		return err
	}
	in, err := source.Open(b.ctx, req)
	if err != nil {
		return failed("Open", err)
	}
	list, err := in.Partitions(b.ctx)
	switch {
	case err != nil:
		err = failed("Partitions", err)
	case list.Growing && !req.Stream:
		err = errors.New("the listing of a batch is Growing")
	case len(slices.Compact(slices.Sorted(slices.Values(list.Names)))) < len(list.Names):
		err = fmt.Errorf("two of the partitions %q have one name", list.Names)
	default:
		err = use(in, list.Names)
	}
	return cmp.Or(err, failed("Input.Close", in.Close()))
}

// read returns the rows of each partition. It waits for a stream until so many have come in all.
func (b *bench) read(source connect.Source, req connect.ReadRequest, awaited int) (got [][]string, _ error) {
	err := b.withInput(source, req, func(in connect.Input, names []string) error {
		open := func(name string) (connect.Reader, error) { return in.Read(b.ctx, name, req.Saved[name]) }
		got = make([][]string, len(names))
		return b.drain(req, names, open, awaited, func(partition int, lines []string, _ connect.Reader) {
			got[partition] = append(got[partition], lines...)
		})
	})
	return got, err
}

// drain takes a split of each partition in turn, until all have ended, or the awaited rows have come and all are quiet.
func (b *bench) drain(req connect.ReadRequest, names []string, open func(string) (connect.Reader, error), awaited int,
	each func(partition int, lines []string, r connect.Reader),
) error {
	readers := map[int]connect.Reader{}
	for i, name := range names {
		r, err := open(name)
		if err != nil {
			return failed("Read", err)
		}
		defer r.Close()
		readers[i] = r
		each(i, nil, r)
	}
	for len(readers) > 0 {
		quiet := true
		for _, i := range slices.Sorted(maps.Keys(readers)) {
			split, err := readers[i].Next(b.ctx)
			switch {
			case datafile.IsEnd(err):
				delete(readers, i)
				continue
			case err != nil:
				return failed("Next", err)
			case split == nil && !req.Stream:
				return errors.New("in a batch, Next gave no split and no error")
			case split == nil:
				continue
			}
			lines, err := b.readSplit(req, split)
			if err != nil {
				return err
			}
			each(i, lines, readers[i])
			awaited, quiet = awaited-len(lines), false
		}
		if quiet && len(readers) > 0 {
			if awaited <= 0 {
				return nil
			}
			select {
			case <-b.ctx.Done():
				return fmt.Errorf("the stream is quiet, and %d rows have not come", awaited)
			case <-time.After(quietPause):
			}
		}
	}
	return nil
}

func (b *bench) readSplit(req connect.ReadRequest, split connect.Split) (lines []string, _ error) {
	for batch := column.NewBatch(req.Columns); b.ctx.Err() == nil; batch.Reset() {
		err := split.Read(b.ctx, batch)
		last := datafile.IsEnd(err)
		switch {
		case err != nil && !last:
			return nil, failed("Split.Read", err)
		case batch.Len() > req.BatchRows:
			return nil, fmt.Errorf("a batch has %d rows, and BatchRows is %d", batch.Len(), req.BatchRows)
		}
		lines = append(lines, linesOf(batch)...)
		if last {
			return lines, nil
		}
	}
	return nil, errors.New("a split did not end in time")
}

// gives fails unless a source gives just some rows.
func (b *bench) gives(when string, source connect.Source, req connect.ReadRequest, want []string) error {
	got, err := b.read(source, req, len(want))
	if err != nil {
		return err
	}
	return sameRows(when, slices.Concat(got...), want)
}
