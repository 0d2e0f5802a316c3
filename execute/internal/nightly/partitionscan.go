package nightly

import (
	"context"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
)

// partitionScan is a source that is asked only for the rows with some values in some columns. It is its own [connect.Filter].
type partitionScan struct {
	source  connect.Source
	columns graph.Schema
	wanted  map[string]bool
}

func newPartitionScan(source connect.Source, values *vec.Batch) partitionScan {
	s := partitionScan{source: source, columns: values.Schema, wanted: map[string]bool{}}
	for row := range values.N {
		s.wanted[encodeRow(values, row)] = true
	}
	return s
}

func encodeRow(b *vec.Batch, row int) string {
	var key []byte
	for _, v := range b.Cols {
		key = v.EncodeRow(key, row)
	}
	return string(key)
}

func (s partitionScan) Columns() graph.Schema     { return s.columns }
func (partitionScan) Excludes(*column.Batch) bool { return false }

func (s partitionScan) Keep(rows []uint32, b *column.Batch) []uint32 {
	rows = rows[:0]
	for row := range b.Len() {
		if s.wanted[encodeRow((*vec.Sealed)(b).Open(), row)] {
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

func (s partitionScan) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	in, err := s.source.Open(ctx, req)
	if scanner, skips := in.(connect.Scanner); skips && err == nil {
		return filteredInput{Input: in, scanner: scanner, columns: req.Columns, filter: s}, nil
	}
	return in, err
}

type filteredInput struct {
	connect.Input
	scanner connect.Scanner
	columns graph.Schema
	filter  connect.Filter
}

func (in filteredInput) Read(ctx context.Context, partition string, _ []byte) (connect.Reader, error) {
	return in.scanner.Scan(ctx, partition, in.columns, []connect.Filter{in.filter})
}
