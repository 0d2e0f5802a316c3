package local_test

import (
	"context"
	"io"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// tickColumns are those of a ticker. Row i of each partition is i ms after 1970, with k = i mod keys and v = 1.
const tickColumns = "at timestamp, k int64, v int64"

// ticker is a rewindable source that makes its rows as they are read.
type ticker struct {
	partitions int
	rows, keys int64 // rows is for each partition
	// limit, unless nil, says how many rows a partition has so far.
	limit func(partition int) int64
	// stall is how long the first partition hangs after every hundredth split, while the others run ahead.
	stall time.Duration
}

func (t ticker) Open(_ context.Context, req connect.ReadRequest) (connect.Input, error) {
	return tickInput{t, int64(req.BatchRows)}, nil
}

type tickInput struct {
	ticker
	batchRows int64
}

func (tickInput) Close() error { return nil }

func (in tickInput) Partitions(context.Context) (list connect.Listing, _ error) {
	for i := range in.partitions {
		list.Names = append(list.Names, strconv.Itoa(i))
	}
	return list, nil
}

func (in tickInput) Read(_ context.Context, name string, position []byte) (_ connect.Reader, err error) {
	r := &tickReader{tickInput: in}
	if r.partition, err = strconv.Atoi(name); position != nil {
		r.at, err = strconv.ParseInt(string(position), 10, 64)
	}
	return r, err
}

type tickReader struct {
	tickInput
	partition int
	at        int64
}

func (r *tickReader) Position() []byte { return strconv.AppendInt(nil, r.at, 10) }

func (r *tickReader) Next(context.Context) (connect.Split, error) {
	if r.at == r.rows {
		return nil, io.EOF
	}
	if r.partition == 0 && r.at%(100*r.batchRows) == 0 {
		time.Sleep(r.stall)
	}
	split := &tickSplit{r.at, min(r.at+r.batchRows, r.rows), r.keys}
	if r.limit != nil {
		split.end = min(split.end, r.limit(r.partition))
	}
	if split.end <= split.first {
		return nil, nil
	}
	r.at = split.end
	return split, nil
}

type tickSplit struct{ first, end, keys int64 }

func (s *tickSplit) Read(_ context.Context, rows *column.Batch) error {
	if s.first == s.end {
		return io.EOF
	}
	b := (*vec.Sealed)(rows).Open() // AppendRow would be most of what a benchmark measures.
	for c, col := range b.Cols {
		for i, name := s.first, b.Schema[c].Name[0]; i < s.end; i++ {
			switch name {
			case 'a':
				col.AppendInt(i * 1000)
			case 'k':
				col.AppendInt(i % s.keys)
			default:
				col.AppendInt(1)
			}
		}
	}
	b.N, s.first = int(s.end-s.first), s.end
	return nil
}

// drain is a sink that counts rows and keeps none.
type drain struct {
	perRow        time.Duration // how slow it is
	rows, largest atomic.Int64
}

func (d *drain) Create(context.Context, connect.WriteRequest) (connect.Output, error) { return d, nil }
func (*drain) Commit(context.Context, connect.Token) error                            { return nil }
func (*drain) Prepare(context.Context, connect.PrepareRequest) (connect.Token, error) {
	return nil, nil
}
func (*drain) Abort(context.Context) error { return nil }
func (*drain) Close() error                { return nil }

func (d *drain) Write(_ context.Context, _ int, b *column.Batch) error {
	time.Sleep(d.perRow * time.Duration(b.Len()))
	d.rows.Add(int64(b.Len()))
	raise(&d.largest, int64(b.Len()))
	return nil
}

func raise(most *atomic.Int64, n int64) {
	for old := most.Load(); n > old && !most.CompareAndSwap(old, n); {
		old = most.Load()
	}
}
