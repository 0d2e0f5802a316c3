package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

// producer is one epoch of a transactional ID. It never takes another, since that
// would fence whoever has fenced it: after one failure it only fails.
//
// It makes some of a transaction's requests itself, since the client would neither
// store an offset without joining a group nor commit without a record.
type producer struct {
	topic
	settings
	writerID string
	id       int64
	epoch    int16

	last  receipt // as the cluster has it
	tried string  // the ID of the last commit that was begun, which a failure leaves in doubt
	err   error
}

var errFenced = errors.New("this job has been fenced: another copy of it, or another output with the same option writer, has taken over")

// newProducer fences whoever has had the ID, and aborts their open transaction,
// unless fit refuses the topic.
func (c *Cluster) newProducer(ctx context.Context, name, writerID string, fit func(shape, settings) error) (*producer, error) {
	t, err := c.dial(name)
	if err != nil {
		return nil, err
	}
	defer t.client.Close()
	now, err := t.shape(ctx)
	if err != nil {
		return nil, err
	}
	p := &producer{writerID: writerID}
	if p.settings, err = t.settings(ctx); err != nil {
		return nil, err
	}
	if err := fit(now, p.settings); err != nil {
		return nil, err
	}
	p.batchSize = max(512, min(c.batchSize, cmp.Or(p.batchSize, c.batchSize)))
	p.topic, err = c.dial(name,
		kgo.TransactionalID(writerID), kgo.TransactionTimeout(c.config.Timeout*3/2),
		kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchMaxBytes(int32(p.batchSize)),
	)
	if err != nil {
		return nil, err
	}
	if err := p.start(ctx); err != nil {
		p.client.Close()
		return nil, err
	}
	return p, nil
}

func (p *producer) start(ctx context.Context) (err error) {
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	if p.id, p.epoch, err = p.client.ProducerID(limited); err != nil {
		return failure("taking over", p.name, err)
	}
	p.last, err = p.receipt(ctx, p.writerID, true)
	return err
}

// send commits a token's records and its receipt, or neither.
func (p *producer) send(ctx context.Context, t token) error {
	if p.err != nil {
		return p.err
	}
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	p.tried = t.ID
	err := p.note(ctx, t.receipt)
	if err == nil && len(t.blocks) == 0 {
		err = p.end(ctx, true)
	} else if err == nil {
		err = p.produce(ctx, t)
	}
	if err == nil {
		p.last = t.receipt
		return nil
	}
	p.err = p.explain(err)
	// Consumers would otherwise wait for the next attempt, or for the transaction to time out.
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = p.end(ctx, false)
	return p.err
}

func (p *producer) explain(err error) error {
	switch {
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch), errors.Is(err, kerr.InvalidTxnState):
		return refuse("writing the topic %q: %w", p.name, errFenced)
	case errors.Is(err, context.DeadlineExceeded):
		return redact.As(fmt.Sprintf("writing the topic %q: the commit took longer than the connection's Timeout of %s", p.name, p.timeout), err)
	case execute.IsPermanent(err):
		return err
	}
	return failure("writing", p.name, err)
}

// note opens a transaction, with a receipt in it.
func (p *producer) note(ctx context.Context, r receipt) error {
	text, err := receiptFormat().Encode(r)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = p.writerID, p.writerID, p.id, p.epoch
	err = retry(ctx, func() error {
		resp, err := add.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	if err != nil {
		return err
	}
	put := kmsg.NewPtrTxnOffsetCommitRequest()
	put.TransactionalID, put.Group, put.ProducerID, put.ProducerEpoch = p.writerID, p.writerID, p.id, p.epoch
	put.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: p.name, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{LeaderEpoch: -1, Metadata: new(string(text))}},
	}}
	return retry(ctx, func() error {
		resp, err := put.RequestWith(ctx, p.client)
		if err != nil {
			return err
		} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return kerr.UnknownServerError
		}
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
}

// produce adds a token's records to the open transaction, and commits it.
func (p *producer) produce(ctx context.Context, t token) error {
	if err := p.client.BeginTransaction(); err != nil {
		return err
	}
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var pending sync.WaitGroup
	done := func(_ *kgo.Record, err error) {
		if err != nil {
			fail(err)
		}
		pending.Done()
	}
	var partition int32 // any that is written
	err := t.eachBlock(func(records []*kgo.Record) error {
		pending.Add(len(records))
		for _, record := range records {
			partition = record.Partition
			p.client.Produce(ctx, record, done)
		}
		return context.Cause(ctx)
	})
	if err == nil && p.client.Flush(ctx) == nil {
		pending.Wait()
	}
	if err := cmp.Or(err, context.Cause(ctx)); err != nil {
		return err
	}
	// Under another epoch, the records would be committed without the receipt.
	if id, epoch, err := p.client.ProducerID(ctx); err != nil || id != p.id || epoch != p.epoch {
		return cmp.Or(err, error(kerr.InvalidProducerEpoch))
	}
	if err := p.awaitListed(ctx, partition); err != nil {
		return err
	}
	return p.client.EndTransaction(ctx, kgo.TryCommit)
}

// awaitListed returns once the client lists a partition that it has written. It sends a topic's first records before it lists
// their partitions. In between it would find none in the transaction, send no commit, and report success.
func (p *producer) awaitListed(ctx context.Context, partition int32) error {
	return retry(ctx, func() error {
		if leader, _, _ := p.client.PartitionLeader(p.name, partition); leader < 0 {
			return kerr.LeaderNotAvailable
		}
		return nil
	})
}

func (p *producer) end(ctx context.Context, commit bool) error {
	req := kmsg.NewPtrEndTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = p.writerID, p.id, p.epoch, commit
	return retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
}
