package uri

import "strings"

func isPattern(segment string) bool { return strings.ContainsAny(segment, `*?[\`) }

const (
	anyRun  rune = -1
	anyRune rune = -2
)

// meet reports whether some name could match both segments.
func meet(a, b string) bool {
	if a == b {
		return true
	}
	p, q := tokens(a), tokens(b)
	// row[j] says whether p[:i] and q[:j] can match one prefix.
	row, above := make([]bool, len(q)+1), make([]bool, len(q)+1)
	for i := 0; i <= len(p); i++ {
		row, above = above, row
		for j := range row {
			row[j] = i == 0 && j == 0 ||
				i > 0 && above[j] && (p[i-1] == anyRun || j < len(q) && q[j] == anyRun) ||
				j > 0 && row[j-1] && (q[j-1] == anyRun || i < len(p) && p[i] == anyRun) ||
				i > 0 && j > 0 && above[j-1] && (p[i-1] == q[j-1] || p[i-1] < 0 || q[j-1] < 0)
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
