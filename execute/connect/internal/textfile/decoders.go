package textfile

import (
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// The usual decoders turn what they cannot decode into U+FFFD, which would pass
// for text. These write a byte that is never valid, so that the row is refused.
const (
	invalidByte = 0xff
	invalidRune = -1
)

// decodeRunes transforms src a rune at a time. next is given at least
// utf8.UTFMax bytes, except at the end of the text.
func decodeRunes(dst, src []byte, atEOF bool, next func([]byte) (rune, int)) (nDst, nSrc int, err error) {
	for nSrc < len(src) {
		if !atEOF && len(src)-nSrc < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortSrc
		}
		if len(dst)-nDst < utf8.UTFMax {
			return nDst, nSrc, transform.ErrShortDst
		}
		r, size := next(src[nSrc:])
		nSrc += size
		if r == invalidRune {
			dst[nDst] = invalidByte
			nDst++
		} else {
			nDst += utf8.EncodeRune(dst[nDst:], r)
		}
	}
	return nDst, nSrc, nil
}

type utf16Decoder struct {
	transform.NopResetter
	bigEndian bool
}

func (d utf16Decoder) unit(b []byte) rune {
	if d.bigEndian {
		return rune(b[0])<<8 | rune(b[1])
	}
	return rune(b[1])<<8 | rune(b[0])
}

func (d utf16Decoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	return decodeRunes(dst, src, atEOF, func(b []byte) (rune, int) {
		if len(b) < 2 {
			return invalidRune, 1
		}
		r := d.unit(b)
		if !utf16.IsSurrogate(r) {
			return r, 2
		}
		if len(b) >= 4 {
			r = utf16.DecodeRune(r, d.unit(b[2:]))
			if r != utf8.RuneError {
				return r, 4
			}
		}
		return invalidRune, 2
	})
}

// western decodes Windows-1252 that was only guessed, so it refuses what reads as UTF-8.
type western struct{ transform.NopResetter }

func westernRune(b []byte) rune {
	if _, size := utf8.DecodeRune(b); size > 1 {
		return utf8.RuneError
	}
	return charmap.Windows1252.DecodeByte(b[0])
}

func (western) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	return decodeRunes(dst, src, atEOF, func(b []byte) (rune, int) {
		if b[0] < utf8.RuneSelf {
			return rune(b[0]), 1
		}
		if r := westernRune(b); r != utf8.RuneError {
			return r, 1
		}
		return invalidRune, 1
	})
}

// unreplace follows the decoder of an encoding in which U+FFFD stands for a fault.
type unreplace struct{ transform.NopResetter }

func (unreplace) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	return decodeRunes(dst, src, atEOF, func(b []byte) (rune, int) {
		r, size := utf8.DecodeRune(b)
		if r == utf8.RuneError {
			r = invalidRune
		}
		return r, size
	})
}
