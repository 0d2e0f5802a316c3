// Package suggest finds the name that someone probably meant.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Nearest returns the known name closest to name, or "" if none is close. Case
// counts for nothing, and of equally close names the least wins.
func Nearest(name string, known []string) string {
	const longest = 200
	if len(name) > longest {
		return ""
	}
	typed := []rune(strings.ToLower(name))
	best, least := "", min(max((len(typed)+1)/3, 1), 4)
	for _, k := range known {
		if n := utf8.RuneCountInString(k); len(k) > longest || max(n-len(typed), len(typed)-n) > least {
			continue
		}
		if d := distance(typed, []rune(strings.ToLower(k)), least); d < least || d == least && (best == "" || k < best) {
			best, least = k, d
		}
	}
	return best
}

// Fix advises on an unknown name: the nearest known one, or else a list of them.
// The plural says what they are, as in "columns".
func Fix(name, plural string, known []string) string {
	const most = 12
	switch near := Nearest(name, known); {
	case near != "":
		return fmt.Sprintf("did you mean %q?", near)
	case len(known) == 0:
		return "there are no " + plural
	case len(known) > most:
		return "use one of the " + plural + ", such as " + strings.Trim(fmt.Sprintf("%.200q", known[:most]), "[]")
	}
	return "the " + plural + " are " + strings.Trim(fmt.Sprintf("%.200q", known), "[]")
}

// distance counts insertions, deletions, changes and swaps of neighbours. A count over most
// is only known to be so, since it compares no characters that are further apart than that.
func distance(a, b []rune, most int) int {
	if max(len(a)-len(b), len(b)-len(a)) > most {
		return most + 1
	}
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		first, end := max(i-most, 0), min(i+most+1, len(b))
		row[first] = i + 1
		if end < len(b) {
			row[end+1] = most + 1
		}
		for j := first; j < end; j++ {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
