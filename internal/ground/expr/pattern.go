package expr

import (
	resyntax "regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/pipeplan/pipeplan/internal/ground/meter"
)

// PatternSize returns about how many instructions the pattern of a checked call compiles to, or 0 if e itself has none.
func (e *Expr) PatternSize() int { return e.patternSize }

// Patterns measures regular expressions, each only once. With nil nothing is counted or remembered.
type Patterns struct {
	meter *meter.Meter
	known map[string]measured
}

type measured struct {
	size, groups int
	err          error
}

// NewPatterns returns Patterns that add the size of each different pattern to a meter.
func NewPatterns(m *meter.Meter) *Patterns { return &Patterns{meter: m, known: map[string]measured{}} }

func (p *Patterns) measure(pattern string) (size, groups int, err error) {
	if p == nil {
		return measure(pattern, nil)
	}
	m, ok := p.known[pattern]
	if !ok {
		m.size, m.groups, m.err = measure(pattern, p.meter)
		p.known[pattern] = m
	}
	return m.size, m.groups, m.err
}

// measure parses a pattern without compiling it, and adds its size to the meter. Parsing finds every fault that compiling would.
func measure(pattern string, m *meter.Meter) (size, groups int, err error) {
	least := parsingSize(pattern)
	if !m.Add(meter.PatternSize, least) || m.Stopped() {
		return 0, 0, m.Err()
	}
	re, err := resyntax.Parse(pattern, resyntax.Perl)
	if err != nil {
		return 0, 0, err
	}
	size = max(instructions(re), least)
	m.Add(meter.PatternSize, size-least)
	return size, re.MaxCap(), nil
}

// parsingSize returns what a pattern counts for before it is parsed. That is its length, and more for
// a Unicode class, which is a table, and for a wide range that may ignore case, which is folded a character at a time.
func parsingSize(pattern string) int {
	const perClass, perFoldedRange = 50, 1000
	size := len(pattern) + perClass*(strings.Count(pattern, `\p`)+strings.Count(pattern, `\P`))
	folds := false
	for i := range len(pattern) - 1 {
		rest := pattern[i+1:]
		switch {
		case pattern[i] == '(' && rest[0] == '?':
			folds = folds || strings.HasPrefix(strings.TrimLeft(rest[1:], "msU"), "i")
		case pattern[i] == '-' && folds && (rest[0] >= utf8.RuneSelf || strings.HasPrefix(rest, `\x{`)):
			size += perFoldedRange
		}
	}
	return size
}

// instructions cannot overflow, since the parser refuses a pattern of more than a few million.
func instructions(re *resyntax.Regexp) int {
	inside := 0
	for _, sub := range re.Sub {
		inside += instructions(sub)
	}
	switch re.Op {
	case resyntax.OpLiteral:
		return len(re.Rune)
	case resyntax.OpConcat:
		return inside
	case resyntax.OpAlternate:
		return inside + len(re.Sub) - 1
	case resyntax.OpCapture, resyntax.OpStar:
		return inside + 2
	case resyntax.OpRepeat:
		copies := max(re.Min, re.Max, 1)
		return copies*inside + max(copies-re.Min, 1)
	}
	return inside + 1
}
