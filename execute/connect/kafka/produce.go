package kafka

import (
	"context"
	"errors"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// produce sends a batch to each of some partitions, and removes from the map those that are taken.
// One that gets no answer is sent again, since the broker knows a repeat by its sequence number.
func (p *producer) produce(ctx context.Context, batches map[int32][]byte) error {
	if len(batches) == 0 {
		return nil
	}
	return retryIf(ctx, isTransient, func() error {
		if p.leaders == nil {
			now, err := p.metadata(ctx)
			if err != nil {
				return err
			}
			p.leaders = now.leaders
		}
		err := p.produceOnce(ctx, batches)
		if err != nil {
			p.leaders = nil
		}
		return err
	})
}

// produceOnce makes one request of each leader. Of several errors, it prefers one that time cannot mend.
func (p *producer) produceOnce(ctx context.Context, batches map[int32][]byte) (err error) {
	byBroker := map[int32][]kmsg.ProduceRequestTopicPartition{}
	for partition, batch := range batches {
		to := leaderOf(p.leaders, partition).broker
		if to < 0 {
			return kerr.LeaderNotAvailable
		}
		byBroker[to] = append(byBroker[to], kmsg.ProduceRequestTopicPartition{Partition: partition, Records: batch})
	}
	var mu sync.Mutex
	var requests sync.WaitGroup
	note := func(fault error) {
		if err == nil || isTransient(err) {
			err = fault
		}
	}
	for broker, partitions := range byBroker {
		requests.Go(func() {
			answers, failed := p.produceTo(ctx, broker, partitions)
			mu.Lock()
			defer mu.Unlock()
			if failed != nil {
				note(failed)
			}
			for _, answer := range answers {
				if fault := kerr.ErrorForCode(answer.ErrorCode); fault == nil || errors.Is(fault, kerr.DuplicateSequenceNumber) {
					delete(batches, answer.Partition)
				} else {
					note(fault)
				}
			}
		})
	}
	requests.Wait()
	if err == nil && len(batches) > 0 { // An answer has left out a partition.
		return kerr.UnknownServerError
	}
	return err
}

func (p *producer) produceTo(ctx context.Context, broker int32, partitions []kmsg.ProduceRequestTopicPartition,
) (answers []kmsg.ProduceResponseTopicPartition, err error) {
	req := kmsg.NewPtrProduceRequest()
	req.TransactionID, req.Acks = &p.writerID, -1
	req.TimeoutMillis = int32((p.timeout / 2).Milliseconds())
	req.Topics = []kmsg.ProduceRequestTopic{{Topic: p.name, Partitions: partitions}}
	resp, err := req.RequestWith(ctx, p.client.Broker(int(broker)))
	if err != nil {
		return nil, err
	}
	for _, topic := range resp.Topics {
		answers = append(answers, topic.Partitions...)
	}
	return answers, nil
}
