package textfile

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"
)

// strictDecoder keeps invalid text from a decoder, which would turn it into U+FFFD, and that would
// pass for text. It writes one byte that is never valid UTF-8 instead, so that the row is refused.
// Stored positions count those bytes, so what is one fault must not change.
type strictDecoder struct {
	transform.Transformer
	// findFault returns the extent of the first fault, or len(src) twice.
	findFault func(src []byte) (start, end int)
}

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (nDst, nSrc int, err error) {
	for {
		rest := src[nSrc:]
		start, end := d.findFault(rest)
		if !atEOF { // The last bytes may be a part of a character.
			start = min(start, max(len(rest)-utf8.UTFMax+1, 0))
		}
		written, read, err := d.Transformer.Transform(dst[nDst:], rest[:start], atEOF)
		nDst += written
		nSrc += read
		switch {
		case err != nil || nSrc == len(src):
			return nDst, nSrc, err
		case !atEOF && len(src)-nSrc < utf8.UTFMax:
			return nDst, nSrc, transform.ErrShortSrc
		case nDst == len(dst):
			return nDst, nSrc, transform.ErrShortDst
		}
		dst[nDst] = 0xff
		nDst++
		nSrc += end - start
	}
}

// findUTF16Fault finds half of a surrogate pair, or an odd final byte.
func findUTF16Fault(src []byte, order binary.ByteOrder) (start, end int) {
	for ; start+2 <= len(src); start += 2 {
		unit := rune(order.Uint16(src[start:]))
		if !utf16.IsSurrogate(unit) {
			continue
		}
		if start+4 > len(src) || utf16.DecodeRune(unit, rune(order.Uint16(src[start+2:]))) == utf8.RuneError {
			return start, start + 2
		}
		start += 2
	}
	return start, len(src)
}

// findWesternFault finds a byte that Windows-1252 lacks or, since that was only a guess, one that starts a UTF-8 character.
func findWesternFault(src []byte) (start, end int) {
	for i, c := range src {
		if c < utf8.RuneSelf {
			continue
		}
		if _, size := utf8.DecodeRune(src[i:]); size > 1 || charmap.Windows1252.DecodeByte(c) == utf8.RuneError {
			return i, i + 1
		}
	}
	return len(src), len(src)
}

// findReplacement finds U+FFFD, in text that was decoded from an encoding in which it stands for a fault.
func findReplacement(src []byte) (start, end int) {
	before, after, _ := bytes.Cut(src, []byte("\ufffd"))
	return len(before), len(src) - len(after)
}
