package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/suggest"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// binding says how a declared column is got from a file.
type binding struct {
	graph.Column
	field   *field
	convert conversion
}

// bind finds each declared column among the fields. If strict, names must match
// exactly and no fraction of a second is cut off.
func bind(fields []field, declared graph.Schema, strict bool) (map[string]binding, error) {
	exact, folded := map[string][]*field{}, map[string][]*field{}
	for i := range fields {
		f, lower := &fields[i], strings.ToLower(fields[i].name)
		exact[f.name], folded[lower] = append(exact[f.name], f), append(folded[lower], f)
	}
	bindings, taken := map[string]binding{}, map[*field]string{}
	for _, c := range declared {
		found := exact[c.Name]
		if len(found) == 0 && !strict {
			found = folded[strings.ToLower(c.Name)]
		}
		if len(found) == 0 {
			return nil, missing(c.Name, fields)
		}
		f := found[0]
		if len(found) > 1 {
			return nil, fmt.Errorf("column %q could be the file's %q or its %q: declare a name that only one column has", c.Name, f.name, found[1].name)
		}
		if other, ok := taken[f]; ok {
			return nil, fmt.Errorf("columns %q and %q could both be the file's %q: declare only one of them", other, c.Name, f.name)
		}
		convert, ok := conversionOf(f, value.Type(c.Type), strict)
		if !ok {
			return nil, mismatch(c, f)
		}
		bindings[c.Name], taken[f] = binding{c, f, convert}, c.Name
	}
	return bindings, nil
}

func missing(name string, fields []field) error {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	if nearest := suggest.Nearest(name, names); nearest != "" {
		return fmt.Errorf("no column %q: did you mean %q?", name, nearest)
	}
	const most = 20
	if len(names) > most {
		return fmt.Errorf("no column %q: the file has %q and %d more", name, names[:most], len(names)-most)
	}
	return fmt.Errorf("no column %q: the file has %q", name, names)
}

func mismatch(c graph.Column, f *field) error {
	switch f.meaning {
	case nested:
		return fmt.Errorf("column %q is a list, a map or a struct, which cannot be read: leave it out of the schema", c.Name)
	case unsupported:
		return fmt.Errorf("column %q is %s, which cannot be read: leave it out of the schema", c.Name, f.describe())
	}
	closest := f.natural()
	if f.meaning == decimal && f.precision <= value.MaxWidePrecision {
		closest = graph.Decimal(f.precision, f.scale)
	}
	const advice = "column %q is %s, which cannot be read as %s: declare it as %s, and CAST it in a later step"
	return fmt.Errorf(advice, c.Name, f.describe(), c.Type, closest)
}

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
func (Format) Infer(f format.File, options map[string]string) (graph.Schema, error) {
	if _, err := isStrict(options); err != nil {
		return nil, err
	}
	meta, fields, err := open(f)
	if err != nil {
		return nil, err
	}
	count := map[string]int{}
	for _, field := range fields {
		count[field.name]++
	}
	schema := graph.Schema{}
	for i, stored := range fields {
		if stored.meaning == nested || stored.meaning == unsupported || count[stored.name] > 1 {
			continue
		}
		c := graph.Column{Name: stored.name, Type: stored.natural()}
		if c.Type != graph.String() && (stored.isUint64() || stored.precision > value.MaxPrecision) {
			var misfit *connect.RowError
			if err := scan(f, meta, fields[i:i+1], graph.Schema{c}); errors.As(err, &misfit) {
				c.Type = graph.String()
			} else if err != nil {
				return nil, err
			}
		}
		schema = append(schema, c)
	}
	return schema, nil
}

// scan reads columns to their end, or to the first row that does not fit.
func scan(f format.File, meta *footer, fields []field, schema graph.Schema) error {
	r, err := newReader(f, meta, fields, connect.ReadRequest{Schema: schema, Columns: schema, BatchRows: 4096}, true)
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
