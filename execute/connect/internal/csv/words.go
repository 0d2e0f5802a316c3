package csv

import (
	"encoding/binary"
	"math/bits"
)

// These functions look at eight bytes at once, and may read a text's padding.

const (
	ones  = 0x0101010101010101
	lows  = 0x7f * ones
	highs = 0x80 * ones

	block = 64 // bytes, one for each bit of a mask
)

func load(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+8]) }

// stops sets the high bit of each byte of w that is a line end or, in every byte of separators, the separator.
func stops(w, separators uint64) uint64 {
	low := w & lows
	return ^(((low^separators)+lows)&((low^'\n'*ones)+lows)&((low^'\r'*ones)+lows) | w) & highs
}

// quotes sets the high bit of each byte of w that is a quote.
func quotes(w uint64) uint64 { return ^((w&lows ^ '"'*ones) + lows | w) & highs }

// gather packs the high bits of a word's bytes into one byte.
func gather(flags uint64) uint64 { return flags * 0x0002040810204081 >> 56 }

// clip clears the bits of a block's mask that lie beyond the text.
func clip(mask uint64, left int) uint64 {
	if left < block {
		mask &= 1<<uint(left) - 1
	}
	return mask
}

// stopMask has a bit for each separator and line end in the block at base.
func stopMask(text []byte, base int, separators uint64) uint64 {
	b := text[base : base+block : base+block]
	return clip(gather(stops(load(b, 0), separators))|
		gather(stops(load(b, 8), separators))<<8|
		gather(stops(load(b, 16), separators))<<16|
		gather(stops(load(b, 24), separators))<<24|
		gather(stops(load(b, 32), separators))<<32|
		gather(stops(load(b, 40), separators))<<40|
		gather(stops(load(b, 48), separators))<<48|
		gather(stops(load(b, 56), separators))<<56, len(text)-base)
}

// quoteMask has a bit for each quote in the block at base.
func quoteMask(text []byte, base int) uint64 {
	b := text[base : base+block : base+block]
	return clip(gather(quotes(load(b, 0)))|
		gather(quotes(load(b, 8)))<<8|
		gather(quotes(load(b, 16)))<<16|
		gather(quotes(load(b, 24)))<<24|
		gather(quotes(load(b, 32)))<<32|
		gather(quotes(load(b, 40)))<<40|
		gather(quotes(load(b, 48)))<<48|
		gather(quotes(load(b, 56)))<<56, len(text)-base)
}

// nextStop returns the offset of the first separator or line end from at on.
func nextStop(text []byte, at int, separator byte) int {
	for separators := uint64(separator) * ones; ; at += 8 {
		if found := stops(load(text, at), separators); found != 0 {
			return at + bits.TrailingZeros64(found)>>3
		}
	}
}

// nextQuote returns the offset of the first quote from at on, or one beyond the text.
func nextQuote(text []byte, at int) int {
	for ; at < len(text); at += 8 {
		if found := quotes(load(text, at)); found != 0 {
			return at + bits.TrailingZeros64(found)>>3
		}
	}
	return at
}
