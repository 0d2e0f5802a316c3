package parquet

import (
	"context"
	"errors"
	"io"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// natural returns the type that is closest to f's own, short of a wide decimal, which is never inferred.
func (f *field) natural() graph.Type {
	switch {
	case f.meaning == boolean:
		return graph.Bool()
	case f.meaning == integer:
		return graph.Int64()
	case f.meaning == decimal && f.scale <= value.MaxPrecision:
		return graph.Decimal(min(f.precision, value.MaxPrecision), f.scale)
	case f.meaning == floating:
		return graph.Float64()
	case f.meaning == date:
		return graph.Date()
	case f.meaning == instant:
		return graph.Timestamp()
	}
	return graph.String()
}

// Infer implements [format.Format]. It leaves out the columns that cannot be
// declared. It reads those whose type is wider than the one that it infers, and
// proposes a string for one that holds a value that does not fit.
func (Format) Infer(f format.File, options map[string]string) (format.Inferred, error) {
	if _, err := parseReadOptions(options); err != nil {
		return format.Inferred{}, err
	}
	meta, fields, err := open(f)
	if err != nil {
		return format.Inferred{}, err
	}
	names, inferred := newFinder(fields, true), format.Inferred{Schema: graph.Schema{}}
	for i, stored := range fields {
		found := names.find(stored.name)
		if !stored.readable() || len(found) > 1 || found[0] != &fields[i] {
			continue
		}
		c := graph.Column{Name: stored.name, Type: stored.natural()}
		if c.Type != graph.String() && (stored.isUint64() || stored.precision > value.MaxPrecision) {
			var misfit *connect.RowError
			if err := scan(f, meta, fields[i:i+1], graph.Schema{c}); errors.As(err, &misfit) {
				c.Type = graph.String()
			} else if err != nil {
				return format.Inferred{}, err
			}
		}
		if stored.meaning == nothing || meta.allNull(&stored) {
			inferred.Empty = append(inferred.Empty, c.Name)
		}
		inferred.Schema = append(inferred.Schema, c)
	}
	return inferred, nil
}

// scan reads columns to their end, or to the first row that does not fit.
func scan(f format.File, meta *footer, fields []field, schema graph.Schema) error {
	r, err := newReader(f, meta, fields, connect.ReadRequest{Schema: schema, Columns: schema, BatchRows: 4096}, readOptions{strict: true})
	if err != nil {
		return err
	}
	ctx, b := context.Background(), column.NewBatch(schema)
	for {
		s, err := r.Next(ctx)
		if errors.Is(err, io.EOF) {
			return nil
		}
		for err == nil {
			b.Reset()
			err = s.Read(ctx, b)
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
}
