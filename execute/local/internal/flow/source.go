package flow

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/column"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/keys"
	"github.com/pipeplan/pipeplan/execute/local/internal/op"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/partition"
)

// source is a task with no parent: an input, another job's output, or a custom
// step, which has no input and gives all its rows when it is ended.
//
// The pool's lock guards it and its partitions, except what a worker has claimed.
type source struct {
	*task
	flow    *Flow
	input   connect.Input
	columns graph.Schema // those that are read
	inlets  []*inlet     // by shard
	lanes   []*lane      // by worker

	parts    []*part // those that have not finished
	byName   map[string]*part
	ended    bool
	rejected atomic.Int64

	gates      []*task // joins that look its rows up, and would have to hold them until their tables are whole
	feedsTable bool
	clock      // in a stream
}

// part is a partition.
type part struct {
	name   string
	index  int
	shard  int // or -1 for any
	reader connect.Reader

	claimed  bool // a worker is using the reader
	reading  int  // splits
	finished bool
	pace     // in a stream
}

// lane is what one worker needs to read one source.
type lane struct {
	batch  *column.Batch
	keep   *op.Projection
	key    *op.Projection
	placer *keys.Placer

	onTime, late, ahead []uint32
}

func (f *Flow) addSource(t *task) {
	s := &source{task: t, flow: f, columns: t.schema, byName: map[string]*part{}, lanes: make([]*lane, f.job.Profile.Parallelism)}
	for i, sh := range t.shards {
		var receiver op.Receiver = t.outlets[i]
		if !t.step.IsSource() {
			receiver = port{t.tally, t.operators[i].Port(0)}
		}
		s.inlets = append(s.inlets, &inlet{shard: sh, receiver: receiver})
	}
	f.sources = append(f.sources, s)
	if s.streams() {
		s.setClock()
	}
}

func (s *source) streams() bool { return s.flow.stream && !s.step.Static }

// open opens the input, if the source has one.
func (s *source) open() (err error) {
	if !s.step.IsSource() {
		return nil
	}
	req := connect.ReadRequest{Columns: s.columns, Stream: s.streams(), BatchRows: s.flow.BatchRows}
	if declared, ok := s.step.Op.(graph.Input); ok && declared.MaxBadRows > 0 {
		req.Reject = func(bad *connect.RowError) error { return s.reject(bad, declared.MaxBadRows) }
	}
	if s.streams() {
		req.Wake = s.wake
		req.Resumed = s.flow.resumed != nil && len(s.flow.resumed.Sources[s.Step].Partitions) > 0
	}
	s.input, err = s.flow.Open(s.flow.ctx, s.step, req)
	return err
}

func (s *source) reject(bad *connect.RowError, most int) error {
	if int(s.rejected.Add(1)) > most {
		over := *bad
		over.Cause = fmt.Sprintf("more than the %s that max_bad_rows allows, this one being: %s", phrase.Count(most, "bad row"), bad.Cause)
		return &over
	}
	s.setAside.Add(1)
	return s.flow.SetAside(s.flow.ctx, s.step, bad)
}

// list returns the partitions that are new, and that this pipeline takes.
func (s *source) list() (fresh []*part, growing bool, err error) {
	if s.input == nil {
		return nil, false, nil
	}
	listing, err := s.input.Partitions(s.flow.ctx)
	if err != nil {
		return nil, false, err
	}
	if declared := s.step.Dataset.Source.Partitions; declared > 0 && len(listing.Names) != declared && (len(listing.Names) > 0 || !listing.Growing) {
		return nil, false, fmt.Errorf("it has %s where %d are declared; correct its source's partitions", phrase.Count(len(listing.Names), "partition"), declared)
	}
	for i, name := range listing.Names {
		p := &part{name: name, index: i, shard: slices.IndexFunc(s.Assignment, func(r partition.Range) bool { return r.First <= i && i < r.End })}
		if s.byName[name] == nil && (s.Assignment == nil || p.shard >= 0) {
			fresh = append(fresh, p)
		}
	}
	return fresh, listing.Growing, nil
}

func (s *source) lane(worker int) (_ *lane, err error) {
	if s.lanes[worker] != nil {
		return s.lanes[worker], nil
	}
	l := &lane{batch: column.NewBatch(s.columns)}
	l.keep, err = op.Project(s.columns, s.schema)
	if declared := s.step.Dataset.Source; err == nil && s.CheckKey && !s.flow.TrustKeys && partitioner.Named(declared.Partitioner) != nil {
		l.key, l.placer, err = newPlacer(s.columns, declared)
	}
	s.lanes[worker] = l
	return l, err
}

// pump sends the rows of a split to their shard. Sift, unless nil, first sets a batch's selection.
func (s *source) pump(worker int, p *part, split connect.Split, sift func(*lane, *vec.Batch) error) error {
	l, err := s.lane(worker)
	to := s.inlets[worker%len(s.inlets)]
	if p.shard >= 0 {
		to = s.inlets[p.shard]
	}
	for over := false; err == nil && !over; {
		b := (*vec.Sealed)(l.batch).Open()
		err = s.timed(func() (err error) {
			if over, err = connections.ReadSplit(s.flow.ctx, split, l.batch); err == nil && b.N > 0 {
				err = s.checkKey(l, p, b)
			}
			if err == nil && b.N > 0 && sift != nil {
				err = sift(l, b)
			}
			return err
		})
		if err == nil && b.Rows() > 0 {
			err = to.send(l.keep.View(b))
		}
	}
	return err
}

func (s *source) checkKey(l *lane, p *part, b *vec.Batch) error {
	if l.placer == nil {
		return nil
	}
	cols := l.key.View(b).Cols
	for i, place := range l.placer.Place(cols, b.N) {
		if int(place) != p.index {
			where := fmt.Sprintf("partition %d (%s) has a key that %s puts in partition %d", p.index, p.name, s.step.Dataset.Source.Partitioner, place)
			return op.FalseKey([]string{s.step.ID}, where, cols, i)
		}
	}
	return nil
}

// retire forgets a partition once it has finished and none of its splits is being read,
// and reports whether it did. The pool's lock is held.
func (s *source) retire(p *part) bool {
	if !p.finished || p.reading > 0 {
		return false
	}
	i := slices.Index(s.parts, p)
	if i >= 0 {
		s.parts = slices.Delete(s.parts, i, i+1)
	}
	return i >= 0
}

// finish ends the source if it has no more rows. The pool's lock is held.
func (s *source) finish() {
	if s.ended || len(s.parts) > 0 || s.growing {
		return
	}
	s.ended, s.flow.changes = true, s.flow.changes+1
	for _, in := range s.inlets {
		s.flow.pool.posted = append(s.flow.pool.posted, in.ending)
	}
}

func (p *part) closeReader() error {
	reader := p.reader
	p.reader = nil
	if reader == nil {
		return nil
	}
	return reader.Close()
}

func (s *source) close() error {
	var faults []error
	for _, p := range s.byName {
		faults = append(faults, p.closeReader())
	}
	if s.input != nil {
		faults = append(faults, s.input.Close())
	}
	return errors.Join(faults...)
}
