package datafile

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/budget"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const (
	// gatherBytes is the most rows that a writer holds for all the subfolders together.
	gatherBytes = 32 << 20
	// mostWritten is how many files an output with subfolders has open, over all its writers.
	mostWritten = 256
	// longestName is the most bytes in a folder's name, on nearly all file systems.
	longestName = 255
)

// partitionWriter is one writer of an output with partition_by. It gathers each subfolder's rows, and
// writes those of the fullest when it has too many, so that small subfolders get one part each.
type partitionWriter struct {
	out     *Writer
	writer  int
	memory  *budget.Account
	leaves  map[string]*leaf // by the bytes of their values
	written []*leaf          // those with an open file, the oldest first
	size    int              // of all that is gathered

	key, lastKey []byte
	touched      []*leaf // by the present batch
}

type leaf struct {
	name   string
	values []value.Scalar
	rows   *vec.Batch // nil if none are gathered
	sel    []uint32   // of the present batch
	file   *openPart
}

func newPartitionWriter(ctx context.Context, o *Writer, writer int) *partitionWriter {
	return &partitionWriter{out: o, writer: writer, memory: budget.From(ctx), leaves: map[string]*leaf{}}
}

func (w *partitionWriter) write(ctx context.Context, b *vec.Batch) error {
	if err := w.group(pick(b, w.out.partitionBy)); err != nil {
		return err
	}
	rows := pick(b, w.out.columns)
	for _, l := range w.touched {
		if l.rows == nil {
			l.rows = vec.NewBatch(rows.Schema)
		} else {
			w.size -= l.rows.Size()
		}
		l.rows.Append(rows.Only(l.sel))
		l.sel = nil
		w.size += l.rows.Size()
	}
	if most := w.memory.Gathering(gatherBytes); w.size > most {
		if err := w.flushFullest(ctx, most/2); err != nil {
			return err
		}
	}
	const leafBytes = 256
	return w.memory.Hold(w.size + leafBytes*len(w.leaves))
}

// pick returns a view of some of b's columns.
func pick(b *vec.Batch, columns graph.Schema) *vec.Batch {
	view := &vec.Batch{Schema: columns, N: b.N}
	for _, c := range columns {
		view.Cols = append(view.Cols, b.Cols[b.Schema.Index(c.Name)])
	}
	return view
}

// group lists the rows of a batch, of which it is given the partitions' columns, for their leaves.
func (w *partitionWriter) group(values *vec.Batch) error {
	w.touched = w.touched[:0]
	var l *leaf
	for row := range values.N {
		w.key = w.key[:0]
		for _, v := range values.Cols {
			w.key = v.EncodeRow(w.key, row)
		}
		if l == nil || !bytes.Equal(w.key, w.lastKey) {
			l = w.leaves[string(w.key)]
		}
		if l == nil {
			var err error
			if l, err = newLeaf(values, row); err != nil {
				return err
			}
			w.leaves[string(w.key)] = l
		}
		if len(l.sel) == 0 {
			w.touched = append(w.touched, l)
		}
		l.sel = append(l.sel, uint32(row))
		w.key, w.lastKey = w.lastKey, w.key
	}
	return nil
}

// newLeaf returns that of a row.
func newLeaf(values *vec.Batch, row int) (*leaf, error) {
	l := new(leaf)
	for _, v := range values.Cols {
		l.values = append(l.values, v.Scalar(row))
	}
	l.name = LeafOf(values.Schema, l.values)
	for i, name := range strings.Split(l.name, "/") {
		if c := values.Schema[i]; len(name) > longestName {
			return nil, &connect.RowError{
				Column: c.Name, Value: value.Format(l.values[i], value.Type(c.Type)),
				Cause: "the name of its folder would be longer than 255 bytes", Fix: "partition by a shorter value",
			}
		}
	}
	return l, nil
}

// Leaves returns the subfolders of some rows of the partitions' columns.
func (o *Writer) Leaves(b *column.Batch) (names []string) {
	if b == nil || !slices.Equal(b.Schema(), o.partitionBy) {
		return nil
	}
	for row := range b.Len() {
		if l, err := newLeaf((*vec.Sealed)(b).Open(), row); err == nil { // Otherwise there is no such folder.
			names = append(names, l.name)
		}
	}
	return names
}

// flushFullest writes rows until no more than so many bytes are left.
func (w *partitionWriter) flushFullest(ctx context.Context, bytes int) error {
	gathered := slices.DeleteFunc(slices.Collect(maps.Values(w.leaves)), func(l *leaf) bool { return l.rows == nil })
	slices.SortFunc(gathered, func(a, b *leaf) int { return cmp.Or(b.rows.N-a.rows.N, cmp.Compare(a.name, b.name)) })
	for i := 0; i < len(gathered) && w.size > bytes; i++ {
		if err := w.flush(ctx, gathered[i]); err != nil {
			return err
		}
	}
	return nil
}

func (w *partitionWriter) flush(ctx context.Context, l *leaf) error {
	if l.file == nil {
		if err := w.open(ctx, l); err != nil {
			return err
		}
	}
	rows := l.rows
	l.rows, w.size = nil, w.size-rows.Size()
	if err := l.file.encoder.Write(ctx, 0, rows); err != nil {
		return err
	}
	if err := l.file.encoder.Flush(0); err != nil || !w.out.isFull(l.file) {
		return err
	}
	return w.finish(ctx, l)
}

// open starts a leaf's next part, and finishes another's if too many are open.
func (w *partitionWriter) open(ctx context.Context, l *leaf) (err error) {
	o := w.out
	if len(w.written) >= max(mostWritten/o.req.Writers, 2) {
		if err := w.finish(ctx, w.written[0]); err != nil {
			return err
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if l.file, err = o.start(ctx, Part{Writer: w.writer, Leaf: l.name, Values: l.values}, 1); err == nil {
		w.written = append(w.written, l)
	}
	return err
}

// finish ends the open part of a leaf.
func (w *partitionWriter) finish(ctx context.Context, l *leaf) error {
	f := l.file
	l.file = nil
	w.written = slices.DeleteFunc(w.written, func(other *leaf) bool { return other == l })
	return w.out.finish(ctx, f)
}

// takeOver moves to w what another has gathered for the leaves that it has no file for.
func (w *partitionWriter) takeOver(other *partitionWriter) {
	for key, l := range other.leaves {
		own := w.leaves[key]
		if l.rows == nil || l.file != nil || own == nil || own.rows == nil {
			continue
		}
		w.size -= own.rows.Size()
		own.rows.Append(l.rows)
		w.size += own.rows.Size()
		other.size, l.rows = other.size-l.rows.Size(), nil
	}
}

// finishPartitions writes all that is gathered. Rows of different writers have no order among them, so they can share a part.
func (o *Writer) finishPartitions(ctx context.Context) error {
	all := slices.DeleteFunc(slices.Clone(o.partitioned), func(w *partitionWriter) bool { return w == nil })
	for i, w := range all {
		for _, other := range all[i+1:] {
			w.takeOver(other)
		}
		err := w.flushFullest(ctx, -1)
		for err == nil && len(w.written) > 0 {
			err = w.finish(ctx, w.written[0])
		}
		if err != nil {
			return err
		}
		w.memory.Release()
	}
	clear(o.partitioned)
	return nil
}

func (w *partitionWriter) abandon() {
	for _, l := range w.written {
		l.file.abandon()
	}
	w.memory.Release()
}
