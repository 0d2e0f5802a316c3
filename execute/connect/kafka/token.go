package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"github.com/klauspost/compress/s2"

	"github.com/pipeplan/pipeplan/execute/connect"
	"github.com/pipeplan/pipeplan/execute/internal/ground/disk"
)

// token is one commit, with its records. It is stored as a line for the head, and then the blocks.
type token struct {
	receipt
	After    string `json:"after"` // the ID of the commit that must be the writer's latest
	Topic    string `json:"topic"`
	Writer   string `json:"writer,omitempty"`
	Checksum uint32 `json:"checksum"`

	// blocks is a run of fields, each a run of records compressed with S2. A record is
	// its partition, as a varint, and two fields. A field is a varint that is 0 for
	// nil and otherwise one more than its length, and its bytes.
	blocks []byte
}

func tokenFormat() disk.Format { return disk.Format{Kind: "kafka-commit", Version: 1} }

// encode returns the token with these blocks.
func (t token) encode(blocks [][]byte) (connect.Token, error) {
	for _, some := range blocks {
		t.Checksum = crc32.Update(t.Checksum, crc32.IEEETable, some)
	}
	head, err := tokenFormat().Encode(t)
	return bytes.Join(append([][]byte{head}, blocks...), nil), err
}

func decodeToken(stored connect.Token) (t token, err error) {
	head := bytes.IndexByte(stored, '\n') + 1
	t.blocks = stored[head:]
	if err = tokenFormat().Decode(stored[:head], &t); err == nil && crc32.ChecksumIEEE(t.blocks) != t.Checksum {
		err = disk.ErrDamaged
	}
	if err != nil {
		return t, refuse("a commit to a topic %w", err)
	}
	return t, nil
}

func appendField(dst, field []byte) []byte {
	if field == nil {
		return append(dst, 0)
	}
	return append(binary.AppendUvarint(dst, uint64(len(field))+1), field...)
}

func appendRecord(dst []byte, partition int, key, value []byte) []byte {
	return appendField(appendField(binary.AppendUvarint(dst, uint64(partition)), key), value)
}

// cursor reads what the append functions wrote.
type cursor struct {
	rest    []byte
	damaged bool
}

func (c *cursor) number() uint64 {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 {
		c.rest, c.damaged = nil, true
		return 0
	}
	c.rest = c.rest[size:]
	return n
}

func (c *cursor) field() (field []byte) {
	if n := c.number(); n > uint64(len(c.rest))+1 {
		c.rest, c.damaged = nil, true
	} else if n > 0 {
		field, c.rest = c.rest[:n-1], c.rest[n-1:]
	}
	return field
}

// record is one of a token's. Its key is nil if it has none.
type record struct {
	partition  int32
	key, value []byte
}

// eachRecord calls send with one record after another, until it fails. A record lasts only for the call.
func (t token) eachRecord(send func(record) error) (err error) {
	damaged := refuse("a commit to the topic %q %w", t.Topic, disk.ErrDamaged)
	var block []byte
	for blocks := (cursor{rest: t.blocks}); len(blocks.rest) > 0; {
		block, err = s2.Decode(block, blocks.field())
		if err != nil || blocks.damaged {
			return damaged
		}
		for in := (cursor{rest: block}); len(in.rest) > 0; {
			r := record{partition: int32(in.number()), key: in.field(), value: in.field()}
			if in.damaged {
				return damaged
			}
			if err := send(r); err != nil {
				return err
			}
		}
	}
	return nil
}
