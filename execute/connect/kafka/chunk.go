package kafka

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// chunk is the whole batches that one fetch gave of a partition, as they were sent.
type chunk struct {
	batches []byte
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// next is the offset after the last batch, even if that was aborted or has
	// been compacted away, and epoch is the batch's leader epoch, or -1.
	next  int64
	epoch int32
}

// newChunk leaves out a last batch that the broker has cut short. It copies, so as not to keep the other partitions' bytes.
func newChunk(answer *kmsg.FetchResponseTopicPartition) chunk {
	c := chunk{aborted: answer.AbortedTransactions}
	rest := answer.RecordBatches
	for len(rest) > magicAt {
		size := epochAt + int64(binary.BigEndian.Uint32(rest[lengthAt:]))
		if size > int64(len(rest)) {
			break
		}
		c.next, c.epoch = int64(binary.BigEndian.Uint64(rest))+1, -1
		if rest[magicAt] >= 2 && size >= headerSize { // The older formats start with their last offset.
			c.next += int64(binary.BigEndian.Uint32(rest[lastDeltaAt:]))
			c.epoch = int32(binary.BigEndian.Uint32(rest[epochAt:]))
		}
		rest = rest[size:]
	}
	c.batches = bytes.Clone(answer.RecordBatches[:len(answer.RecordBatches)-len(rest)])
	return c
}

var errDamagedBatch = errors.New("a batch of records is damaged")

// records returns the committed ones from an offset on.
func (c chunk) records(from int64, client *kgo.Client) ([]*kgo.Record, error) {
	options := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted()}
	options.DisableCRCValidation, _ = client.OptValue(kgo.DisableFetchCRCValidation).(bool)
	decompressor, _ := client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
	answer := kmsg.FetchResponseTopicPartition{RecordBatches: c.batches, AbortedTransactions: c.aborted}
	decoded, next := kgo.ProcessFetchPartition(options, &answer, decompressor, nil)
	if decoded.Err != nil || next != c.next { // The client stops without an error at a later batch that it cannot decompress.
		return nil, errors.Join(errDamagedBatch, decoded.Err)
	}
	return decoded.Records, nil
}
