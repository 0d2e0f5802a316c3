package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// These are where the fields of a record batch's header start, in Kafka's format of magic 2.
// The older formats have the offset, the length and the magic in the same places.
const (
	lengthAt     = 8
	epochAt      = 12 // the first byte that the length counts
	magicAt      = 16
	checksumAt   = 17
	attributesAt = 21 // the first byte that the checksum covers
	lastDeltaAt  = 23
	headerSize   = 61
)

// batchOverhead is more than Kafka adds to a batch of one record.
const batchOverhead = 128

// recordBatch gathers records for one partition.
type recordBatch struct {
	records []byte
	count   int32
}

func (b *recordBatch) add(key, value []byte) {
	// Its attributes, the delta of its time and its count of headers are a byte each.
	length := 3 + varintSize(int(b.count)) + fieldSize(key) + fieldSize(value)
	r := kmsg.Record{Length: int32(length), OffsetDelta: b.count, Key: key, Value: value}
	b.records = r.AppendTo(b.records)
	b.count++
}

// fieldSize counts a length and its bytes. The -1 that stands for nil is as long as 0.
func fieldSize(field []byte) int { return varintSize(len(field)) + len(field) }

func varintSize(n int) int {
	var scratch [binary.MaxVarintLen64]byte
	return binary.PutVarint(scratch[:], int64(n))
}

// encode returns the batch as part of a producer's open transaction, stamped with the present time.
func (b *recordBatch) encode(p *producer, sequence int32) []byte {
	const transactional = 1 << 4
	now := time.Now().UnixMilli()
	batch := kmsg.RecordBatch{
		PartitionLeaderEpoch: -1, Magic: 2, Attributes: transactional,
		FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: p.id, ProducerEpoch: p.epoch, FirstSequence: sequence,
		LastOffsetDelta: b.count - 1, NumRecords: b.count, Records: b.records,
	}
	if p.compressor != nil {
		compressed, codec := p.compressor.Compress(new(bytes.Buffer), b.records)
		if compressed != nil && len(compressed) < len(b.records) {
			batch.Records = compressed
			batch.Attributes |= int16(codec)
		}
	}
	size := headerSize + len(batch.Records)
	batch.Length = int32(size - epochAt)
	encoded := batch.AppendTo(make([]byte, 0, size))
	checksum := crc32.Checksum(encoded[attributesAt:], crc32.MakeTable(crc32.Castagnoli))
	binary.BigEndian.PutUint32(encoded[checksumAt:], checksum)
	return encoded
}
