package flink

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/connections"
	"github.com/pipeplan/pipeplan/execute/internal/enginehost"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/internal/sqlgen"
	"github.com/pipeplan/pipeplan/graph"
)

// The bounds of a source before its first row, and after its last.
const (
	unbounded = math.MinInt64
	finished  = math.MaxInt64
)

// listEvery is how often a growing source is asked for new partitions.
const listEvery = 250 * time.Millisecond

// feed sends one source to Flink, as numbered files. It decides which rows are late and
// what the watermark is, since Flink's own rules depend on speed and on the order of files.
type feed struct {
	in     *enginehost.Input
	node   string
	time   *graph.EventTime // nil if the rows have none
	clock  sqlgen.Clock
	dir    *disk.Dir
	folder string

	mark   *mark
	lanes  map[string]*lane
	active []*lane
	listed bool // no more partitions will come
	relist time.Time
	ended  bool
	turns  int
	sent   int // files
}

// lane is a partition that is being read.
type lane struct {
	enginehost.Partition
	*position
	reader connect.Reader // nil until its first turn, and after its end
	turn   int
	active time.Time // when it last had rows
	idle   bool
}

// backlog reports whether Flink has yet to read more than some number of files.
func (f *feed) backlog(files int) bool {
	if f.sent <= files {
		return false
	}
	_, err := f.dir.Lstat(path.Join(f.folder, strconv.Itoa(f.sent-files-1)))
	return !disk.Missing(err)
}

// send adds a file of frames, and then the watermark.
func (f *feed) send(frames []byte) error {
	switch bound := f.mark.Bound; {
	case bound == finished:
		frames = appendWord(frames, watermarkFrame, math.MaxInt64)
	case bound != unbounded:
		frames = appendWord(frames, watermarkFrame, f.clock.Watermark(bound))
	}
	f.sent++
	return f.dir.Replace(path.Join(f.folder, strconv.Itoa(f.sent-1)), path.Join(f.folder, "next"), frames)
}

func (f *feed) list(ctx context.Context) error {
	if f.listed || time.Now().Before(f.relist) {
		return nil
	}
	f.relist = time.Now().Add(listEvery)
	partitions, growing, err := f.in.Partitions(ctx)
	for _, p := range partitions {
		if f.lanes[p.Name] != nil {
			continue
		}
		if f.mark.Partitions[p.Name] == nil {
			f.mark.Partitions[p.Name] = &position{Bound: unbounded}
		}
		f.lanes[p.Name] = &lane{Partition: p, position: f.mark.Partitions[p.Name], active: time.Now()}
		f.active = append(f.active, f.lanes[p.Name])
	}
	f.listed = !growing
	return err
}

// step sends one split, of the partition with the least bound that has one. It reports
// whether it got anywhere.
func (f *feed) step(ctx context.Context) (moved bool, err error) {
	if err := f.list(ctx); err != nil || f.ended {
		return false, err
	}
	slices.SortFunc(f.active, func(a, b *lane) int { return cmp.Or(cmp.Compare(a.Bound, b.Bound), cmp.Compare(a.turn, b.turn)) })
	var frames []byte
	for i := 0; !moved && i < len(f.active); i++ {
		if frames, moved, err = f.read(ctx, f.active[i]); err != nil {
			return false, err
		}
	}
	before := f.mark.Bound
	f.ended = f.listed && len(f.active) == 0
	if f.ended && f.time != nil {
		f.mark.Bound = finished
	} else if l := f.holder(); l != nil {
		f.mark.Bound = max(before, l.Bound)
	} else {
		for _, p := range f.mark.Partitions { // None holds it back.
			f.mark.Bound = max(f.mark.Bound, p.Bound)
		}
	}
	if len(frames) > 0 || f.mark.Bound != before {
		err = f.send(frames)
	}
	return moved || f.ended || f.mark.Bound != before, err
}

// holder returns the partition with the least bound of those that can hold it back, or nil.
func (f *feed) holder() (least *lane) {
	for _, l := range f.active {
		if !l.idle && (least == nil || l.Bound < least.Bound) {
			least = l
		}
	}
	return least
}

func (f *feed) read(ctx context.Context, l *lane) (frames []byte, moved bool, err error) {
	if l.reader == nil {
		if l.reader, err = f.in.Read(ctx, l.Partition, l.At); err != nil {
			return nil, false, err
		}
	}
	f.turns++
	l.turn = f.turns
	split, ended, err := connections.NextSplit(ctx, l.reader, true)
	switch {
	case ended:
		l.reader.Close()
		l.reader, f.active = nil, slices.DeleteFunc(f.active, func(other *lane) bool { return other == l })
		return nil, true, nil
	case err != nil || split == nil:
		l.idle = f.time != nil && f.time.Idle > 0 && time.Since(l.active) >= f.time.Idle
		return nil, false, f.in.Fail(err)
	}
	err = f.in.Drain(ctx, l.Partition, split, func(b *vec.Batch) (left enginehost.LeftOut, err error) {
		frames, left, err = f.encode(frames, l, b)
		return left, err
	})
	l.At, l.active, l.idle = slices.Clone(l.reader.Position()), time.Now(), false
	return frames, true, err
}

// encode appends the rows that are on time, each with its rowtime.
func (f *feed) encode(frames []byte, l *lane, b *vec.Batch) (_ []byte, left enginehost.LeftOut, err error) {
	if f.time == nil {
		for row := range b.N {
			frames = appendRow(frames, b, row)
		}
		return frames, left, nil
	}
	times, limit := b.Cols[b.Schema.Index(f.time.Column)], time.Now().Add(f.time.MaxAhead).UnixMicro()
	for row, t := range times.Ints[:b.N] {
		switch {
		case times.IsNull(row):
			return nil, left, execute.Permanent(fmt.Errorf("a row of %q has no time: its %q is NULL", l.Name, f.time.Column))
		case t < max(l.Bound, f.mark.Bound):
			left.Late++
		case f.time.MaxAhead > 0 && t > limit:
			left.Ahead++
		default:
			frames = appendWord(appendRow(frames, b, row), 1, f.clock.Rowtime(t))
			l.Bound = max(l.Bound, t-f.time.Delay.Microseconds())
		}
	}
	return frames, left, nil
}

// acknowledge tells the readers that what they have given is committed.
func (f *feed) acknowledge() {
	for _, l := range f.active {
		if reader, ok := l.reader.(connect.Acknowledger); ok && l.At != nil {
			reader.Acknowledge(l.At)
		}
	}
}

func (f *feed) close() {
	for _, l := range f.active {
		if l.reader != nil {
			l.reader.Close()
		}
	}
	f.in.Close()
}
