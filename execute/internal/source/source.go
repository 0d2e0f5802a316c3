package source

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/contribution"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
	"github.com/pipeplan/pipeplan/internal/planning/logic"
	"github.com/pipeplan/pipeplan/partition"
	"github.com/pipeplan/pipeplan/plan"
)

// Source is a step with no parent: an input, another job's output, or a custom step, which has no partitions.
type Source struct {
	Step    plan.Step
	Task    partition.Task
	Streams bool
	Ended   bool

	driver   *Driver
	shards   int
	input    connect.Input
	receiver *contribution.Receiver // if it is a contribution
	borrowed bool                   // the input is that of another step, which reads the same source
	columns  graph.Schema           // those that are read
	checkKey bool
	buffers  []*buffer // by worker

	late, setAside, rejected atomic.Int64

	active     []*Partition // in the order in which they were found: those that are not retired, and at most as many that are
	unfinished int          // those that are not
	listed     []string     // the names that were last listed
	byName     map[string]*Partition
	growing    bool
	streamState
}

// Partition is one of a source's. The worker that has claimed it may use its reader.
type Partition struct {
	Name string
	// Shard is the one that its rows go to, or -1 for any.
	Shard int

	index    int
	reader   connect.Reader
	claimed  bool
	reading  int // splits
	finished bool
	retired  bool
	progress // in a stream
}

func newSource(d *Driver, task partition.Task, shards int) *Source {
	step := d.job.Steps[task.Step]
	s := &Source{Step: step, Task: task, driver: d, shards: shards, byName: map[string]*Partition{}}
	s.Streams = d.job.Mode == graph.Stream && !step.Static
	s.buffers = make([]*buffer, d.job.Profile.Parallelism)
	s.schedule = newSchedule()
	s.Watermark, s.newest, s.timeAt = NoWatermark, NoWatermark, -1
	if !step.IsSource() {
		return s
	}
	s.receiver = contribution.NewReceiver(d.job, step)
	s.checkKey = d.CheckKey(task) && partitioner.Named(step.Dataset.Source.Partitioner) != nil
	if s.Streams {
		s.Time = logic.EventTime(step.Op, step.Dataset.OrderedBy)
	}
	s.columns = logic.Only(step.Dataset.Schema, func(name string) bool {
		isKey := s.checkKey && slices.Contains(step.Dataset.Source.Key, name)
		mayBeLate := d.Late != nil && s.Time.Column != "" && !step.Dataset.Stored // The handler gets whole rows.
		return isKey || mayBeLate || step.Schema.Index(name) >= 0
	})
	s.timeAt = s.columns.Index(s.Time.Column)
	return s
}

func (s *Source) call(call func() error) error { return s.driver.Call(s.Task.Step, call) }

// Open opens the source, unless it is open, and finds the partitions that it has now.
func (s *Source) Open(ctx context.Context) error {
	if s.input != nil {
		return nil
	}
	req := connect.ReadRequest{Columns: s.columns, Stream: s.Streams, BatchRows: s.driver.BatchRows}
	if declared, ok := s.Step.Op.(graph.Input); ok && declared.MaxBadRows > 0 {
		req.Reject = func(bad *connect.RowError) error { return s.reject(ctx, bad, declared.MaxBadRows) }
	}
	if s.Streams {
		req.Wake, req.Resumed = s.wake, len(s.saved) > 0
		req.Saved = make(map[string][]byte, len(s.saved))
		for name, saved := range s.saved {
			req.Saved[name] = saved.Position
		}
	}
	s.input = s.shared()
	s.borrowed = s.input != nil
	if s.Step.IsSource() && !s.borrowed {
		if err := s.call(func() error { return s.openInput(ctx, req) }); err != nil {
			return err
		}
	}
	return s.discover(ctx)
}

func (s *Source) openInput(ctx context.Context, req connect.ReadRequest) error {
	input, err := s.driver.Open(ctx, s.Step, req)
	switch {
	case err != nil && s.receiver != nil:
		return fmt.Errorf("the contribution of %s is missing, or cannot be read: %w", s.receiver.Sender(), err)
	case err != nil:
		return err
	case s.receiver != nil:
		input = s.receiver.Wrap(input)
	}
	s.input = input
	return nil
}

// update changes the source under the lock. It fails if that leaves nothing to read of a contribution that is not whole.
func (s *Source) update(change func()) error {
	var err error
	s.driver.Update(func() {
		change()
		err = s.checkWhole()
	})
	if err != nil {
		return s.call(func() error { return err })
	}
	return nil
}

// shared returns the input of another step that reads the same source, if one can serve both. They then see the same data.
func (s *Source) shared() connect.Input {
	for _, other := range s.driver.Sources {
		if other.Step.ID == s.Step.ID && other.scanner() != nil {
			return other.input
		}
	}
	return nil
}

