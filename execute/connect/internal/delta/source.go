package delta

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/connect/internal/datafile"
	"github.com/pipeplan/pipeplan/rewrite"
)

// followPause is the least time between two looks at a followed table's log.
const followPause = 250 * time.Millisecond

// CheckRead implements [connect.ReadChecker].
func (*Tables) CheckRead(req connect.ReadRequest) error {
	_, err := newView(req)
	return err
}

// Open implements [connect.Source].
func (ts *Tables) Open(ctx context.Context, req connect.ReadRequest) (connect.Input, error) {
	v, err := ts.open(ctx, req)
	if err != nil {
		return nil, err
	}
	in, err := v.input(ctx)
	if err != nil {
		v.Close()
		return nil, err
	}
	return in, nil
}

func (v *view) input(ctx context.Context) (connect.Input, error) {
	switch {
	case !v.exists() && !v.in.Follow:
		return nil, errNoTable(v.req.URI)
	case v.req.Stream && v.streamsByWriter():
		return &writers{view: v}, nil
	case v.in.Follow && v.req.Partitions > 0:
		return nil, datafile.ErrFollowedPartitions(v.req.URI)
	}
	files := &tableFiles{view: v, seen: slices.Collect(maps.Keys(v.req.Saved))}
	return v.in.Listed(ctx, datafile.Lister{List: files.list, Pause: followPause, Closer: v})
}

// Statistics implements [connect.Estimator].
func (ts *Tables) Statistics(ctx context.Context, req connect.ReadRequest) (rewrite.Statistics, error) {
	return datafile.StatisticsOf(ctx, ts, req)
}

// tableFiles lists a table whose partitions are its files.
type tableFiles struct {
	view   *view
	listed bool
	seen   []string // the partitions that a stream has had
}

func (l *tableFiles) list(ctx context.Context) ([]datafile.Partition, error) {
	if l.listed {
		now, err := l.view.refreshed(ctx)
		if err != nil {
			return nil, err
		}
		l.view = now
	}
	l.listed = true
	partitions, err := l.view.partitionsOf(l.view.ordered())
	if err != nil || !l.view.req.Stream {
		return partitions, err
	}
	names := make([]string, len(partitions))
	present := make(map[string]bool, len(partitions))
	for i, p := range partitions {
		names[i], present[p.Name] = p.Name, true
	}
	if slices.ContainsFunc(l.seen, func(name string) bool { return !present[name] }) {
		return nil, l.view.errRewritten()
	}
	l.seen = names
	return partitions, nil
}

func (v *view) errRewritten() error {
	const cause = "rows have been deleted, replaced or compacted under the stream, which could miss or repeat some: replay the job"
	return v.blame(refusal(cause))
}

// partitionsOf gives each of some files a partition, or puts it in that of its writer if partitions were written and are declared.
func (v *view) partitionsOf(files []*added) ([]datafile.Partition, error) {
	declared, written := v.req.Partitions, v.record.Last
	if declared == 0 || !written.Partitioned {
		var items datafile.Items
		for _, file := range files {
			items = append(items, v.item(file))
		}
		if declared > 0 { // The order in which they came says nothing of their keys.
			return nil, v.blame(refusal("it was not written with partitions, but %d are declared: remove them", declared))
		}
		return items.OneEach(), nil
	}
	if err := v.checkDeclared(); err != nil {
		return nil, err
	}
	partitions := make([]datafile.Partition, declared)
	for i, name := range datafile.WriterNames(declared) {
		partitions[i].Name = name
	}
	for _, file := range files {
		p, ours := partOf(file)
		if !ours || p.writer >= declared {
			return nil, v.blame(refusal("it has files that belong to none of the partitions that were written: declare no partitions"))
		}
		partitions[p.writer].Files = append(partitions[p.writer].Files, v.item(file))
	}
	return partitions, nil
}

func (v *view) checkDeclared() error {
	if n := v.req.Partitions; n > 0 && v.record.Generation != "" && n != v.record.MostWriters {
		return v.blame(refusal("it was written with %d partitions, but %d are declared", v.record.MostWriters, n))
	}
	return nil
}
