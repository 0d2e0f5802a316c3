// Package phrase writes the pieces of messages: counts, lists and users' names.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Count returns "1 job" or "1,200 jobs".
func Count[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}

// Number writes a count with commas between its thousands.
func Number[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for i := len(text) - 3; i > 0 && text[i-1] != '-'; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// Bytes writes a size roughly: "1.5 GiB".
func Bytes(n int64) string {
	size, unit := float64(n), 0
	units := []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB"}
	for ; size >= 1024 && unit < len(units)-1; unit++ {
		size /= 1024
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + units[unit]
}

// Names lists quoted names, `"a", "b" and "c"`, counting those past the first few.
func Names(names []string) string { return list(names, 6, strconv.Quote) }

// List is like [Names] for text that needs no quotes, and shows at most so many.
func List(items []string, most int) string {
	return list(items, most, func(s string) string { return s })
}

func list(items []string, most int, show func(string) string) string {
	var shown []string
	for i, item := range items {
		if i == most && len(items) > most+1 {
			shown = append(shown, Number(len(items)-most)+" more")
			break
		}
		shown = append(shown, show(item))
	}
	if len(shown) < 2 {
		return strings.Join(shown, "")
	}
	return strings.Join(shown[:len(shown)-1], ", ") + " and " + shown[len(shown)-1]
}

// Printable escapes whatever a terminal would obey instead of show, line breaks included.
func Printable(text string) string {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) || r == utf8.RuneError }
	if !strings.ContainsFunc(text, hidden) {
		return text
	}
	var s strings.Builder
	for _, r := range text {
		if hidden(r) {
			s.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			s.WriteRune(r)
		}
	}
	return s.String()
}
