package datafile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/dataset"
	"github.com/pipeplan/pipeplan/execute/connect/internal/format"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/value"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
)

// Part is a file that a [Writer] makes.
type Part struct {
	// Number counts the Writer's files, from 0.
	Number, Writer int
	// Leaf is the subfolder that it belongs in, and Values are those of the columns that name that, if the output has partition_by.
	Leaf   string
	Values []value.Scalar
	// Size is known once it is finished.
	Size int64
}

// Upload is a file that is being written.
type Upload interface {
	io.Writer
	// Finish makes it durable, and closes it even if that fails.
	Finish(ctx context.Context) error
	// Close gives it up.
	io.Closer
}

// Staging says how a [Writer] makes files.
type Staging struct {
	Kind Kind
	// Create starts one. It is called by one goroutine at a time.
	Create func(ctx context.Context, p Part) (Upload, error)
	// Shared means that all writers fill one file. Otherwise each has its own, and starts another after MostBytes, unless that is 0.
	Shared    bool
	MostBytes int64
}

// Writer spreads the rows of an output over files. Write is safe for use by its several writers, and no other method runs beside that.
type Writer struct {
	staging     Staging
	req         connect.WriteRequest
	partitionBy graph.Schema
	columns     graph.Schema // that the files have

	mu          sync.Mutex
	open        []*openPart        // one for each writer, or one for all of them
	partitioned []*partitionWriter // in their place, if there are subfolders
	finished    []Part
	started     int
	fault       error // why the files lack rows
}

// openPart is written to by its encoder, which makes its writers take turns.
type openPart struct {
	Part
	upload  Upload
	encoder format.Writer
}

func (p *openPart) Write(data []byte) (int, error) {
	n, err := p.upload.Write(data)
	p.Size += int64(n)
	return n, err
}

func (p *openPart) abandon() {
	p.upload.Close()
	_ = p.encoder.Close() // only to free it
}

// CheckWrite refuses an output that files could not be written for, whatever their format.
// Its URI is a path, and it returns that in its shortest form.
func CheckWrite(req connect.WriteRequest) (name string, err error) {
	name, err = dataset.Clean(req.URI)
	switch {
	case err != nil:
		return "", err
	case IsPattern(name):
		return "", fmt.Errorf(`the output %q has one of * ? [ \ in it, so it could not be read by that name: rename it`, req.URI)
	case name == ".":
		return "", fmt.Errorf("the output %q is the root itself: name a file or a folder in it", req.URI)
	case slices.ContainsFunc(strings.Split(name, "/"), func(s string) bool { return strings.EqualFold(s, dataset.DeltaLog) }):
		return "", fmt.Errorf("the output %q is in the log of a Delta table: write elsewhere", req.URI)
	case len(logic.Pick(req.Schema, req.PartitionBy)) < len(req.PartitionBy), req.Partitioned && len(req.PartitionBy) > 0:
		return "", fmt.Errorf("%q cannot be partitioned by %q: use its own columns, and no count of partitions", req.URI, req.PartitionBy)
	case req.Writers > dataset.MostWriters:
		return "", fmt.Errorf("%q would have %d writers, and the most is %d", req.URI, req.Writers, dataset.MostWriters)
	}
	return name, nil
}

// NewWriter returns one for a request that has been checked.
func NewWriter(req connect.WriteRequest, staging Staging) *Writer {
	req.Writers = max(req.Writers, 1)
	o := &Writer{staging: staging, req: req}
	o.partitionBy, o.columns = logic.Pick(req.Schema, req.PartitionBy), logic.Without(req.Schema, req.PartitionBy)
	o.open, o.partitioned = make([]*openPart, req.Writers), make([]*partitionWriter, req.Writers)
	if staging.Shared {
		o.open = o.open[:1]
	}
	return o
}

