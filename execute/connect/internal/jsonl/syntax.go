package jsonl

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
)

// The functions here take a text that ends with a line end and has padding, and
// never pass a line end. They return the offset after what they skip, or invalid.
const invalid = -1

// maxDepth is how deeply a value may be nested.
const maxDepth = 1000

// tooDeep is returned in place of an offset, like invalid.
const tooDeep = -2

const ones = 0x0101010101010101

func load(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+8]) }

func skipSpace(text []byte, at int) int {
	for text[at] == ' ' || text[at] == '\t' {
		at++
	}
	return at
}

// unplain sets the high bit of the first byte of w that is a quote, a backslash
// or a control character, and perhaps of later bytes.
func unplain(w uint64) uint64 {
	return (((w ^ '"'*ones) - ones) | ((w ^ '\\'*ones) - ones) | (w - ' '*ones)) &^ w & (0x80 * ones)
}

// skipString starts after the opening quote.
func skipString(text []byte, at int) (next int, escaped bool) {
	for {
		found := unplain(load(text, at))
		if found == 0 {
			at += 8
			continue
		}
		at += bits.TrailingZeros64(found) >> 3
		if text[at] == '"' {
			return at + 1, escaped
		}
		if text[at] != '\\' {
			return invalid, false
		}
		escaped = true
		switch text[at+1] {
		case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
			at += 2
		case 'u':
			if hex(text[at+2:]) < 0 {
				return invalid, false
			}
			at += 6
		default:
			return invalid, false
		}
	}
}

// hex reads four hexadecimal digits, or returns -1.
func hex(text []byte) (r rune) {
	if len(text) < 4 {
		return -1
	}
	for _, c := range text[:4] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' < 6:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}

// unescape appends what skipString accepted. It fails on half of a surrogate pair, which is no character.
func unescape(dst, text []byte) (out []byte, ok bool) {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 {
			return append(dst, text...), true
		}
		c := text[i+1]
		dst, text = append(dst, text[:i]...), text[i+2:]
		if c != 'u' {
			dst = append(dst, "\"\\/\b\f\n\r\t"[bytes.IndexByte([]byte(`"\/bfnrt`), c)])
			continue
		}
		r := hex(text)
		text = text[4:]
		if utf16.IsSurrogate(r) {
			if !bytes.HasPrefix(text, []byte(`\u`)) {
				return dst, false
			}
			r, text = utf16.DecodeRune(r, hex(text[2:])), text[6:]
			if r == utf8.RuneError {
				return dst, false
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// skipDigits needs at least one.
func skipDigits(text []byte, at int) int {
	for start := at; ; at += 8 {
		x := load(text, at) ^ '0'*ones
		if others := (x + 0x76*ones | x) & (0x80 * ones); others != 0 {
			at += bits.TrailingZeros64(others) >> 3
			if at == start {
				return invalid
			}
			return at
		}
	}
}

func skipNumber(text []byte, at int) int {
	if text[at] == '-' {
		at++
	}
	if text[at] == '0' {
		at++
	} else if at = skipDigits(text, at); at < 0 {
		return invalid
	}
	if text[at] == '.' {
		at = skipDigits(text, at+1)
		if at < 0 {
			return invalid
		}
	}
	if text[at]|0x20 != 'e' {
		return at
	}
	at++
	if text[at] == '+' || text[at] == '-' {
		at++
	}
	return skipDigits(text, at)
}

func skipWord(text []byte, at int, word string) int {
	if len(text)-at < len(word) || string(text[at:at+len(word)]) != word {
		return invalid
	}
	return at + len(word)
}

// grammar is JSON's. Unless strict, it has NaN and the infinities, which Python writes.
type grammar struct{ strict bool }

func (g grammar) skipValue(text []byte, at, depth int) int {
	switch c := text[at]; {
	case c-'0' <= 9:
		return skipNumber(text, at)
	case c == '"':
		at, _ = skipString(text, at+1)
		return at
	case c == 'n':
		return skipWord(text, at, "null")
	case c == 't':
		return skipWord(text, at, "true")
	case c == 'f':
		return skipWord(text, at, "false")
	case c == '{', c == '[':
		return g.skipNested(text, at, depth+1)
	case g.strict:
	case c == 'N':
		return skipWord(text, at, "NaN")
	case c == 'I':
		return skipWord(text, at, "Infinity")
	case c == '-' && text[at+1] == 'I':
		return skipWord(text, at, "-Infinity")
	}
	return skipNumber(text, at)
}

func (g grammar) skipNested(text []byte, at, depth int) int {
	if depth > maxDepth {
		return tooDeep
	}
	closer := text[at] + ('}' - '{') // and ']' - '['
	at = skipSpace(text, at+1)
	if text[at] == closer {
		return at + 1
	}
	for {
		if closer == '}' {
			_, _, at = skipKey(text, at)
			if at < 0 {
				return at
			}
		}
		at = g.skipValue(text, at, depth)
		if at < 0 {
			return at
		}
		at = skipSpace(text, at)
		if text[at] == closer {
			return at + 1
		}
		if text[at] != ',' {
			return invalid
		}
		at = skipSpace(text, at+1)
	}
}

// skipKey skips a key, its colon and the spaces before the value.
func skipKey(text []byte, at int) (key []byte, escaped bool, next int) {
	if text[at] != '"' {
		return nil, false, invalid
	}
	end, escaped := skipString(text, at+1)
	if end < 0 {
		return nil, false, invalid
	}
	next = skipSpace(text, end)
	if text[next] != ':' {
		return nil, false, invalid
	}
	return text[at+1 : end-1], escaped, skipSpace(text, next+1)
}

func isNonFinite(text []byte) bool {
	return string(text) == "NaN" || string(text) == "Infinity" || string(text) == "-Infinity"
}