// scanner returns the source's input if that may skip rows, and otherwise nil.
func (s *Source) scanner() connect.Scanner {
	declared, _ := s.Step.Op.(graph.Input)
	if scanner, ok := s.input.(connect.Scanner); ok && !s.Streams && declared.MaxBadRows == 0 {
		return scanner
	}
	return nil
}

// openTable opens a partition that is read from its start to its end.
func (s *Source) openTable(ctx context.Context, p *Partition) error {
	var filters []connect.Filter
	if s.driver.Filters != nil && s.scanner() != nil {
		filters = s.driver.Filters(s.Task.Step)
	}
	if len(filters) == 0 && !s.borrowed {
		return p.open(ctx, s.input, nil)
	}
	reader, err := s.scanner().Scan(ctx, p.Name, s.columns, filters)
	if err == nil {
		p.reader = reader
	}
	return err
}

func (s *Source) reject(ctx context.Context, bad *connect.RowError, most int) error {
	if int(s.rejected.Add(1)) > most {
		over := *bad
		over.Cause = fmt.Sprintf("more than the %s that max_bad_rows allows, this one being: %s", phrase.Count(most, "bad row"), bad.Cause)
		return &over
	}
	s.setAside.Add(1)
	if s.driver.SetAside == nil {
		return nil
	}
	return s.driver.SetAside(ctx, s.Step, bad)
}

// discover finds the new partitions. A stream's are opened, and so have positions even while they are quiet.
// They all start to count at once, so that none is late for coming second.
func (s *Source) discover(ctx context.Context) error {
	var fresh []*Partition
	var listing connect.Listing
	err := s.call(func() (err error) {
		if s.input == nil {
			return nil
		}
		if listing, err = s.input.Partitions(ctx); err != nil {
			return err
		}
		fresh, err = s.adopt(ctx, listing)
		return err
	})
	if err != nil {
		return err
	}
	return s.update(func() {
		for _, p := range fresh {
			if s.Streams {
				p.watermark = max(p.watermark, s.Watermark)
				s.ready.fix(p)
				s.holding.fix(p)
			}
		}
		s.unfinished += len(fresh)
		s.active, s.growing = append(s.active, fresh...), s.Streams && listing.Growing
		s.driver.Changes += len(fresh)
		if s.Streams {
			s.Settle()
		}
	})
}

// adopt returns the listed partitions that are new, and that this pipeline takes.
func (s *Source) adopt(ctx context.Context, listing connect.Listing) (fresh []*Partition, err error) {
	declared, found := s.Step.Dataset.Source.Partitions, len(listing.Names)
	if declared > 0 && found != declared && (found > 0 || !listing.Growing) {
		return nil, fmt.Errorf("it has %s where %d are declared; correct its source's partitions", phrase.Count(found, "partition"), declared)
	}
	if slices.Equal(listing.Names, s.listed) {
		return nil, nil
	}
	for i, name := range listing.Names {
		if s.byName[name] != nil {
			continue
		}
		p := &Partition{Name: name, index: i}
		p.Shard = s.shardOf(i)
		if s.Task.Assignment != nil && p.Shard < 0 {
			continue
		}
		if s.Streams {
			if err := s.start(ctx, p); err != nil {
				return nil, err
			}
		}
		s.byName[name] = p
		fresh = append(fresh, p)
	}
	s.listed = append(s.listed[:0], listing.Names...)
	return fresh, nil
}

// retire forgets a partition once it has finished and none of its splits is being read,
// and reports whether it did. The lock is held.
func (s *Source) retire(p *Partition) bool {
	if !p.finished || p.reading > 0 || p.retired {
		return false
	}
	p.retired, p.ahead = true, nil
	s.unfinished--
	for len(s.active) > 0 && s.active[0].retired {
		s.active = s.active[1:]
	}
	if len(s.active) > 2*s.unfinished {
		s.active = slices.DeleteFunc(s.active, func(p *Partition) bool { return p.retired })
	}
	s.Settle()
	return true
}

// Settle ends the source if it has no more rows. The lock is held. A table that may
// have no partition needs a call, once its executor is ready for its end.
func (s *Source) Settle() {
	if s.Ended || s.unfinished > 0 || s.growing || s.checkWhole() != nil {
		return
	}
	s.Ended = true
	s.driver.Changes++
	s.driver.OnEnd(s)
}

func (p *Partition) open(ctx context.Context, input connect.Input, position []byte) error {
	reader, err := input.Read(ctx, p.Name, position)
	if err == nil {
		p.reader = reader
	}
	return err
}

func (p *Partition) closeReader() error {
	reader := p.reader
	if reader == nil {
		return nil
	}
	p.reader = nil
	return reader.Close()
}
