package eval

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"math"
	"unicode"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/phrase"
)

// maxText bounds a computed string under any profile, since replace and || can multiply sizes without end.
const maxText = 64 << 20

// fits fails if a text is too long, or so much longer than the longest that it is made of that the job's memory does not allow it.
func (r *register) fits(what string, length, longest int) error {
	switch added := r.scratch.maxAdded; {
	case length > maxText:
		return failure(what+" would give over 64 MiB of text in one value", "filter such rows out first", nil, 0)
	case length-longest > added:
		cause := what + " would add over " + phrase.Bytes(int64(added)) + " of text to one value"
		return failure(cause, "filter such rows out first, or give the job a profile with more memory", nil, 0)
	}
	return nil
}

func concat(out *register, in []*vec.Vector, i int) error {
	a, b := len(in[0].Text(i)), len(in[1].Text(i))
	if err := out.fits("||", a+b, max(a, b)); err != nil {
		return err
	}
	out.Bytes = append(append(out.Bytes, in[0].Text(i)...), in[1].Text(i)...)
	out.EndText()
	return nil
}

// concatWith skips NULLs, unless the separator is one.
func concatWith(out *register, in []*vec.Vector, i int) error {
	if in[0].IsNull(i) {
		out.AppendNull()
		return nil
	}
	var separator []byte
	start, longest := len(out.Bytes), 0
	for _, v := range in[1:] {
		if v.IsNull(i) {
			continue
		}
		text := v.Text(i)
		longest = max(longest, len(text), len(separator))
		if err := out.fits("concat", len(out.Bytes)-start+len(separator)+len(text), longest); err != nil {
			return err
		}
		out.Bytes, separator = append(append(out.Bytes, separator...), text...), in[0].Text(i)
	}
	out.EndText()
	return nil
}

// mapped makes a kernel of a function that appends text to dst.
func mapped(f func(dst, text []byte) []byte) kernel {
	return perRow(func(out *register, in []*vec.Vector, i int) error {
		out.Bytes = f(out.Bytes, in[0].Text(i))
		out.EndText()
		return nil
	})
}

func recased(to func(rune) rune) kernel {
	return mapped(func(dst, text []byte) []byte {
		for len(text) > 0 {
			r, size := utf8.DecodeRune(text)
			dst, text = utf8.AppendRune(dst, to(r)), text[size:]
		}
		return dst
	})
}

func trim(dst, text []byte) []byte { return append(dst, bytes.Trim(text, " ")...) }

// trimming is a function that takes from one end the characters of its second argument, or else spaces of any width.
func trimming(trim func([]byte, func(rune) bool) []byte) function {
	return plain(perRow(func(out *register, in []*vec.Vector, i int) error {
		out.AppendText(trim(in[0].Text(i), func(r rune) bool {
			if len(in) > 1 {
				return bytes.ContainsRune(in[1].Text(i), r)
			}
			return r == ' ' || r >= utf8.RuneSelf && unicode.Is(unicode.Zs, r)
		}))
		return nil
	}))
}

func affix(has func(text, part []byte) bool) function {
	return plain(perRow(func(out *register, in []*vec.Vector, i int) error {
		out.AppendInt(bit(has(in[0].Text(i), in[1].Text(i))))
		return nil
	}))
}

func position(out *register, in []*vec.Vector, i int) error {
	before, _, found := bytes.Cut(in[0].Text(i), in[1].Text(i))
	out.AppendInt(bit(found) * int64(utf8.RuneCount(before)+1))
	return nil
}

func digest(dst, text []byte) []byte {
	sum := sha256.Sum256(text)
	return hex.AppendEncode(dst, sum[:])
}

func length(out *register, in []*vec.Vector, i int) error {
	out.AppendInt(int64(utf8.RuneCount(in[0].Text(i))))
	return nil
}

// skip returns text without its first n characters.
func skip(text []byte, n int64) []byte {
	for ; n > 0 && len(text) > 0; n-- {
		_, size := utf8.DecodeRune(text)
		text = text[size:]
	}
	return text
}

// take returns the first n characters of text.
func take(text []byte, n int64) []byte { return text[:len(text)-len(skip(text, n))] }

func left(out *register, in []*vec.Vector, i int) error {
	text, n := in[0].Text(i), in[1].Ints[i]
	if n < 0 {
		n += int64(utf8.RuneCount(text))
	}
	out.AppendText(take(text, n))
	return nil
}

func right(out *register, in []*vec.Vector, i int) error {
	text, n := in[0].Text(i), max(in[1].Ints[i], -math.MaxInt64)
	if n >= 0 {
		n -= int64(utf8.RuneCount(text))
	}
	out.AppendText(skip(text, -n))
	return nil
}

// padding is lpad or rpad.
func padding(name string) function {
	return plain(perRow(func(out *register, in []*vec.Vector, i int) error {
		text, fill := take(in[0].Text(i), in[1].Ints[i]), in[2].Text(i)
		missing := max(in[1].Ints[i], 0) - int64(utf8.RuneCount(text))
		if missing > 0 && len(fill) == 0 {
			return failure(name+" has nothing to fill with", guardFix, in, i)
		}
		perFill := int64(max(utf8.RuneCount(fill), 1))
		copies, rest := int(min(missing/perFill, maxText+1)), take(fill, missing%perFill)
		if err := out.fits(name, len(text)+copies*len(fill)+len(rest), max(len(text), len(fill))); err != nil {
			return err
		}
		if name == "rpad" {
			out.Bytes, text = append(out.Bytes, text...), nil
		}
		for range copies {
			out.Bytes = append(out.Bytes, fill...)
		}
		out.Bytes = append(out.Bytes, rest...)
		out.AppendText(text)
		return nil
	}))
}

func substring(out *register, in []*vec.Vector, i int) error {
	start, length := in[1].Ints[i], int64(math.MaxInt64)
	if len(in) == 3 {
		length = in[2].Ints[i]
		if length < 0 {
			return failure("substring was given a negative length", guardFix, in[2:], i)
		}
		if start < 1 { // The positions before the first use up the length.
			length = max(length+start, 1) - 1
		}
	}
	out.AppendText(take(skip(in[0].Text(i), max(start, 1)-1), length))
	return nil
}

func replace(out *register, in []*vec.Vector, i int) error {
	text, old, with, start := in[0].Text(i), in[1].Text(i), in[2].Text(i), len(out.Bytes)
	longest := max(len(text), len(with))
	for len(old) > 0 {
		before, after, found := bytes.Cut(text, old)
		if !found {
			break
		}
		out.Bytes, text = append(append(out.Bytes, before...), with...), after
		if err := out.fits("replace", len(out.Bytes)-start, longest); err != nil {
			return err
		}
	}
	out.AppendText(text)
	return nil
}

func splitPart(out *register, in []*vec.Vector, i int) error {
	text, separator, n := in[0].Text(i), in[1].Text(i), in[2].Ints[i]
	if n == 0 {
		return failure("split_part was asked for part 0", "count parts from 1, or from -1 at the end", nil, i)
	}
	parts := int64(1)
	if len(separator) > 0 {
		parts += int64(bytes.Count(text, separator))
	}
	if n < 0 {
		n += parts + 1
	}
	var part []byte
	if n == 1 && parts == 1 {
		part = text
	} else if n >= 1 && n <= parts {
		for range n {
			part, text, _ = bytes.Cut(text, separator)
		}
	}
	out.AppendText(part)
	return nil
}
