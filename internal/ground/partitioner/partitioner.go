// Package partitioner places a key in a partition, as Kafka's clients do.
package partitioner

import (
	"encoding/binary"
	"hash/crc32"
)

// Separator joins the texts of a key's values.
const Separator = 0x1F

// Func returns the partition, below count, of a key's text.
type Func func(key []byte, count int) int

// Named returns a known partitioner, or nil if the name is opaque.
func Named(name string) Func {
	switch name {
	case "murmur2": // the Java client
		return func(key []byte, count int) int { return int(murmur2(key)&0x7fffffff) % count }
	case "crc32": // librdkafka
		return func(key []byte, count int) int { return int(crc32.ChecksumIEEE(key) % uint32(count)) }
	case "fnv1a": // Sarama, which takes the remainder of the signed hash and drops its sign
		return func(key []byte, count int) int {
			rest := int(int32(fnv1a(key))) % count
			return max(rest, -rest)
		}
	}
	return nil
}

func fnv1a(key []byte) uint32 {
	h := uint32(2166136261)
	for _, c := range key {
		h = (h ^ uint32(c)) * 16777619
	}
	return h
}

// murmur2 is the 32-bit MurmurHash2, with Kafka's seed.
func murmur2(key []byte) uint32 {
	const multiplier = 0x5bd1e995
	h := 0x9747b28c ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * multiplier
		h = h*multiplier ^ (word^word>>24)*multiplier
	}
	if len(key) > 0 {
		var tail [4]byte
		copy(tail[:], key)
		h = (h ^ binary.LittleEndian.Uint32(tail[:])) * multiplier
	}
	h = (h ^ h>>13) * multiplier
	return h ^ h>>15
}
