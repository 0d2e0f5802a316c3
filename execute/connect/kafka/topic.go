package kafka

import (
	"context"
	"encoding/hex"
	"errors"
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

func (c *Cluster) dial(name string, ours ...kgo.Opt) (topic, error) {
	// kadm finds partitions in the client's cache, and must see a new one soon.
	client, err := kgo.NewClient(c.options(append(ours, kgo.MetadataMinAge(100*time.Millisecond))...)...)
	if err != nil {
		return topic{}, failure("connecting to", name, err)
	}
	return topic{name, client, c.config.Timeout}, nil
}

// shape is what a topic is now.
type shape struct {
	id         string // "" if the broker is too old to give one
	partitions int
}

func (t topic) shape(ctx context.Context) (s shape, err error) {
	ctx, cancel := context.WithTimeout(ctx, t.timeout)
	defer cancel()
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &t.name}}
	resp, err := req.RequestWith(ctx, t.client)
	if err == nil {
		err = kerr.UnknownTopicOrPartition
		for _, found := range resp.Topics {
			err, s.partitions = kerr.ErrorForCode(found.ErrorCode), len(found.Partitions)
			if found.TopicID != [16]byte{} {
				s.id = hex.EncodeToString(found.TopicID[:])
			}
		}
	}
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition), err == nil && s.partitions == 0:
		// A broker that has just started may say so too, so this is worth another attempt.
		return s, failure("looking for", t.name, kerr.UnknownTopicOrPartition)
	case err != nil:
		return s, failure("looking for", t.name, err)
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

// retry calls try until the broker's answer is not one that time can mend.
func retry(ctx context.Context, try func() error) error {
	for wait := 10 * time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := try()
		if !kerr.IsRetriable(err) && !errors.Is(err, kerr.ConcurrentTransactions) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait):
		}
	}
}
