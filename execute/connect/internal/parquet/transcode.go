package parquet

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/bitpack/unsafecast"
	"github.com/parquet-go/parquet-go/encoding/bytestreamsplit"
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
)

// maxDecodedValues bounds a page that is decoded whole: a dictionary, or deltas.
const maxDecodedValues = maxPageBytes / 8

func errValues() error { return damaged("a page's values cannot be decoded") }

func errDecodedSize() error {
	return fmt.Errorf("a page is over the limit of %d values or %d MiB once decoded: write the file with smaller pages", maxDecodedValues, maxPageBytes>>20)
}

// transcoder rewrites a page's values in the plain encoding, so that one decoder serves for all.
type transcoder struct {
	out            []byte
	ints, prefixes []int64

	memory  *buffers
	counted int // for ints and prefixes
}

// plain returns bytes that last until the next call.
func (t *transcoder) plain(f *field, p page) (_ []byte, err error) {
	isInt := f.physical == spec.Int32 || f.physical == spec.Int64
	isBytes := f.physical == spec.ByteArray || f.physical == spec.FixedLenByteArray
	switch {
	case p.encoding == spec.Plain || len(p.values) == 0:
		return p.values, nil
	case p.encoding == spec.ByteStreamSplit && f.width > 0:
		err = t.joinStreams(p.values, f.width)
	case p.encoding == spec.DeltaBinaryPacked && isInt:
		err = t.integers(p, f.width)
	case (p.encoding == spec.DeltaLengthByteArray || p.encoding == spec.DeltaByteArray) && isBytes:
		err = t.byteArrays(p, f.width)
	default:
		err = fmt.Errorf("the encoding %s is not supported for %s", p.encoding, f.physical)
	}
	return t.out, err
}

func (t *transcoder) joinStreams(data []byte, width int) (err error) {
	var streams bytestreamsplit.Encoding
	if err := t.memory.pad(&t.out, len(data)); err != nil {
		return err
	}
	switch width {
	case 4:
		_, err = streams.DecodeInt32(unsafecast.Slice[int32](t.out), data)
	case 8:
		_, err = streams.DecodeInt64(unsafecast.Slice[int64](t.out), data)
	default:
		_, err = streams.DecodeFixedLenByteArray(t.out, data, width)
	}
	if err != nil {
		return errValues()
	}
	return nil
}

func (t *transcoder) integers(p page, width int) (err error) {
	if t.ints, _, err = t.deltas(t.ints, p.values, p.count); err != nil {
		return err
	}
	if err := t.memory.pad(&t.out, width*len(t.ints)); err != nil {
		return err
	}
	physical := spec.Int64
	if width == 4 {
		physical = spec.Int32
	}
	t.out = appendPlain(t.out[:0], physical, &vec.Vector{Ints: t.ints}, 0, len(t.ints))
	return nil
}

// byteArrays decodes values that are stored as their lengths and then their bytes,
// less, in one of the two encodings, what each shares with the one before.
func (t *transcoder) byteArrays(p page, width int) (err error) {
	data, shares := p.values, p.encoding == spec.DeltaByteArray
	if shares {
		if t.prefixes, data, err = t.deltas(t.prefixes, data, p.count); err != nil {
			return err
		}
	}
	if t.ints, data, err = t.deltas(t.ints, data, p.count); err != nil {
		return err
	}
	if shares && len(t.prefixes) != len(t.ints) {
		return errValues()
	}
	size := 0
	for i, n := range t.ints {
		size += 4 + max(int(int32(n)), 0)
		if shares {
			size += max(int(int32(t.prefixes[i])), 0)
		}
	}
	if err := t.memory.pad(&t.out, min(size, maxPageBytes)); err != nil {
		return err
	}
	t.out = t.out[:0]
	var last []byte
	for i, n := range t.ints {
		shared, own := 0, int(int32(n))
		if shares {
			shared = int(int32(t.prefixes[i]))
		}
		switch {
		case shared < 0 || shared > len(last) || own < 0 || own > len(data) || width > 0 && shared+own != width:
			return errValues()
		case len(t.out)+shared+own > maxPageBytes:
			return errDecodedSize()
		case width == 0:
			t.out = binary.LittleEndian.AppendUint32(t.out, uint32(shared+own))
		}
		t.out = append(append(t.out, last[:shared]...), data[:own]...)
		last, data = t.out[len(t.out)-shared-own:], data[own:]
	}
	return nil
}

// deltas is readDeltas, once there is memory for a page's lengths and prefixes.
func (t *transcoder) deltas(dst []int64, data []byte, most int) (_ []int64, rest []byte, _ error) {
	if err := t.memory.atLeast(&t.counted, 16*min(most, maxDecodedValues)); err != nil {
		return nil, nil, err
	}
	return readDeltas(dst, data, most)
}

// readDeltas decodes DELTA_BINARY_PACKED, with no more than most values, into
// dst's memory. Of 32-bit values only the low halves are right.
func readDeltas(dst []int64, data []byte, most int) (_ []int64, rest []byte, _ error) {
	ok := true
	next := func() uint64 {
		u, n := binary.Uvarint(data)
		ok, data = ok && n > 0, data[max(n, 0):]
		return u
	}
	signed := func() int64 { u := next(); return int64(u>>1) ^ -int64(u&1) }

	blockSize, parts, count, last := next(), next(), next(), signed()
	switch {
	case !ok || count > uint64(most) || parts == 0 || parts > blockSize || blockSize > maxDecodedValues || blockSize%(8*parts) != 0:
		return nil, nil, errValues()
	case count > maxDecodedValues:
		return nil, nil, errDecodedSize()
	case count == 0:
		return dst[:0], data, nil
	}
	dst = vec.Resize(dst, int(count))
	dst[0] = last
	partSize := int(blockSize / parts)
	for todo := dst[1:]; len(todo) > 0; {
		least := signed()
		if !ok || uint64(len(data)) < parts {
			return nil, nil, errValues()
		}
		widths := data[:parts]
		data = data[parts:]
		for i := 0; i < len(widths) && len(todo) > 0; i++ {
			part, width := todo[:min(partSize, len(todo))], uint(widths[i])
			switch {
			case width > 64 || bitpack.ByteCount(width*uint(len(part))) > len(data):
				return nil, nil, errValues()
			case width == 0:
				clear(part)
			default:
				bitpack.Unpack(part, data, width)
			}
			for j, delta := range part {
				last += least + delta
				part[j] = last
			}
			todo, data = todo[len(part):], data[min(partSize/8*int(width), len(data)):]
		}
	}
	return dst, data, nil
}
