package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/pipeplan/pipeplan/execute"
	"github.com/pipeplan/pipeplan/execute/connect/internal/redact"
)

// producer holds a transactional ID. It takes that by force only once, since it would
// otherwise fence whoever has fenced it: after one failure it only fails.
//
// Each transaction has an epoch of its own. A request that the network has delayed is then refused,
// and cannot end a later transaction halfway (KIP-890). The client's producer does that only with
// brokers of version 4, and stores no offset without joining a group, so the requests are made here.
type producer struct {
	topic
	settings
	writerID   string
	id         int64
	epoch      int16
	leaders    []leader // by partition; nil if they must be looked up
	compressor kgo.Compressor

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
	p := &producer{topic: t, writerID: writerID, id: -1, epoch: -1}
	p.compressor, _ = t.client.OptValue(kgo.WithCompressor).(kgo.Compressor)
	if err := p.start(ctx, fit); err != nil {
		t.client.Close()
		return nil, err
	}
	p.batchSize = max(512, min(c.batchSize, cmp.Or(p.batchSize, c.batchSize)))
	return p, nil
}

func (p *producer) start(ctx context.Context, fit func(shape, settings) error) error {
	now, err := p.shape(ctx)
	if err != nil {
		return err
	}
	if p.settings, err = p.topic.settings(ctx); err != nil {
		return err
	}
	if err := fit(now, p.settings); err != nil {
		return err
	}
	if err := p.nextEpoch(ctx); err != nil {
		return failure("taking over", p.name, err)
	}
	p.last, err = p.receipt(ctx, p.writerID, true)
	return err
}

// nextEpoch waits until the ID's last transaction has reached its partitions. The
// broker refuses it if the producer has an epoch, and another has taken one since.
func (p *producer) nextEpoch(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	req := kmsg.NewPtrInitProducerIDRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch = &p.writerID, p.id, p.epoch
	req.TransactionTimeoutMillis = int32((p.timeout * 3 / 2).Milliseconds())
	return retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, p.client)
		if err != nil {
			return err
		}
		if resp.ErrorCode == 0 {
			p.id, p.epoch = resp.ProducerID, resp.ProducerEpoch
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
}

// send commits a token's records and its receipt, or neither.
func (p *producer) send(ctx context.Context, t token) error {
	if p.err != nil {
		return p.err
	}
	p.tried = t.ID
	if err := p.transact(ctx, t); err != nil {
		p.err = p.explain(err)
		return p.err
	}
	p.last = t.receipt
	p.err = p.leaveEpoch(ctx) // This commit stands, so only the next one fails.
	return nil
}

func (p *producer) transact(ctx context.Context, t token) error {
	limited, cancel := context.WithTimeout(ctx, p.timeout)
	defer cancel()
	tx := newTransaction(p)
	err := tx.commit(limited, t)
	if err == nil {
		return nil
	}
	// Consumers would otherwise wait for the next attempt, or for the transaction to time out.
	brief, cancelBrief := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancelBrief()
	_ = tx.end(brief, false)
	return err
}

// leaveEpoch follows each commit.
func (p *producer) leaveEpoch(ctx context.Context) error {
	id, epoch := p.id, p.epoch
	if err := p.nextEpoch(ctx); err != nil {
		return p.explain(err)
	}
	if p.id == id && p.epoch == epoch+1 {
		return nil
	}
	// A broker before version 2.5 gives an epoch to a fenced producer too, and its rival may have committed.
	last, err := p.receipt(ctx, p.writerID, true)
	if err == nil && last.ID != p.last.ID {
		return p.explain(kerr.ProducerFenced)
	}
	return err
}

func (p *producer) explain(err error) error {
	switch {
	case errors.Is(err, kerr.ProducerFenced), errors.Is(err, kerr.InvalidProducerEpoch), errors.Is(err, kerr.InvalidTxnState):
		return refuse("writing the topic %q: %w", p.name, errFenced)
	case errors.Is(err, context.DeadlineExceeded):
		const cause = "writing the topic %q: the commit took longer than the connection's Timeout of %s"
		return redact.As(fmt.Sprintf(cause, p.name, p.timeout), err)
	case execute.IsPermanent(err):
		return err
	}
	return failure("writing", p.name, err)
}
