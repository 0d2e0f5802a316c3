package kafka

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var errTruncated = errors.New("the log has been truncated")

// checkEpochs asks a new leader where the epochs of the last fetched records end. If that is before
// a feed's offset, the leader never had some records that were read, and may have others at their offsets.
func (c *consumer) checkEpochs(ctx context.Context, next fetch) error {
	topic := kmsg.OffsetForLeaderEpochRequestTopic{Topic: c.name}
	asked := map[int32]*fetchPart{}
	for i, part := range next.parts {
		if part.epoch < 0 || part.leaderEpoch < 0 || part.leaderEpoch == part.checked {
			continue
		}
		topic.Partitions = append(topic.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: part.feed.partition, CurrentLeaderEpoch: part.leaderEpoch, LeaderEpoch: part.epoch,
		})
		next.parts[i].err = kerr.UnknownTopicOrPartition // unless the answer has it
		asked[part.feed.partition] = &next.parts[i]
	}
	if len(asked) == 0 {
		return nil
	}
	req := kmsg.NewPtrOffsetForLeaderEpochRequest()
	req.ReplicaID, req.Topics = -1, []kmsg.OffsetForLeaderEpochRequestTopic{topic}
	resp, err := req.RequestWith(ctx, c.client.Broker(int(next.broker)))
	if err != nil {
		for _, part := range asked {
			part.err = err
		}
		return err
	}
	for _, topic := range resp.Topics {
		for _, answer := range topic.Partitions {
			part := asked[answer.Partition]
			if part == nil {
				continue
			}
			part.err = kerr.ErrorForCode(answer.ErrorCode)
			if part.err == nil && answer.EndOffset >= 0 && answer.EndOffset < part.offset {
				part.err = errTruncated
			}
		}
	}
	return nil
}