// Write is that of a [connect.Output].
func (o *Writer) Write(ctx context.Context, writer int, b *column.Batch) error {
	switch {
	case writer < 0 || writer >= o.req.Writers:
		return fmt.Errorf("%q has no writer %d", o.req.URI, writer)
	case !slices.Equal(b.Schema(), o.req.Schema):
		return fmt.Errorf("rows of (%s) do not fit %q, which has (%s)", b.Schema(), o.req.URI, o.req.Schema)
	case b.Len() == 0:
		return nil
	}
	return o.Fail(o.write(ctx, writer, (*vec.Sealed)(b).Open()))
}

func (o *Writer) write(ctx context.Context, writer int, b *vec.Batch) error {
	if len(o.partitionBy) > 0 {
		if o.partitioned[writer] == nil {
			o.partitioned[writer] = newPartitionWriter(ctx, o, writer)
		}
		return o.partitioned[writer].write(ctx, b)
	}
	at := writer % len(o.open)
	p, err := o.part(ctx, at)
	if err == nil {
		err = p.encoder.Write(ctx, writer/len(o.open), b)
	}
	if err != nil || !o.isFull(p) {
		return err
	}
	o.open[at] = nil
	return o.finish(ctx, p)
}

// Fail notes an error, unless that is nil, and so keeps files that lack rows from being finished.
func (o *Writer) Fail(err error) error {
	if err == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fault = cmp.Or(o.fault, err)
	return fmt.Errorf("writing %q: %w", o.req.URI, err)
}

// part returns the i'th open file, and starts it if need be.
func (o *Writer) part(ctx context.Context, i int) (_ *openPart, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.open[i] == nil {
		o.open[i], err = o.start(ctx, Part{Writer: i}, o.req.Writers/len(o.open))
	}
	return o.open[i], cmp.Or(err, o.fault)
}

// start numbers and starts a file, which some writers will fill. The lock is held.
func (o *Writer) start(ctx context.Context, part Part, writers int) (_ *openPart, err error) {
	if o.fault != nil {
		return nil, o.fault
	}
	part.Number = o.started
	o.started++
	p, k := &openPart{Part: part}, o.staging.Kind
	if p.upload, err = o.staging.Create(ctx, part); err != nil {
		return nil, err
	}
	if p.encoder, err = k.Format.Write(p, k.Compression, o.columns, k.Options, writers); err != nil {
		p.upload.Close()
		return nil, err
	}
	return p, nil
}

func (o *Writer) isFull(p *openPart) bool {
	return !o.staging.Shared && o.staging.MostBytes > 0 && p.Size >= o.staging.MostBytes
}

func (o *Writer) finish(ctx context.Context, p *openPart) error {
	if err := p.encoder.Close(); err != nil {
		p.upload.Close()
		return err
	}
	if err := p.upload.Finish(ctx); err != nil {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.finished = append(o.finished, p.Part)
	return nil
}

// Finish makes durable the files of the rows since it was last called, and returns them, each
// writer's in order. If there are none and one is needed, it makes one with no rows.
func (o *Writer) Finish(ctx context.Context, needed bool) ([]Part, error) {
	if err := o.Fail(o.finishAll(ctx, needed)); err != nil {
		return nil, err
	}
	finished := o.finished
	o.finished = nil
	return finished, nil
}

func (o *Writer) finishAll(ctx context.Context, needed bool) error {
	if o.fault != nil {
		return o.fault
	}
	if err := o.finishPartitions(ctx); err != nil {
		return err
	}
	if needed && len(o.finished) == 0 && !slices.ContainsFunc(o.open, func(p *openPart) bool { return p != nil }) {
		if _, err := o.part(ctx, 0); err != nil {
			return err
		}
	}
	for i, p := range o.open {
		if p == nil {
			continue
		}
		o.open[i] = nil
		if err := o.finish(ctx, p); err != nil {
			return err
		}
	}
	return nil
}

// Abandon closes the open files, and forgets all that has been written since Finish. The caller removes the files.
func (o *Writer) Abandon() {
	for _, p := range o.open {
		if p != nil {
			p.abandon()
		}
	}
	for _, w := range o.partitioned {
		if w != nil {
			w.abandon()
		}
	}
	clear(o.open)
	clear(o.partitioned)
	o.finished, o.fault = nil, nil
}
