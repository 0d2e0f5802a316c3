package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack/unsafecast"
	spec "github.com/parquet-go/parquet-go/format"
	"golang.org/x/sys/cpu"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// readPlain makes raw, which is empty, those that sel lists of the first n values of data, or all
// of them if that is nil. It reports false if there are fewer. The field is not a BOOLEAN.
func readPlain(raw *vec.Vector, f *field, data []byte, n int, sel []uint32) (rest []byte, ok bool) {
	switch {
	case f.physical == spec.ByteArray && sel == nil:
		return readByteArrays(raw, data, n)
	case f.physical == spec.ByteArray:
		return pickByteArrays(raw, data, n, sel)
	case n > len(data)/f.width:
		return nil, false
	}
	data, rest = data[:n*f.width], data[n*f.width:]
	if sel != nil {
		data, n = keepFixed(data, f.width, sel), len(sel)
	}
	switch f.physical {
	case spec.Int32:
		raw.Ints = vec.Resize(raw.Ints, n)
		mask, ints := int64(-1), raw.Ints
		if f.unsigned {
			mask = math.MaxUint32
		}
		for i := 0; i < len(ints) && len(data) >= 4; i, data = i+1, data[4:] {
			ints[i] = int64(int32(binary.LittleEndian.Uint32(data))) & mask
		}
	case spec.Int64:
		raw.Ints = vec.Resize(raw.Ints, n)
		copyWords(unsafecast.Slice[byte](raw.Ints), data)
	case spec.Float:
		raw.Floats = vec.Resize(raw.Floats, n)
		for i := range raw.Floats {
			raw.Floats[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
		}
	case spec.Double:
		raw.Floats = vec.Resize(raw.Floats, n)
		copyWords(unsafecast.Slice[byte](raw.Floats), data)
	default:
		raw.Bytes, raw.Offsets = append(raw.Bytes, data...), vec.Resize(raw.Offsets, n+1)
		for i := range raw.Offsets {
			raw.Offsets[i] = i * f.width
		}
	}
	return rest, true
}

// keepFixed moves the values that sel lists to the front of data, and returns them. No value is read twice.
func keepFixed(data []byte, width int, sel []uint32) []byte {
	switch width {
	case 4:
		vec.Keep(unsafecast.Slice[[4]byte](data), sel)
	case 8:
		vec.Keep(unsafecast.Slice[[8]byte](data), sel)
	default:
		for i, at := range sel {
			copy(data[i*width:][:width], data[int(at)*width:])
		}
	}
	return data[:len(sel)*width]
}

func pickByteArrays(raw *vec.Vector, data []byte, n int, sel []uint32) (rest []byte, ok bool) {
	passed := 0
	for _, wanted := range sel {
		var text []byte
		if text, data, ok = cutPrefixed(skipByteArrays(data, int(wanted)-passed)); !ok {
			return nil, false
		}
		raw.AppendText(text)
		passed = int(wanted) + 1
	}
	rest = skipByteArrays(data, n-passed)
	return rest, rest != nil
}

// skipByteArrays returns what follows the first n values, or nil if there are fewer.
func skipByteArrays(data []byte, n int) []byte {
	at := uint64(0)
	for ; n > 0 && at+4 <= uint64(len(data)); n-- {
		at += 4 + uint64(binary.LittleEndian.Uint32(data[at:]))
	}
	if n > 0 || at > uint64(len(data)) {
		return nil
	}
	return data[at:]
}

// copyWords copies 64-bit words between the file's byte order and the machine's.
func copyWords(dst, src []byte) {
	copy(dst, src)
	for i := 0; cpu.IsBigEndian && i < len(src); i += 8 {
		binary.BigEndian.PutUint64(dst[i:], binary.LittleEndian.Uint64(src[i:]))
	}
}

func readByteArrays(raw *vec.Vector, data []byte, n int) (rest []byte, ok bool) {
	if n > len(data)/4 {
		return nil, false
	}
	raw.Offsets = vec.Resize(raw.Offsets, n+1)
	raw.Offsets[0] = 0
	ends, out := raw.Offsets[1:], raw.Bytes[:cap(raw.Bytes)]
	from, to := 0, 0
	for i := 0; i < n; i++ {
		i, from, to = copyShort(ends, out, data, i, from, to)
		if i == n {
			break
		}
		text, _, ok := cutPrefixed(data[from:])
		if !ok {
			return nil, false
		}
		out = vec.Extend(out, to+len(text))
		out = out[:cap(out)]
		from, to = from+4+len(text), to+copy(out[to:], text)
		ends[i] = to
	}
	raw.Bytes = out[:to]
	return data[from:], true
}

// copyShort copies values from the i'th on, as long as each is short and there is
// room to move it as a block of a fixed size, which takes no call.
func copyShort(ends []int, out, data []byte, i, from, to int) (_, _, _ int) {
	const block = 32
	for ; uint(i) < uint(len(ends)) && from+4+block <= len(data) && to+block <= len(out); i++ {
		in := (*[4 + block]byte)(data[from : from+4+block])
		size := binary.LittleEndian.Uint32(in[:])
		if size > block {
			break
		}
		dst := (*[block]byte)(out[to : to+block])
		*(*[16]byte)(dst[:]) = [16]byte(in[4:])
		*(*[16]byte)(dst[16:]) = [16]byte(in[20:])
		from, to = from+4+int(size), to+int(size)
		ends[i] = to
	}
	return i, from, to
}

// appendPlain encodes the rows of v from lo up to hi, none of which is NULL.
func appendPlain(dst []byte, physical spec.Type, v *vec.Vector, lo, hi int) []byte {
	start := len(dst)
	switch physical {
	case spec.Boolean:
		dst = vec.Extend(dst, start+(hi-lo+7)/8)
		for i, n := range v.Ints[lo:hi] {
			dst[start+i/8] |= byte(n&1) << (i % 8)
		}
	case spec.Int32:
		for _, n := range v.Ints[lo:hi] {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(n))
		}
	case spec.Int64:
		dst = vec.Extend(dst, start+8*(hi-lo))
		copyWords(dst[start:], unsafecast.Slice[byte](v.Ints[lo:hi]))
	case spec.Double:
		dst = vec.Extend(dst, start+8*(hi-lo))
		copyWords(dst[start:], unsafecast.Slice[byte](v.Floats[lo:hi]))
	case spec.FixedLenByteArray:
		for i := lo; i < hi; i++ {
			dst = appendFixed(dst, v.Units(i))
		}
	default:
		for i := lo; i < hi; i++ {
			text := v.Text(i)
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
		}
	}
	return dst
}
