package csv

import "math/bits"

// listStopsByWord writes the offsets of stops to out from out[1] on, until it has want
// entries or the text ends, and returns how many it has. It may write a block more.
func listStopsByWord(out []int32, want int, text []byte, base int, separator byte) int {
	n, separators := 1, uint64(separator)*ones
	for ; base < len(text) && n < want; base += block {
		mask, at := stopMask(text, base, separators), int32(base)
		next := n + bits.OnesCount64(mask)
		// Writing four at a time, wanted or not, saves branches that cannot be predicted.
		for ; mask != 0; n += 4 {
			four := out[n : n+4 : n+4]
			four[0] = at + int32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			four[1] = at + int32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			four[2] = at + int32(bits.TrailingZeros64(mask))
			mask &= mask - 1
			four[3] = at + int32(bits.TrailingZeros64(mask))
			mask &= mask - 1
		}
		n = next
	}
	return n
}
