package datafile

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/rewrite"
)

// Lister finds the partitions of an input.
type Lister struct {
	// List is called once and, if the input is followed, again from time to time, but no sooner than Pause after.
	List  func(context.Context) ([]Partition, error)
	Pause time.Duration
	// Closer, unless nil, is closed with the input.
	Closer io.Closer
}

// listed is an input whose partitions a Lister finds.
type listed struct {
	in     *Input
	lister Lister

	mu    sync.Mutex
	timer Timer
	names []string
	files map[string]Items
	begun map[string]string // the versions of a followed input's files that have been opened
}

// Listed makes the first listing, and returns an input that is a [connect.Scanner] too.
func (in *Input) Listed(ctx context.Context, lister Lister) (connect.Input, error) {
	l := &listed{in: in, lister: lister, begun: map[string]string{}}
	if err := l.refresh(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *listed) refresh(ctx context.Context) error {
	return l.timer.Do(l.lister.Pause, func() error {
		partitions, err := l.lister.List(ctx)
		if err != nil {
			return err
		}
		l.names, l.files = make([]string, len(partitions)), make(map[string]Items, len(partitions))
		for i, p := range partitions {
			l.names[i], l.files[p.Name] = p.Name, p.Files
			if was, begun := l.begun[p.Name]; begun && was != p.Files[0].Version {
				return ChangedInStream(p.Name)
			}
		}
		return nil
	})
}

func (l *listed) Partitions(ctx context.Context) (_ connect.Listing, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.in.Follow {
		err = l.refresh(ctx)
	}
	return connect.Listing{Names: l.names, Growing: l.in.Follow}, err
}

func (l *listed) Read(ctx context.Context, partition string, position []byte) (connect.Reader, error) {
	files, err := l.begin(partition)
	if err != nil {
		return nil, err
	}
	return l.in.Read(ctx, files, Scan{Columns: l.in.Req.Columns}, position)
}

func (l *listed) Scan(ctx context.Context, partition string, columns graph.Schema, filters []connect.Filter) (connect.Reader, error) {
	files, err := l.begin(partition)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(slices.Clone(files), func(file Item) bool { return file.Excluded != nil && file.Excluded(filters) })
	return l.in.Read(ctx, files, Scan{Columns: columns, Filters: filters}, nil)
}

func (l *listed) begin(partition string) (Items, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	files, known := l.files[partition]
	if !known {
		return nil, fmt.Errorf("%q is not among the files of %q", partition, l.in.Req.URI)
	}
	if l.in.Follow {
		l.begun[partition] = files[0].Version
	}
	return files, nil
}

func (l *listed) Close() error {
	if l.lister.Closer == nil {
		return nil
	}
	return l.lister.Closer.Close()
}

// StatisticsOf is [connect.Estimator]'s method, for a source whose inputs in a batch are made by [Input.Listed].
func StatisticsOf(ctx context.Context, source connect.Source, req connect.ReadRequest) (rewrite.Statistics, error) {
	req.Stream = false
	in, err := source.Open(ctx, req)
	if err != nil {
		return rewrite.Statistics{}, err
	}
	defer in.Close()
	l := in.(*listed)
	var files Items
	for _, name := range l.names {
		files = append(files, l.files[name]...)
	}
	return l.in.Statistics(ctx, files)
}

// Timer spaces the looks at something that is followed, so that they take a small share of the time. The zero value is due.
type Timer struct{ due time.Time }

// Do calls look if that is due. One that fails stays due.
func (t *Timer) Do(pause time.Duration, look func() error) error {
	const idleShare = 10
	start := time.Now()
	if start.Before(t.due) {
		return nil
	}
	if err := look(); err != nil {
		return err
	}
	t.due = time.Now().Add(max(pause, idleShare*time.Since(start)))
	return nil
}

// Each calls do for each of some files, for several at once, since they may be far away. It stops at the first error.
func Each[T any](ctx context.Context, files []T, do func(context.Context, T) error) error {
	const atOnce = 16
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i := 0; i < len(files) && running.Err() == nil; i++ {
		group.Go(func() error { return do(running, files[i]) })
	}
	return cmp.Or(group.Wait(), context.Cause(ctx))
}
