package kafka

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// topic asks the cluster about one topic. Its errors are fit for a pipeline's author.
type topic struct {
	name    string
	client  *kgo.Client
	timeout time.Duration
}

func (c *Cluster) dial(name string) (topic, error) {
	client, err := kgo.NewClient(c.options(
		kgo.MetadataMinAge(100*time.Millisecond), // kadm finds partitions in the client's cache, and must see a new one soon.
		kgo.RequiredAcks(kgo.AllISRAcks()),       // The client puts its own setting in each request that produces.
	)...)
	if err != nil {
		return topic{}, failure("connecting to", name, err)
	}
	return topic{name: name, client: client, timeout: c.config.Timeout}, nil
}

// shape is what a topic is now.
type shape struct {
	uuid       [16]byte // zero if the broker is too old to give one
	id         string   // that in hexadecimal, or ""
	partitions int
	leaders    []leader // by partition
}

// leader is the broker that has a partition, and its leader epoch. Each is -1 if it is not known.
type leader struct{ broker, epoch int32 }

func leaderOf(leaders []leader, partition int32) leader {
	if partition < 0 || int(partition) >= len(leaders) {
		return leader{broker: -1, epoch: -1}
	}
	return leaders[partition]
}

func (t topic) shape(ctx context.Context) (shape, error) {
	s, err := t.metadata(ctx)
	if err != nil {
		return s, failure("looking for", t.name, err)
	}
	return s, nil
}

// metadata is shape, with the client's own error.
func (t topic) metadata(ctx context.Context) (shape, error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	resp, err := req.RequestWith(ctx, t.client)
	switch {
	case err != nil:
		return shape{}, err
	case len(resp.Topics) == 1 && resp.Topics[0].ErrorCode != 0:
		return shape{}, kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	case len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) == 0:
		return shape{}, kerr.UnknownTopicOrPartition // A broker that has just started may say so too.
	}
	found := resp.Topics[0]
	s := shape{uuid: found.TopicID, partitions: len(found.Partitions)}
	if s.uuid != [16]byte{} {
		s.id = hex.EncodeToString(s.uuid[:])
	}
	s.leaders = slices.Repeat([]leader{{broker: -1, epoch: -1}}, s.partitions)
	for _, p := range found.Partitions {
		if p.Partition >= 0 && int(p.Partition) < s.partitions {
			s.leaders[p.Partition] = leader{broker: p.Leader, epoch: p.LeaderEpoch}
		}
	}
	return s, nil
}

// lister is one of kadm's ways to list offsets.
type lister func(*kadm.Client, context.Context, ...string) (kadm.ListedOffsets, error)

// offsets returns one for each of the first count partitions.
func (t topic) offsets(ctx context.Context, list lister, count int) (found []int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	err = retry(ctx, func() error {
		listed, err := list(kadm.NewClient(t.client), ctx, t.name)
		if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok && len(shards.Errs) > 0 {
			return shards.Errs[0].Err
		} else if err != nil {
			return err
		}
		found = make([]int64, count)
		for p := range found {
			o, ok := listed.Lookup(t.name, int32(p))
			if !ok {
				return kerr.UnknownTopicOrPartition
			} else if o.Err != nil {
				return o.Err
			}
			found[p] = o.Offset
		}
		return nil
	})
	if err != nil {
		return nil, failure("listing the offsets of", t.name, err)
	}
	return found, nil
}

// settings are those of a topic's that matter here.
type settings struct {
	compacted bool
	batchSize int // 0 if not known
}

// settings returns the zero value if the credentials may not ask.
func (t topic) settings(ctx context.Context) (s settings, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	all, err := kadm.NewClient(t.client).DescribeTopicConfigs(ctx, t.name)
	if _, denied := errors.AsType[*kadm.AuthError](err); err != nil && !denied {
		return s, failure("describing", t.name, err)
	}
	for _, resource := range all {
		for _, config := range resource.Configs {
			switch config.Key {
			case "cleanup.policy":
				s.compacted = strings.Contains(config.MaybeValue(), "compact")
			case "max.message.bytes":
				s.batchSize, _ = strconv.Atoi(config.MaybeValue())
			}
		}
	}
	return s, nil
}

// retry calls try until the broker's answer is not one that time can mend. The client has already tried a lost connection again.
func retry(ctx context.Context, try func() error) error { return retryIf(ctx, isRetriable, try) }

func retryIf(ctx context.Context, again func(error) bool, try func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := try()
		if err == nil || !again(err) || !pause(ctx, wait) {
			return err
		}
	}
}

func isRetriable(err error) bool {
	return kerr.IsRetriable(err) || errors.Is(err, kerr.ConcurrentTransactions)
}

// isTransient also takes a failure to reach a broker, whose partitions may move to another.
func isTransient(err error) bool {
	_, answered := errors.AsType[*kerr.Error](err)
	return !answered || isRetriable(err)
}

// pause waits, and reports whether the context has lasted.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}
