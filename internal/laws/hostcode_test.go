package laws

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/local"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// withHostCode adds what plantest.Options.HostCode describes.
func withHostCode(c local.Config) local.Config {
	c.Steps = map[string]local.Step{
		"copy": {Version: "1", New: func(context.Context, local.StepRequest) (local.Processor, error) { return copier{}, nil }},
		"tally": {Version: "1", New: func(_ context.Context, req local.StepRequest) (local.Processor, error) {
			return &tally{StepRequest: req, counts: map[string]*count{}}, nil
		}},
	}
	c.Functions = map[string]local.Function{"reverse": {Call: func(args *column.Batch, row int) (any, error) {
		if args.Column(0).IsNull(row) {
			return nil, nil
		}
		characters := []rune(args.Column(0).Text(row))
		slices.Reverse(characters)
		return string(characters), nil
	}}}
	c.Aggregates = map[string]local.Aggregate{
		"total_bytes": {New: func() local.Accumulator {
			return &totalBytes{lengths{combine: func(a, b int64) int64 { return a + b }}}
		}},
		"most_bytes": {New: func() local.Accumulator { return &lengths{combine: func(a, b int64) int64 { return max(a, b) }} }},
	}
	return c
}

type copier struct{}

func (copier) Process(_ context.Context, _ int, rows *column.Batch, emit func(*column.Batch) error) error {
	return emit(rows)
}

func (copier) Finish(context.Context, func(*column.Batch) error) error { return nil }

type tally struct {
	local.StepRequest
	counts map[string]*count
}

type count struct {
	key []any
	n   int64
}

func (t *tally) add(key []any, n int64) {
	for i, v := range key {
		if f, ok := v.(float64); ok {
			key[i] = value.KeyFloat(f)
		}
	}
	text := fmt.Sprintf("%#v", key)
	if t.counts[text] == nil {
		t.counts[text] = &count{key: key}
	}
	t.counts[text].n += n
}

func (t *tally) Process(_ context.Context, _ int, rows *column.Batch, _ func(*column.Batch) error) error {
	for row := range rows.Len() {
		key := []any{}
		for _, c := range t.Schema[:len(t.Schema)-1] {
			key = append(key, rows.Column(rows.Schema().Index(c.Name)).Value(row))
		}
		t.add(key, 1)
	}
	return nil
}

func (t *tally) Finish(_ context.Context, emit func(*column.Batch) error) error {
	b := column.NewBatch(t.Schema)
	for _, c := range t.counts {
		if err := b.AppendRow(append(slices.Clip(c.key), c.n)...); err != nil {
			return err
		}
	}
	return emit(b)
}

func (t *tally) Export(save func(key []any, state []byte) error) error {
	for _, c := range t.counts {
		if err := save(c.key, binary.AppendVarint(nil, c.n)); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) Import(key []any, state []byte) error {
	n, _ := binary.Varint(state)
	t.add(append([]any{}, key...), n)
	return nil
}

// lengths combines the lengths of strings, and cannot be merged.
type lengths struct {
	combine func(a, b int64) int64
	seen    bool
	n       int64
}

func (l *lengths) Update(args *column.Batch, row int) error {
	if !args.Column(0).IsNull(row) {
		l.seen, l.n = true, l.combine(l.n, int64(len(args.Column(0).Bytes(row))))
	}
	return nil
}

func (l *lengths) Finish() (any, error) {
	if !l.seen {
		return nil, nil
	}
	return l.n, nil
}

func (l *lengths) MarshalBinary() ([]byte, error) { return fmt.Append(nil, l.seen, l.n), nil }

func (l *lengths) UnmarshalBinary(data []byte) error {
	_, err := fmt.Sscan(string(data), &l.seen, &l.n)
	return err
}

type totalBytes struct{ lengths }

func (t *totalBytes) Merge(other local.Accumulator) error {
	o := other.(*totalBytes)
	t.seen, t.n = t.seen || o.seen, t.n+o.n
	return nil
}
