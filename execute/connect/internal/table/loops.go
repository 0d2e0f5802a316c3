package table

import (
	"slices"

	"github.com/pipeplan/pipeplan/execute/connect/internal/cell"
	"github.com/pipeplan/pipeplan/execute/internal/ground/vec"
	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// strip is one column of a Table. Its loops read the plain forms, and append to
// odd the rows that they leave to a cell.Spelling.
type strip struct {
	text   []byte
	bounds []int32 // from the column's first
	stride int
}

func (t *Table) strip(column int) strip { return strip{t.Text, t.Bounds[t.At[column]:], t.Stride} }

func (s strip) ints(out []int64, odd []uint32) []uint32 {
	text, bounds, i := s.text, s.bounds, 0
	for row := range out {
		start, end := int(bounds[i])+1, int(bounds[i+1])
		i += s.stride
		if n := end - start; uint(n-1) < 8 {
			if v, bad := eight(load(text, start), n); bad == 0 {
				out[row] = int64(v)
				continue
			}
		}
		sign := int64(1)
		if text[start] == '-' {
			start, sign = start+1, -1
		}
		v, ok := digits(text, start, end)
		out[row] = sign * int64(v)
		if !ok {
			odd = append(odd, uint32(row))
		}
	}
	return odd
}

// floats divides one exact float64 by another, which rounds as a full parser does.
func (s strip) floats(out []float64, can cell.Shortcuts, odd []uint32) []uint32 {
	text, bounds, i := s.text, s.bounds, 0
	for row := range out {
		start, end := int(bounds[i])+1, int(bounds[i+1])
		i += s.stride
		// Most cells are up to seven digits, a mark and up to eight more. They need no call.
		word := load(text, start)
		whole := leadingDigits(word)
		if scale := end - start - whole - 1; uint(whole-1) < 7 && uint(scale-1) < 8 && text[start+whole] == can.Mark {
			units, _ := eight(word, whole)
			if fraction, bad := eight(load(text, end-scale), scale); bad == 0 && (can.Thirds || scale != 3) {
				out[row] = float64(int64(units*tens[scale]+fraction)) / float64(int64(tens[scale]))
				continue
			}
		}
		first, sign := start, 1.0
		if text[start] == '-' {
			first, sign = start+1, -1
		}
		v, scale, ok := fixedPoint(text, first, end, can.Mark)
		if ok && v <= 1<<53 && (can.Thirds || scale != 3) {
			out[row] = sign * float64(int64(v)) / float64(int64(tens[scale]))
		} else if ok && v > 1<<53 && can.Mark == '.' {
			out[row], _ = value.ParseFloat(text[start:end]) // Up to 18 digits cannot fail.
		} else {
			odd = append(odd, uint32(row))
		}
	}
	return odd
}

func (s strip) decimals(out []int64, t value.Type, can cell.Shortcuts, odd []uint32) []uint32 {
	text, bounds, i := s.text, s.bounds, 0
	for row := range out {
		start, end := int(bounds[i])+1, int(bounds[i+1])
		i += s.stride
		sign := int64(1)
		if text[start] == '-' {
			start, sign = start+1, -1
		}
		v, scale, ok := fixedPoint(text, start, end, can.Mark)
		if short := t.Scale() - scale; ok && short >= 0 && v < tens[t.Precision()-short] && (can.Thirds || scale != 3) {
			out[row] = sign * int64(v*tens[short])
		} else {
			odd = append(odd, uint32(row))
		}
	}
	return odd
}

// wides overwrites the rows of v, each of which has its bytes already.
func (s strip) wides(v *vec.Vector, can cell.Shortcuts, odd []uint32) []uint32 {
	text, bounds, i := s.text, s.bounds, 0
	_, most := value.Limits(v.Type)
	for row := range v.Len() {
		start, end := int(bounds[i])+1, int(bounds[i+1])
		i += s.stride
		negative := text[start] == '-'
		if negative {
			start++
		}
		n, scale, ok := wideFixedPoint(text, start, end, can.Mark)
		short := v.Type.Scale() - scale
		if ok && short > 0 {
			n, ok = n.Mul(value.WidePow10(short))
		}
		if !ok || short < 0 || n.Compare(most) > 0 || scale == 3 && !can.Thirds {
			odd = append(odd, uint32(row))
			continue
		}
		if negative {
			n = n.Neg()
		}
		n.AppendHeld(v.Text(row)[:0])
	}
	return odd
}

func (s strip) parsed(out []int64, parse func([]byte) (int64, error), odd []uint32) []uint32 {
	for row := range out {
		i := row * s.stride
		var err error
		if out[row], err = parse(s.text[s.bounds[i]+1 : s.bounds[i+1]]); err != nil {
			odd = append(odd, uint32(row))
		}
	}
	return odd
}

func plainBool(text []byte) (int64, error) {
	switch string(text) {
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	return 0, value.ErrSyntax
}

// texts copies the cells to v, and leaves the empty ones odd.
func (s strip) texts(v *vec.Vector, rows int, odd []uint32) []uint32 {
	const short = 16 // Most cells are copied in one move of this size.
	text, bounds := s.text, s.bounds
	v.Offsets = vec.Resize(v.Offsets, rows+1)
	v.Offsets[0] = 0
	ends, out, size, i := v.Offsets[1:], v.Bytes[:cap(v.Bytes)], 0, 0
	for row := range ends {
		start, end := int(bounds[i])+1, int(bounds[i+1])
		i += s.stride
		n := end - start
		if size+n+short > len(out) {
			out = slices.Grow(out[:size], size+n+short)
			out = out[:cap(out)]
		}
		if uint(n-1) < short {
			*(*[short]byte)(out[size:]) = *(*[short]byte)(text[start:])
		} else if copy(out[size:], text[start:end]) == 0 {
			odd = append(odd, uint32(row))
		}
		size += n
		ends[row] = size
	}
	v.Bytes = out[:size]
	return odd
}
