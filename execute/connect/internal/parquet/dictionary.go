package parquet

import (
	spec "github.com/parquet-go/parquet-go/format"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// oldDictionary means Plain in a dictionary page, and RLEDictionary in a data page.
const oldDictionary = spec.PlainDictionary //nolint:staticcheck // DuckDB and Spark still write it.

// dictionary is a chunk's dictionary, already in the declared type.
type dictionary struct {
	entries *vec.Vector
	misfits []*misfit // empty, or one for each entry; nil for an entry that fits
}

// load converts a dictionary page. It spoils raw.
func (d *dictionary) load(b binding, p page, raw *vec.Vector) error {
	switch {
	case p.encoding != spec.Plain && p.encoding != oldDictionary || p.count < 0:
		return errValues()
	case p.count > maxDecodedValues:
		return errDecodedSize()
	}
	// Batches keep a dictionary of strings or wide decimals, so its memory is never used again.
	if t := value.Type(b.Type); d.entries == nil || t.Layout() == value.Texts {
		d.entries, raw = vec.New(t), vec.New(raw.Type)
		if b.field.physical == spec.ByteArray {
			raw.Bytes = make([]byte, 0, max(0, len(p.values)-4*p.count))
		}
	}
	d.entries.Reset()
	raw.Reset()
	source := values{plain: p.values, bits: packedBits(p.values)}
	if !source.read(raw, b.field, p.count, nil) {
		return errValues()
	}
	d.misfits = nil
	for _, f := range b.convert.apply(d.entries, raw, nil) {
		d.misfits = vec.Extend(d.misfits, p.count)
		d.misfits[f.row] = f.misfit
	}
	if texts := d.entries.AsDictionary(); texts != nil {
		d.entries = texts
	}
	return nil
}

// lookUp makes dst, which is empty, the entries that the next n codes stand for, or those of them that sel lists.
// Strings and wide decimals stay as codes.
func (d *dictionary) lookUp(dst *vec.Vector, source *hybrid, n int, sel []uint32, faults []fault) (_ []fault, ok bool) {
	codes, ok := source.pick(dst.Codes, n, sel)
	dst.Codes, n = codes[:0], len(codes)
	if !ok {
		return faults, false
	}
	switch dst.Type.Layout() {
	case value.Texts:
		dst.Dict, dst.Codes = d.entries, codes
		ok = d.entries.Len() > 0 && allBelow(codes, uint32(d.entries.Len())) // Even if none is picked, a NULL row will need a code.
	case value.Floats:
		dst.Floats = vec.Resize(dst.Floats, n)
		ok = gather(dst.Floats, d.entries.Floats, codes)
	case value.Ints:
		dst.Ints = vec.Resize(dst.Ints, n)
		ok = gather(dst.Ints, d.entries.Ints, codes)
	}
	if ok && d.misfits != nil {
		for row, code := range codes {
			if m := d.misfits[code]; m != nil {
				faults = append(faults, fault{row, m})
			}
		}
	}
	return faults, ok
}

// allBelow takes a limit under 1<<31. It looks at two codes at once: one at or over
// the limit has its top bit set, or gains that by the bias.
func allBelow(codes []uint32, limit uint32) bool {
	const both = 1<<32 + 1
	var over uint64
	bias := uint64(1<<31-limit) * both
	for ; len(codes) >= 4; codes = codes[4:] {
		a, b := uint64(codes[0])|uint64(codes[1])<<32, uint64(codes[2])|uint64(codes[3])<<32
		over |= a | b | (a + bias) | (b + bias)
	}
	for _, c := range codes {
		over |= uint64(c | (c + uint32(bias)))
	}
	return over&(1<<31*both) == 0
}

func gather[T any](dst, entries []T, codes []uint32) bool {
	dst = dst[:len(codes)]
	for i, c := range codes {
		if uint(c) >= uint(len(entries)) {
			return false
		}
		dst[i] = entries[c]
	}
	return true
}
