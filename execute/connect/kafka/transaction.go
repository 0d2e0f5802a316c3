package kafka

import (
	"cmp"
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// transaction is what a producer does in one epoch.
type transaction struct {
	*producer
	// sequences has each partition that has been added, and the number of its next record.
	sequences map[int32]int32

	unsent      map[int32]*recordBatch // by partition
	unsentBytes int
}

// mostUnsent is about how many bytes of records are sent at once.
const mostUnsent = 8 << 20

func newTransaction(p *producer) *transaction {
	return &transaction{producer: p, sequences: map[int32]int32{}, unsent: map[int32]*recordBatch{}}
}

func (tx *transaction) commit(ctx context.Context, t token) error {
	if err := tx.storeReceipt(ctx, t.receipt); err != nil {
		return err
	}
	if err := t.eachRecord(func(r record) error { return tx.add(ctx, r) }); err != nil {
		return err
	}
	if err := tx.flush(ctx); err != nil {
		return err
	}
	return tx.end(ctx, true)
}

// storeReceipt opens the transaction, with a receipt in it.
func (tx *transaction) storeReceipt(ctx context.Context, r receipt) error {
	text, err := receiptFormat().Encode(r)
	if err != nil {
		return err
	}
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.Group, add.ProducerID, add.ProducerEpoch = tx.writerID, tx.writerID, tx.id, tx.epoch
	err = retry(ctx, func() error {
		resp, err := add.RequestWith(ctx, tx.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
	if err != nil {
		return err
	}
	put := kmsg.NewPtrTxnOffsetCommitRequest()
	put.TransactionalID, put.Group, put.ProducerID, put.ProducerEpoch = tx.writerID, tx.writerID, tx.id, tx.epoch
	put.Topics = []kmsg.TxnOffsetCommitRequestTopic{{
		Topic: tx.name, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{LeaderEpoch: -1, Metadata: new(string(text))}},
	}}
	return retry(ctx, func() error {
		resp, err := put.RequestWith(ctx, tx.client)
		if err != nil {
			return err
		} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
			return kerr.UnknownServerError
		}
		return kerr.ErrorForCode(resp.Topics[0].Partitions[0].ErrorCode)
	})
}

// add puts a record in its partition's batch. If there is no room, it first sends all the batches.
func (tx *transaction) add(ctx context.Context, r record) error {
	size := len(r.key) + len(r.value)
	batch := tx.unsent[r.partition]
	if tx.unsentBytes >= mostUnsent || batch != nil && len(batch.records)+size+batchOverhead > tx.batchSize {
		if err := tx.flush(ctx); err != nil {
			return err
		}
		batch = nil
	}
	if batch == nil {
		batch = new(recordBatch)
		tx.unsent[r.partition] = batch
	}
	before := len(batch.records)
	batch.add(r.key, r.value)
	tx.unsentBytes += len(batch.records) - before
	return nil
}

// flush returns once the partitions' leaders have all the records that were added.
func (tx *transaction) flush(ctx context.Context) error {
	if err := tx.addPartitions(ctx); err != nil {
		return err
	}
	encoded := make(map[int32][]byte, len(tx.unsent))
	for partition, batch := range tx.unsent {
		encoded[partition] = batch.encode(tx.producer, tx.sequences[partition])
		tx.sequences[partition] += batch.count
	}
	clear(tx.unsent)
	tx.unsentBytes = 0
	return tx.produce(ctx, encoded)
}

// addPartitions tells the coordinator of those that are about to get their first records.
func (tx *transaction) addPartitions(ctx context.Context) error {
	var fresh []int32
	for partition := range tx.unsent {
		if _, added := tx.sequences[partition]; !added {
			fresh = append(fresh, partition)
		}
	}
	if fresh == nil {
		return nil
	}
	return retry(ctx, func() error {
		req := kmsg.NewPtrAddPartitionsToTxnRequest()
		req.TransactionalID, req.ProducerID, req.ProducerEpoch = tx.writerID, tx.id, tx.epoch
		req.Topics = []kmsg.AddPartitionsToTxnRequestTopic{{Topic: tx.name, Partitions: fresh}}
		resp, err := req.RequestWith(ctx, tx.client)
		if err != nil {
			return err
		} else if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != len(fresh) {
			return kerr.UnknownServerError
		}
		var skipped error // for another partition's fault, which says more
		for _, p := range resp.Topics[0].Partitions {
			if fault := kerr.ErrorForCode(p.ErrorCode); errors.Is(fault, kerr.OperationNotAttempted) {
				skipped = fault
			} else {
				err = cmp.Or(err, fault)
			}
		}
		return cmp.Or(err, skipped)
	})
}

func (tx *transaction) end(ctx context.Context, commit bool) error {
	req := kmsg.NewPtrEndTxnRequest()
	req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Commit = tx.writerID, tx.id, tx.epoch, commit
	return retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, tx.client)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.ErrorCode)
	})
}
