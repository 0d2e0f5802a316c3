package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// hybrid decodes Parquet's mix of repeated and bit-packed runs, a piece at a time,
// so that a run's length costs no memory.
type hybrid struct {
	data  []byte // followed by bitpack's padding
	width uint   // at most 32

	repeats int // how many more times the present run gives value
	value   uint32

	packed int       // values of the present run that are still in data
	group  [8]uint32 // ends with the unpacked values that were not yet asked for
	held   int       // how many those are
}

// packedBits returns a decoder of one bit for each value, lowest first.
func packedBits(data []byte) hybrid { return hybrid{data: data, width: 1, packed: 8 * len(data)} }

// inRun starts the next run if the present one is over. It reports false if there is none.
func (h *hybrid) inRun() bool {
	for h.repeats == 0 && h.packed == 0 && h.held == 0 {
		header, n := binary.Uvarint(h.data)
		if n <= 0 || header > math.MaxUint32 {
			return false
		}
		h.data = h.data[n:]
		count, size := header>>1, bitpack.ByteCount(h.width)
		switch {
		case header&1 == 0 && size > len(h.data):
			return false
		case header&1 == 0:
			var word [4]byte
			copy(word[:], h.data[:size])
			h.repeats, h.value, h.data = int(count), binary.LittleEndian.Uint32(word[:]), h.data[size:]
		case h.width == 0:
			h.repeats, h.value = int(min(8*count, math.MaxInt32)), 0
		default: // Some writers leave off the end of the last run.
			h.packed = int(min(8*count, 8*uint64(len(h.data))/uint64(h.width)))
		}
	}
	return true
}

// skipRun passes over the next n values if they are one run of value.
func (h *hybrid) skipRun(value uint32, n int) bool {
	if !h.inRun() || h.repeats < n || h.value != value {
		return false
	}
	h.repeats -= n
	return true
}

// read fills dst, and reports false if the data ends first.
func (h *hybrid) read(dst []uint32) bool {
	for len(dst) > 0 && h.inRun() {
		n := 0
		switch {
		case h.repeats > 0:
			n = min(h.repeats, len(dst))
			run, value := dst[:n], h.value
			for i := range run {
				run[i] = value
			}
			h.repeats -= n
		case h.held > 0:
			n = copy(dst, h.group[8-h.held:])
			h.held -= n
		case min(h.packed, len(dst)) >= 8:
			n = min(h.packed, len(dst)) &^ 7
			h.unpack(dst[:n])
		default:
			h.held = min(h.packed, 8)
			h.unpack(h.group[8-h.held:])
		}
		dst = dst[n:]
	}
	return len(dst) == 0
}

func (h *hybrid) unpack(dst []uint32) {
	bitpack.Unpack(dst, h.data, h.width)
	h.data, h.packed = h.data[bitpack.ByteCount(uint(len(dst))*h.width):], h.packed-len(dst)
}

// pick passes over the next n values, and returns in the memory of dst those that sel lists, or all if that is nil.
func (h *hybrid) pick(dst []uint32, n int, sel []uint32) (_ []uint32, ok bool) {
	dst = vec.Resize(dst, n)
	ok = h.read(dst)
	if sel != nil {
		dst = vec.Keep(dst, sel)
	}
	return dst, ok
}
