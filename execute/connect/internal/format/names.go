package format

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/pipeplan/pipeplan/internal/ground/suggest"
)

// FoldName returns a column's name without its differences of case, spacing and Unicode form.
func FoldName(name string) string {
	words := strings.Fields(strings.TrimPrefix(name, "\ufeff"))
	return norm.NFC.String(cases.Fold().String(strings.Join(words, " ")))
}

// JoinName also drops what stands between its words, so that "Paid At", "paid_at" and "paidAt" are one.
// Numbers stay apart, and keep their signs.
func JoinName(name string) string {
	var joined []rune
	parted := false // a sign has been dropped since the last letter or digit
	for _, r := range FoldName(name) {
		last := rune(0)
		if len(joined) > 0 {
			last = joined[len(joined)-1]
		}
		switch {
		case r == ' ' || r == '_' || r == '-' && unicode.IsLetter(last):
			parted = true
		case parted && unicode.IsDigit(last) && unicode.IsDigit(r):
			joined, parted = append(joined, '_', r), false
		default:
			joined, parted = append(joined, r), false
		}
	}
	return string(joined)
}

// Renamed is the note on a declared column that a file spells otherwise.
func Renamed(declared, found string) string {
	return fmt.Sprintf("the column %q was taken to be the declared %q", found, declared)
}

// Absent is the note on a declared column that a file lacks.
func Absent(declared string) string {
	return fmt.Sprintf("there is no column %q, so that is NULL", declared)
}

// Resembling returns the one of some names that was most likely meant by another, or "".
func Resembling(name string, others []string) string {
	joined := JoinName(name)
	for _, other := range others {
		if JoinName(other) == joined {
			return other
		}
	}
	if len(name) < 4 { // Any two short names are a letter or two apart.
		return ""
	}
	return suggest.Nearest(name, others)
}

// Nested returns the first of some dotted paths that leads to a name inside an object or a struct, or "".
func Nested(name string, paths []string) string {
	for _, path := range paths {
		if strings.HasSuffix(path, "."+name) {
			return path
		}
	}
	return ""
}
