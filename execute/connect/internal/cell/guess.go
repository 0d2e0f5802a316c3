package cell

import (
	"bytes"

	"github.com/pipeplan/pipeplan/internal/ground/value"
)

// Kinds is a set of kinds.
type Kinds uint8

// Sets of the kinds that inference proposes.
const (
	Bools   Kinds = 1 << value.Bool
	Floats  Kinds = 1 << value.Float64
	Numbers Kinds = 1<<value.Int64 | Floats
	Times   Kinds = 1<<value.Date | 1<<value.Timestamp
	Any           = Bools | Numbers | Times
)

// Guess narrows a column's type as its cells are seen. The zero Guess has seen none.
type Guess struct {
	out  Kinds
	seen bool
}

// narrowestFirst lists the kinds that inference proposes.
func narrowestFirst() [5]value.Kind {
	return [...]value.Kind{value.Bool, value.Int64, value.Float64, value.Date, value.Timestamp}
}

// Empty reports whether every cell was NULL.
func (g Guess) Empty() bool { return !g.seen }

// Type returns the narrowest type that every cell fits.
func (g Guess) Type() value.Type {
	for _, kind := range narrowestFirst() {
		if g.seen && g.out&(1<<kind) == 0 {
			return value.Of(kind)
		}
	}
	return value.Of(value.String)
}

// Narrow rules out the kinds that text does not fit, and unless it is NULL, those
// that are not allowed. If hopeful, an ambiguous cell fits: s is not settled yet.
func (s Spelling) Narrow(g *Guess, text []byte, allowed Kinds, hopeful bool) {
	for _, kind := range narrowestFirst() {
		if g.out&(1<<kind) != 0 {
			continue
		}
		trimmed, null := s.present(text, kind)
		if null && !bytes.EqualFold(trimmed, []byte("nan")) || null && kind != value.Int64 {
			continue
		}
		g.seen = true
		fits := allowed&(1<<kind) != 0 && s.suggests(trimmed, kind)
		if fits {
			_, p := s.Read(trimmed, value.Of(kind))
			fits = p == None || hopeful && (p == eitherMark || p == eitherOrder)
		}
		if !fits {
			g.out |= 1 << kind
		}
	}
}

// suggests reports whether text, if it can be read as a kind, is likely to be meant as one.
func (s Spelling) suggests(text []byte, kind value.Kind) bool {
	switch kind {
	case value.Bool:
		_, err := value.ParseBool(text)
		return err == nil
	case value.Int64, value.Float64:
		return s.suggestsNumber(text, kind == value.Int64)
	case value.Date:
		return leadingDigits(text) < len(text) && bytes.IndexByte(text, ':') < 0
	}
	return leadingDigits(text) < len(text)
}

// suggestsNumber keeps codes, telephone numbers, addresses and whatever a float64 would round as text.
func (s Spelling) suggestsNumber(text []byte, integer bool) bool {
	n := splitNumber(text, s.currency)
	switch {
	case text[0] == '+' || text[0] == '(' || text[len(text)-1] == '-' || len(n.body) == 0:
		return false
	case len(n.body) > 1 && n.body[0] == '0' && isDigit(n.body[1]):
		return false
	case n.exponent != nil: // 12E4 is more often a code than a number.
		return !integer && (leadingDigits(n.body) < len(n.body) || leadingDigits(n.exponent[1:]) == 0 || n.exponent[0] == 'e' && len(n.body) == 1)
	case leadingDigits(n.body) == len(n.body):
		return integer || len(n.body) <= 15
	case bytes.IndexByte(n.body, ' ') >= 0 || bytes.Count(n.body, []byte{'.'}) == 3 && bytes.IndexByte(n.body, ',') < 0:
		return false
	case integer: // 1.0 is a float64, even in a column where all are whole.
		last := len(n.body) - 3
		return last > 0 && leadingDigits(n.body[last:]) == 3 && !isDigit(n.body[last-1]) && string(n.body[last-1:]) != ".000"
	}
	digits := 0
	for _, c := range bytes.Trim(n.body, "0.,") {
		if isDigit(c) {
			digits++
		}
	}
	return digits <= 17
}
