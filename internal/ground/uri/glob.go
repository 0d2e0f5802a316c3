package uri

import (
	"slices"
	"strings"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

func isPattern(segment string) bool { return strings.ContainsAny(segment, `*?[\`) }

const (
	anyRun  rune = -1
	anyRune rune = -2
)

// glob is a segment that has been read.
type glob struct {
	tokens  []rune
	starred bool // it has an anyRun
	// literal is set if the segment has a class, and is no pattern otherwise. A file of that very name is then the one meant.
	literal *glob
}

func newGlob(segment string) glob {
	read := tokens(segment)
	g := glob{tokens: read, starred: slices.Contains(read, anyRun)}
	if isPattern(segment) && !strings.ContainsAny(segment, `*?\`) {
		g.literal = &glob{tokens: []rune(segment)}
	}
	return g
}

// meets reports whether some name could match both segments. Its answer is worthless once the meter has stopped.
func (g glob) meets(other glob, m *meter.Meter) bool {
	if g.literal != nil && g.literal.meets(other, m) || other.literal != nil && g.meets(*other.literal, m) {
		return true
	}
	p, q := g.tokens, other.tokens
	if !m.Add(meter.Work, meter.Lookup+min(len(p), len(q))/2) {
		return false
	}
	// Outside the runs, the characters must agree one for one from each end.
	for len(p) > 0 && len(q) > 0 && p[0] != anyRun && q[0] != anyRun {
		if !agree(p[0], q[0]) {
			return false
		}
		p, q = p[1:], q[1:]
	}
	for len(p) > 0 && len(q) > 0 && p[len(p)-1] != anyRun && q[len(q)-1] != anyRun {
		if !agree(p[len(p)-1], q[len(q)-1]) {
			return false
		}
		p, q = p[:len(p)-1], q[:len(q)-1]
	}
	if g.starred && other.starred { // The runs of each can take in all that is left of the other.
		return true
	}
	return align(p, q, m)
}

func agree(a, b rune) bool { return a == b || a < 0 || b < 0 }

// align compares every position of one pattern with every position of the other.
func align(p, q []rune, m *meter.Meter) bool {
	if !m.Add(meter.Work, (len(p)+1)*(len(q)+1)) {
		return false
	}
	// row[j] says whether p[:i] and q[:j] can match one prefix.
	row, above := make([]bool, len(q)+1), make([]bool, len(q)+1)
	for i := 0; i <= len(p); i++ {
		if m.Stopped() {
			return false
		}
		row, above = above, row
		for j := range row {
			row[j] = i == 0 && j == 0 ||
				i > 0 && above[j] && (p[i-1] == anyRun || j < len(q) && q[j] == anyRun) ||
				j > 0 && row[j-1] && (q[j-1] == anyRun || i < len(p) && p[i] == anyRun) ||
				i > 0 && j > 0 && above[j-1] && agree(p[i-1], q[j-1])
		}
	}
	return row[len(q)]
}

// tokens reads a pattern. It takes a class for any one character, since folding
// case has changed what the class matches.
func tokens(pattern string) []rune {
	var out []rune
	for rest := []rune(pattern); len(rest) > 0; rest = rest[1:] {
		switch {
		case rest[0] == '*':
			out = append(out, anyRun)
		case rest[0] == '?':
			out = append(out, anyRune)
		case rest[0] == '\\' && len(rest) > 1:
			rest = rest[1:]
			out = append(out, rest[0])
		case rest[0] == '[':
			for len(rest) > 1 && rest[0] != ']' {
				if rest[0] == '\\' && len(rest) > 2 {
					rest = rest[1:]
				}
				rest = rest[1:]
			}
			out = append(out, anyRune)
		default:
			out = append(out, rest[0])
		}
	}
	return out
}
