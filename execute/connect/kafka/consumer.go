package kafka

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// readAhead is how many fetched bytes may wait for an input's readers before only those that are in need get more.
	readAhead = 8 << 20
	// partitionBytes and brokerBytes are the most that one fetch asks of a partition, and of a broker.
	partitionBytes = 1 << 20
	brokerBytes    = 4 << 20
)

// consumer fetches for all the readers of an input, through one client, with at most one request to each broker at a time.
//
// It reads ahead until readAhead bytes wait. After that it fetches for a reader that waits, and, up to an equal share of as many
// bytes again, for those that have caught up. So partitions that the job holds back neither fill the memory nor stall the others.
//
// The client's own consumer would hold a whole fetch for a paused partition, and does not tell how far aborted records have taken it.
type consumer struct {
	topic
	first shape  // the topic as it was opened
	wake  func() // tells the runner that a reader has more

	changed chan struct{} // has the dispatcher look again
	start   func()
	stop    context.CancelFunc
	running sync.WaitGroup

	mu         sync.Mutex
	feeds      []*feed
	buffered   int // bytes
	turns      int
	leaders    []leader
	stale      bool // the leaders must be looked up again
	refreshing bool
	brokers    map[int32]*brokerState

	leadersOnlyUntil time.Time
}

// feed is what the consumer knows of one reader. Its lock guards all but partition and arrived.
type feed struct {
	partition int32
	offset    int64 // to fetch from
	epoch     int32 // the leader epoch of the record before that, or -1
	checked   int32 // the last leader epoch under which the log was seen to reach offset
	stable    int64 // the last stable offset, as last heard
	end       int64 // where fetching stops
	follower  lease

	chunks   []chunk
	buffered int
	turn     int  // when it was last given a chunk
	awaited  bool // its reader is blocked
	arrived  chan struct{}
	closed   bool

	failingSince time.Time
	err          error // it follows the chunks
}

// behind reports whether the partition is known to have more to fetch.
func (f *feed) behind() bool { return f.offset < f.stable }

func newConsumer(ctx context.Context, t topic, first shape, wake func()) *consumer {
	c := &consumer{
		topic: t, first: first, wake: wake, changed: make(chan struct{}, 1),
		leaders: first.leaders, brokers: map[int32]*brokerState{},
	}
	ctx, c.stop = context.WithCancel(ctx)
	// A runner opens all of a stream's partitions before it reads any, and the first fetch should have them all.
	c.start = sync.OnceFunc(func() { c.running.Go(func() { c.dispatch(ctx) }) })
	return c
}

// signal never blocks, given a channel with room for one.
func signal(to chan struct{}) {
	select {
	case to <- struct{}{}:
	default:
	}
}

// add starts fetching a partition that is known to reach stable. If it is bounded, nothing from there on is needed.
func (c *consumer) add(partition int32, at position, stable int64, bounded bool) *feed {
	f := &feed{
		partition: partition, offset: at.Offset, epoch: at.Epoch, checked: at.Epoch,
		stable: stable, end: math.MaxInt64, arrived: make(chan struct{}, 1),
	}
	if bounded {
		f.end = stable
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.feeds = append(c.feeds, f)
	return f
}

func (c *consumer) remove(f *feed) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.feeds = slices.DeleteFunc(c.feeds, func(other *feed) bool { return other == f })
	c.buffered -= f.buffered
	f.chunks, f.buffered, f.closed = nil, 0, true
	signal(c.changed)
}

// take returns a feed's next chunk, if it has one, and otherwise reports whether the partition is known to have more.
func (c *consumer) take(f *feed) (next *chunk, behind bool, err error) {
	c.start()
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(f.chunks) == 0 {
		return nil, f.behind(), f.err
	}
	next = new(f.chunks[0])
	f.chunks = slices.Delete(f.chunks, 0, 1)
	f.buffered -= len(next.batches)
	c.buffered -= len(next.batches)
	signal(c.changed)
	return next, true, nil
}

// await has a feed fetched before the others. It returns when the feed may have changed, and reports whether that was in time.
func (c *consumer) await(ctx context.Context, f *feed, deadline <-chan time.Time) (inTime bool, err error) {
	c.setAwaited(f, true)
	defer c.setAwaited(f, false)
	signal(c.changed)
	select {
	case <-f.arrived:
		return true, nil
	case <-deadline:
		return false, nil
	case <-ctx.Done():
		return false, context.Cause(ctx)
	}
}

func (c *consumer) setAwaited(f *feed, awaited bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.awaited = awaited
}

// fail notes that a feed could not be fetched. The reader gets the error
// if time cannot mend it, or has not within the timeout. The lock is held.
func (c *consumer) fail(f *feed, err error) {
	if f.failingSince.IsZero() {
		f.failingSince = time.Now()
	}
	c.stale = true
	if isFinal(err) || time.Since(f.failingSince) >= c.timeout {
		f.err = err
		signal(f.arrived)
	}
}

func (c *consumer) close() {
	c.stop()
	c.running.Wait()
}
