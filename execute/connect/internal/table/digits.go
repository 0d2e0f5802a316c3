package table

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

const ones = 0x0101010101010101

var tens = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// eight reads the first n bytes of word, from 1 to 8, as digits. bad is 0 if they all are.
func eight(word uint64, n int) (v, bad uint64) {
	v = (word ^ '0'*ones) << (uint(64-8*n) & 63)
	bad = (v + 0x76*ones | v) & (0x80 * ones)
	v = v * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	v = v * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return v * (10000<<32 + 1) >> 32, bad
}

// leadingDigits returns how many digits word starts with.
func leadingDigits(word uint64) int {
	x := word ^ '0'*ones
	return bits.TrailingZeros64((x+0x76*ones|x)&(0x80*ones)) >> 3
}

func load(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+8]) }

// digits reads text[start:end], which must be 1 to 18 digits.
func digits(text []byte, start, end int) (v uint64, ok bool) {
	if uint(end-start-1) >= 18 {
		return 0, false
	}
	first := (end-start-1)&7 + 1
	v, bad := eight(load(text, start), first)
	for start += first; start < end; start += 8 {
		next, nextBad := eight(load(text, start), 8)
		v, bad = v*1e8+next, bad|nextBad
	}
	return v, bad == 0
}

// fixedPoint reads text[start:end] as 1 to 18 digits, which a mark may part. It
// returns them as one number, and how many follow the mark.
func fixedPoint(text []byte, start, end int, mark byte) (v uint64, scale int, ok bool) {
	word := load(text, start)
	whole := leadingDigits(word)
	if whole == 8 {
		for start+whole < end && text[start+whole]-'0' <= 9 {
			whole++
		}
	}
	scale = end - start - whole - 1
	if scale < 0 {
		v, ok = digits(text, start, end)
		return v, 0, ok
	}
	if whole == 0 || scale == 0 || whole+scale > 18 || text[start+whole] != mark {
		return 0, 0, false
	}
	if whole <= 8 && scale <= 8 {
		v, _ = eight(word, whole)
		fraction, bad := eight(load(text, end-scale), scale)
		return v*tens[scale] + fraction, scale, bad == 0
	}
	v, _ = digits(text, start, start+whole)
	fraction, ok := digits(text, end-scale, end)
	return v*tens[scale] + fraction, scale, ok
}

// wideFixedPoint is fixedPoint for 1 to 38 digits.
func wideFixedPoint(text []byte, start, end int, mark byte) (n value.Int128, scale int, ok bool) {
	if end-start <= value.MaxPrecision {
		v, scale, ok := fixedPoint(text, start, end, mark)
		return value.Int128{Low: v}, scale, ok
	}
	whole := bytes.IndexByte(text[start:end], mark)
	if whole < 0 {
		n, ok = shiftIn(n, text, start, end)
		return n, 0, ok && end-start <= value.MaxWidePrecision
	}
	scale = end - start - whole - 1
	if whole == 0 || scale == 0 || whole+scale > value.MaxWidePrecision {
		return n, 0, false
	}
	n, wholeOK := shiftIn(n, text, start, start+whole)
	n, ok = shiftIn(n, text, end-scale, end)
	return n, scale, ok && wholeOK
}

// shiftIn returns n followed by the digits of text[start:end]. Beyond 38 digits in all, it wraps around.
func shiftIn(n value.Int128, text []byte, start, end int) (value.Int128, bool) {
	for ; start < end; start += value.MaxPrecision {
		count := min(end-start, value.MaxPrecision)
		next, ok := digits(text, start, start+count)
		if !ok {
			return n, false
		}
		n, _ = n.Mul(value.Int128{Low: tens[count]})
		n, _ = n.Add(value.Int128{Low: next})
	}
	return n, true
}
