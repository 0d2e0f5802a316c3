package sqlgen

import (
	"fmt"

	"github.com/pipeplan/pipeplan/execute/internal/ground/direct"
	"github.com/pipeplan/pipeplan/graph"
	"github.com/pipeplan/pipeplan/internal/ground/partitioner"
	"github.com/pipeplan/pipeplan/partition"
)

func checkKey(source partition.Source, columns graph.Schema) error {
	for _, name := range source.Key {
		if isFloat(relation{schema: columns}.typeOf(name)) {
			return direct.Refusal("its key has a float64, which is placed by digits that Spark does not write")
		}
	}
	return nil
}

// keyText returns what a partitioner is given for the values of some columns.
func (g *spark) keyText(values, names []string, columns graph.Schema) string {
	if len(values) == 0 {
		return "''"
	}
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = "coalesce(" + g.asText(v, relation{schema: columns}.typeOf(names[i])) + ", '')"
	}
	return "concat_ws(" + sparkText(string(rune(partitioner.Separator))) + ", " + list(texts) + ")"
}

// place returns the partition of a key's text.
func (g *spark) place(key string, source partition.Source) string {
	place, ok := lookup(&g.generator, sparkPartitioners, source.Partitioner)
	if !ok {
		return "NULL"
	}
	return g.let([]string{key}, func(a []string) string { return place(a[0], source.Partitions) })
}

// sparkPartitioners has each of those that package partitioner names. A hash is kept in the low half of a BIGINT.
var sparkPartitioners = map[string]func(key string, count int) string{
	"crc32": func(key string, count int) string {
		return fmt.Sprintf("(crc32(CAST(%s AS BINARY)) %% %d)", key, count)
	},
	"fnv1a": func(key string, count int) string {
		step := times("(h ^ "+fromHex("b")+")", 16777619)
		signed := "IF(h < 2147483648L, h, h - 4294967296L)"
		return fmt.Sprintf("aggregate(%s, 2166136261L, (h, b) -> %s, h -> abs(%s %% %d))", hexPieces("hex("+key+")", 1), step, signed, count)
	},
	"murmur2": func(key string, count int) string {
		const multiplier = 0x5bd1e995
		folded := func(x string, bits int) string { return fmt.Sprintf("(%[1]s ^ shiftright(%[1]s, %d))", x, bits) }
		word := fromHex(reverseBytes("w"))
		whole := times("h", multiplier) + " ^ " + times(folded(times(word, multiplier), 24), multiplier)
		tail := times("(h ^ "+word+")", multiplier)
		last := folded(times(folded("h", 13), multiplier), 15)
		return fmt.Sprintf("aggregate(%s, 2538058380L ^ octet_length(%s), (h, w) -> IF(length(w) = 8, %s, %s), h -> (%s & 2147483647L) %% %d)",
			hexPieces("hex("+key+")", 4), key, whole, tail, last, count)
	},
}

// times multiplies 32 bits by at most 31, and keeps 32.
func times(x string, by int) string { return fmt.Sprintf("(%s * %dL & 4294967295L)", x, by) }

// Spark has few functions of bytes, so they are handled as hexadecimal digits.

// hexPieces cuts digits into an array of so many bytes each. The last may have fewer.
func hexPieces(digits string, bytes int) string {
	return fmt.Sprintf("regexp_extract_all(%s, %s, 0)", digits, sparkText(fmt.Sprintf(".{2,%d}", 2*bytes)))
}

func reverseBytes(digits string) string {
	return "array_join(reverse(" + hexPieces(digits, 1) + "), '')"
}

func fromHex(digits string) string { return "CAST(conv(" + digits + ", 16, 10) AS BIGINT)" }
