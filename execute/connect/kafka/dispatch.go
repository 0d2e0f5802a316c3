package kafka

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// longPoll is how long a broker may keep a fetch that finds nothing.
	longPoll = 250 * time.Millisecond
	// pollEvery is how often a broker is asked for news while it may not keep a fetch.
	pollEvery = 25 * time.Millisecond
	// refreshEvery is the least time between two look-ups of the leaders.
	refreshEvery = 100 * time.Millisecond
)

type brokerState struct {
	busy  bool
	asked time.Time
}

// dispatch starts the fetches that are due, until the context ends.
func (c *consumer) dispatch(ctx context.Context) {
	tick := time.NewTicker(pollEvery)
	defer tick.Stop()
	for {
		if failed := c.startFetches(ctx); failed {
			c.wake()
		}
		select {
		case <-ctx.Done():
			return
		case <-c.changed:
		case <-tick.C:
		}
	}
}

// startFetches reports whether it has given up on a partition with no leader.
func (c *consumer) startFetches(ctx context.Context) (failed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	byBroker := map[int32][]*feed{}
	for _, f := range c.feeds {
		switch broker := c.brokerOf(f); {
		case f.err != nil || f.offset >= f.end:
		case broker < 0:
			c.fail(f, kerr.LeaderNotAvailable)
			failed = failed || f.err != nil
		case c.brokers[broker] == nil || !c.brokers[broker].busy:
			byBroker[broker] = append(byBroker[broker], f)
		}
	}
	for broker, feeds := range byBroker {
		if c.brokers[broker] == nil {
			c.brokers[broker] = new(brokerState)
		}
		state := c.brokers[broker]
		if next, due := c.plan(broker, feeds); due {
			state.busy, state.asked = true, time.Now()
			c.running.Go(func() { c.run(ctx, next, state) })
		}
	}
	if c.stale && !c.refreshing {
		c.stale, c.refreshing = false, true
		c.running.Go(func() { c.refresh(ctx) })
	}
	return failed
}

// plan returns the next fetch of some of a broker's feeds, and whether it is due. The lock is held.
func (c *consumer) plan(broker int32, feeds []*feed) (next fetch, due bool) {
	all := len(feeds)
	feeds = slices.DeleteFunc(feeds, func(f *feed) bool {
		limit, _ := c.allowance(f)
		if limit <= 0 {
			f.failingSince = time.Time{} // Time in which it is not asked for does not count.
		}
		return limit <= 0
	})
	// A broker fills its answer in order, and gives a batch that is over the limits only to the first partition that has any.
	// The runner takes partitions in turn too, so what is read ahead is most likely what it wants next.
	slices.SortFunc(feeds, func(a, b *feed) int {
		return cmp.Or(a.urgency()-b.urgency(), a.turn-b.turn, cmp.Compare(a.partition, b.partition))
	})
	next = fetch{broker: broker, rack: c.rack()}
	taken, backlog := map[int32]bool{}, false
	for _, f := range feeds {
		if taken[f.partition] { // Two readers may have the same one.
			continue
		}
		taken[f.partition] = true
		backlog = backlog || f.behind()
		leader := leaderOf(c.leaders, f.partition)
		part := fetchPart{
			feed: f, offset: f.offset, epoch: f.epoch, checked: f.checked,
			leaderEpoch: leader.epoch, ofFollower: broker != leader.broker,
		}
		part.limit, part.rationed = c.allowance(f)
		next.parts = append(next.parts, part)
	}
	// A feed that is left out may soon be wanted, and would then wait for the broker to give up this fetch.
	if !backlog && len(next.parts) == all {
		hosts, _ := c.client.OptValue(kgo.FetchMaxWait).(time.Duration)
		next.wait = min(longPoll, hosts)
	}
	next.paced = !backlog && next.wait == 0
	early := next.paced && time.Since(c.brokers[broker].asked) < pollEvery
	return next, len(next.parts) > 0 && !early
}

// urgency is least for a feed whose reader can do nothing.
func (f *feed) urgency() int {
	switch {
	case len(f.chunks) > 0:
		return 2
	case f.awaited:
		return 0
	}
	return 1
}

// allowance returns how many bytes to ask for a feed now, and whether more than that must be dropped. The lock is held.
func (c *consumer) allowance(f *feed) (limit int, rationed bool) {
	switch {
	case f.urgency() == 0, c.buffered < readAhead && f.buffered < partitionBytes:
		return partitionBytes, false
	case f.behind():
		return 0, true
	}
	return min(partitionBytes, max(1, readAhead/len(c.feeds))) - f.buffered, true
}

// run makes a fetch, and then frees its broker.
func (c *consumer) run(ctx context.Context, next fetch, state *brokerState) {
	started := time.Now()
	if c.fetch(ctx, next) {
		c.wake()
	} else if !next.paced {
		pause(ctx, pollEvery-time.Since(started)) // A broker that fails at once is not asked in a tight loop.
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	state.busy = false
	signal(c.changed)
}

// refresh looks up the leaders. If that fails, so will the next fetch, which asks for it again.
func (c *consumer) refresh(ctx context.Context) {
	now, err := c.metadata(ctx)
	recreated := err == nil && now.id != c.first.id
	c.mu.Lock()
	if recreated {
		for _, f := range c.feeds {
			c.fail(f, errRecreated)
		}
	} else if err == nil {
		c.leaders = now.leaders
	}
	c.mu.Unlock()
	if recreated {
		c.wake()
	}
	signal(c.changed)

	pause(ctx, refreshEvery)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refreshing = false
}
