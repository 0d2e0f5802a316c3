package eval

import (
	"bytes"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/execute/local/internal/halt"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// like searches for the pieces of a pattern that is a constant with no _, and otherwise goes a character at a time.
func like(fixed value.Scalar, isConstant bool) kernel {
	text := []byte(fixed.Text)
	if !isConstant || bytes.ContainsRune(text, '_') || !bytes.ContainsRune(text, '%') {
		return perRow(func(out *register, in []*vec.Vector, i int) error {
			out.AppendInt(bit(matches(in[0].Text(i), in[1].Text(i), noEscape, out.scratch.Halt)))
			return nil
		})
	}
	parts := bytes.Split(text, []byte("%"))
	p := pieces{prefix: parts[0], middle: parts[1 : len(parts)-1], suffix: parts[len(parts)-1]}
	for _, piece := range p.middle {
		if len(piece) > len(p.longest) {
			p.longest = piece
		}
	}
	return p.match
}

// pieces is the text between the % signs of a pattern.
type pieces struct {
	prefix, suffix []byte
	middle         [][]byte
	longest        []byte // of the middle ones
}

func (p pieces) match(out *register, in []*vec.Vector, _ []bool) error {
	v := in[0]
	out.Ints = vec.Extend(out.Ints, v.Len())
	if v.Dict != nil || len(p.longest) == 0 || len(p.prefix)+len(p.suffix) > 0 {
		for i := range out.Ints {
			out.Ints[i] = bit(p.matches(v.Text(i)))
		}
		return nil
	}
	// One search through all the rows finds those that are worth a look.
	data := v.Bytes[:v.Offsets[len(out.Ints)]]
	for row := 0; row < len(out.Ints); row++ {
		found := bytes.Index(data[v.Offsets[row]:], p.longest)
		if found < 0 {
			break
		}
		for at := v.Offsets[row] + found; v.Offsets[row+1] <= at; {
			row++
		}
		out.Ints[row] = bit(p.matches(v.Text(row)))
	}
	return nil
}

func (p pieces) matches(text []byte) bool {
	text, ok := bytes.CutPrefix(text, p.prefix)
	if ok {
		text, ok = bytes.CutSuffix(text, p.suffix)
	}
	for i := 0; ok && i < len(p.middle); i++ {
		_, text, ok = bytes.Cut(text, p.middle[i])
	}
	return ok
}

// noEscape is no byte.
const noEscape = -1

func likeEscape(out *register, in []*vec.Vector, i int) error {
	pattern, escape := in[1].Text(i), in[2].Text(i)
	if trailing := len(pattern) - len(bytes.TrimRight(pattern, string(escape))); trailing%2 == 1 {
		return failure("a pattern of LIKE ends in its escape", "write the escape twice to match it", in[1:2], i)
	}
	out.AppendInt(bit(matches(in[0].Text(i), pattern, int(escape[0]), out.scratch.Halt)))
	return nil
}

// matches goes back only to the last %, since an earlier one could gain nothing. It gives up if the job stops.
func matches(text, pattern []byte, escape int, stop *halt.Signal) bool {
	var retryText, retryPattern []byte
	canRetry := false
	for len(text) > 0 {
		escaped := len(pattern) > 0 && int(pattern[0]) == escape
		if escaped {
			pattern = pattern[1:]
		}
		_, size := utf8.DecodeRune(text)
		_, wanted := utf8.DecodeRune(pattern)
		wild := wanted > 0 && !escaped
		switch {
		case wild && pattern[0] == '%':
			pattern = pattern[1:]
			retryText, retryPattern, canRetry = text, pattern, true
		case wild && pattern[0] == '_', bytes.Equal(text[:size], pattern[:wanted]):
			text, pattern = text[size:], pattern[wanted:]
		case canRetry && !stop.Raised():
			_, size = utf8.DecodeRune(retryText)
			retryText = retryText[size:]
			text, pattern = retryText, retryPattern
		default:
			return false
		}
	}
	return len(pattern) == 0 || escape != '%' && len(bytes.TrimLeft(pattern, "%")) == 0
}
